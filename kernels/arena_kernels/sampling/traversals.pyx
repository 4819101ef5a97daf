"""Batched Monte Carlo CFR traversals (Lanctot et al. 2009), which pause for network queries.

Every decision with a choice becomes a *row*. The rows that wait are the frontier; `advance` takes
their strategies and moves all traversals on to their next rows. `finish` backs values up.

With `visits`, draws are *even*. The n-th visit to a history draws the n-th point of a golden-ratio
sequence, which starts at random. Each draw is still uniform, but a history's moves come up in
nearly their exact shares, where independent draws would miss by the root of their number.
"""
import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libcpp.vector cimport vector

from arena_kernels.arrays cimport to_array
from arena_kernels.draws cimport derive, next_uniform, pick
from arena_kernels.games.rules cimport CHANCE, TERMINAL
from arena_kernels.games.states cimport States, one_more_chance_move
from arena_kernels.sampling.frontier cimport Frontier

from arena_kernels.errors import ArenaError

cdef enum Mode:
    EXTERNAL  # the traverser tries every action
    OUTCOME  # it samples one, exploring
    AVERAGING  # it samples its own strategy, and the others play uniformly

MODES = {"external": EXTERNAL, "outcome": OUTCOME, "averaging": AVERAGING}

cdef enum:
    MAX_VALUES = 100_000_000  # rows × actions

cdef struct Row:
    int cell, seat
    int parent, parent_action  # -1 at a root
    int sampled  # the action, or -1 where all were tried
    double chance  # the probability with which it was sampled
    double reach  # the traverser's part in the probability of sampling this row
    double earned  # by the traverser so far
    double child  # the estimate of the sampled action's value


@cython.final
cdef class Traversals(Frontier):
    cdef Mode mode
    cdef int traverser
    cdef double epsilon
    cdef uint64_t stream
    cdef uint32_t[::1] visits  # by a history's hash; those that share a count draw less evenly
    cdef vector[uint64_t] hashes  # of each cell's history
    cdef Py_ssize_t width, cells, first_waiting
    cdef vector[Row] rows
    cdef vector[float] strategies, values  # [row, action]
    cdef vector[int] actions
    cdef vector[double] chances, payoffs
    cdef readonly uint64_t steps  # the decisions so far, forced ones included

    def __cinit__(
        self, States states not None, int traverser, Py_ssize_t count, uint64_t seed, str mode,
        double epsilon=0, uint32_t[::1] visits=None, uint64_t even_seed=0,
    ):
        if not (0 <= traverser < states.num_players and 0 <= epsilon <= 1 and 0 <= count):
            raise ValueError("no such traverser, count or rate of exploration")
        if count > MAX_VALUES // states.num_actions:
            raise ArenaError(f"{count:,} traversals at once are too many")
        if visits is not None and not 0 < visits.shape[0] < 2**32:
            raise ValueError("there must be some counts of visits")
        self.visits = visits
        self.hashes.assign(count, derive(even_seed, traverser))
        self.mode = MODES[mode]
        self.traverser = traverser
        self.epsilon = epsilon if self.mode == OUTCOME else 0
        self.stream = derive(seed, 0)
        self.width = states.num_actions
        self.actions.resize(self.width)
        self.chances.resize(self.width)
        self.payoffs.resize(states.num_players)
        self.cells = count
        states.reserve(count)
        for cell in range(count):
            states.reset(cell, 0)
            self.descend(cell, -1, -1, 1)

    cdef Py_ssize_t cell_of(self, Py_ssize_t number) except -1:
        if not 0 <= number < <Py_ssize_t>self.rows.size() - self.first_waiting:
            raise ValueError(f"no row {number} is waiting")
        return self.rows[self.first_waiting + number].cell

    @property
    def seats(self):
        """Who is to act in each waiting row. Empty when all traversals are over."""
        cdef vector[int] seats
        cdef Py_ssize_t row
        for row in range(self.first_waiting, <Py_ssize_t>self.rows.size()):
            seats.push_back(self.rows[row].seat)
        return to_array(seats, "i4")

    cdef inline int apply(self, int cell, int move) except -1:
        self.hashes[cell] = derive(self.hashes[cell], move)
        self.states.apply(cell, move)

    cdef inline double draw(self, int cell) noexcept:
        if self.visits is None:
            return next_uniform(&self.stream)
        cdef uint64_t history = self.hashes[cell]
        cdef uint32_t* visits = &self.visits[(history & 0xFFFFFFFFULL) * self.visits.shape[0] >> 32]
        visits[0] += 1
        return <long long>((history + visits[0] * 0x9E3779B97F4A7C15ULL) >> 11) / 2.0**53

    cdef int settle(self, int cell) except -3:
        """Play chance until a seat must act or the game ends."""
        cdef Py_ssize_t count, moves = 0
        cdef int seat = self.states.player(cell)
        while seat == CHANCE:
            moves, count = one_more_chance_move(moves), self.states.chance(cell)
            self.apply(
                cell, self.states.moves[pick(self.states.chances.data(), count, self.draw(cell))]
            )
            seat = self.states.player(cell)
        return seat

    cdef int descend(self, int cell, int parent, int action, double reach) except -1:
        """Play on to the next row, or to the end of the game."""
        cdef Py_ssize_t count
        cdef int seat = self.settle(cell)
        while seat != TERMINAL:
            count = self.states.legal(cell)
            if count > 1 and (self.mode != AVERAGING or seat == self.traverser):
                break
            self.apply(cell, self.states.moves[<int>(count * self.draw(cell))])
            self.steps += 1
            seat = self.settle(cell)
        self.states.returns(cell, self.payoffs.data())
        if seat == TERMINAL:
            self.back_up(parent, action, self.payoffs[self.traverser])
        else:
            self.rows.push_back(
                Row(cell, seat, parent, action, -1, 1, reach, self.payoffs[self.traverser], 0)
            )

    cdef inline void back_up(self, int parent, int action, double value) noexcept:
        if parent >= 0 and self.rows[parent].sampled >= 0:
            self.rows[parent].child = value
        elif parent >= 0:
            self.values[parent * self.width + action] = value

    def advance(self, const float[:, ::1] strategies not None, const float[:, ::1] baselines=None):
        """Both are [waiting, actions]. A baseline estimates the traverser's remaining return."""
        cdef Py_ssize_t number, k, first = self.first_waiting, end = self.rows.size()
        if strategies.shape[0] != end - first or strategies.shape[1] != self.width or (
            baselines is not None
            and (baselines.shape[0] != end - first or baselines.shape[1] != self.width)
        ):
            raise ValueError("expected a row for each waiting state, and a column for each action")
        if end * self.width > MAX_VALUES:
            raise ArenaError('the traversals are too large: set sampling_mode = "outcome"')
        self.first_waiting = end
        self.strategies.resize(end * self.width)
        self.values.resize(end * self.width)
        for number in range(first, end):
            for k in range(self.width):
                self.strategies[number * self.width + k] = strategies[number - first, k]
            if baselines is not None:
                for k in range(self.width):
                    self.values[number * self.width + k] = (
                        self.rows[number].earned + baselines[number - first, k]
                    )
            self.expand(number)

    cdef int expand(self, int number) except -1:
        cdef Row row = self.rows[number]
        cdef Py_ssize_t k, count = self.states.legal(row.cell)
        cdef double epsilon = self.epsilon if row.seat == self.traverser else 0
        cdef int cell
        for k in range(count):
            self.actions[k] = self.states.moves[k]
            self.chances[k] = epsilon / count + (1 - epsilon) * self.strategies[
                number * self.width + self.actions[k]
            ]
        if row.seat == self.traverser and self.mode == EXTERNAL:
            self.states.reserve(self.cells + count)
            self.steps += count
            for k in range(count):
                cell = row.cell
                if k < count - 1:
                    cell = self.cells
                    self.cells += 1
                    self.states.copy(cell, row.cell)
                    self.hashes.push_back(self.hashes[row.cell])
                self.apply(cell, self.actions[k])
                self.descend(cell, number, self.actions[k], row.reach)
            return 0
        k = pick(self.chances.data(), count, self.draw(row.cell))
        self.rows[number].sampled = self.actions[k]
        self.rows[number].chance = self.chances[k]
        if row.seat == self.traverser:
            row.reach *= self.chances[k]
        self.steps += 1
        self.apply(row.cell, self.actions[k])
        self.descend(row.cell, number, self.actions[k], row.reach)

    def finish(self, double trace_decay=1, bint correct_regrets=True):
        """Arrays by row, in the order in which the rows waited. Call it once.

        With the defaults, `regrets` / `reach` is an unbiased estimate of counterfactual regret at
        the traverser's rows. An action's estimate is its baseline, plus, for the sampled one, the
        baseline's error divided by the chance of sampling it. `gains` is what the traverser went
        on to earn by the `sampled` action, which is the baseline's target.
        """
        cdef Py_ssize_t number, k, count = self.rows.size()
        if self.first_waiting != count:
            raise ValueError("some rows are still waiting")
        cdef double[::1] reach = np.empty(count)
        cdef float[::1] gains = np.empty(count, np.float32)
        cdef Py_ssize_t[::1] sampled = np.empty(count, np.intp)
        cdef float* values
        cdef const float* strategy
        cdef double mean, error, correction
        cdef Row row
        for number in reversed(range(count)):
            row = self.rows[number]
            values = &self.values[number * self.width]
            strategy = &self.strategies[number * self.width]
            mean = correction = 0
            for k in range(self.width):
                mean += strategy[k] * values[k]
            if row.sampled >= 0:
                error = (row.child - values[row.sampled]) / row.chance
                correction = strategy[row.sampled] * error
                if correct_regrets:
                    values[row.sampled] += error
            self.back_up(row.parent, row.parent_action, mean + trace_decay * correction)
            if correct_regrets:
                mean += correction
            for k in range(self.width):
                values[k] -= mean
            reach[number] = row.reach
            gains[number] = row.child - row.earned
            sampled[number] = row.sampled
        return {
            "strategies": to_array(self.strategies, "f4").reshape(count, self.width),
            "regrets": to_array(self.values, "f4").reshape(count, self.width),
            "reach": np.asarray(reach),
            "sampled": np.asarray(sampled),
            "gains": np.asarray(gains),
        }
