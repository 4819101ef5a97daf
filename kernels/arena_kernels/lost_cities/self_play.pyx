"""Self-play games of a value network, as training samples for TD(λ) (Sutton 1988)."""
import numpy as np

from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_uniform
from arena_kernels.lost_cities.rules cimport OVER, Cards, LostCitiesRules, Position, copies
from arena_kernels.games.rules cimport CHANCE
from arena_kernels.lost_cities.values cimport (
    MAX_INPUTS, MAX_TURNS, TURN_VARIANCE, Evaluator, Habits, Turn, best_of, encode, habits_seen,
    heuristic, play, stage_of, turns_left)

from arena_kernels.lost_cities.values import INPUTS

cdef enum:
    NOBODY = -1
    MAX_BIAS = 30  # points
    MAX_ERROR = 40  # points; an untrained network's TD errors would swamp the variance

cdef struct Sample:
    Position after  # the afterstate: after the turn, before any card from the deck
    Habits habits
    int seat, left
    bint took
    Turn best, chosen
    float lead, variance  # the targets for the network's corrections


cdef class SelfPlay:
    """Turns are sampled from softmax(value / temperature), with the GIL released.

    The maximum of noisy values is biased upwards, which makes every further turn look valuable.
    `toll` is a penalty on each card taken from a pile, so that the network does not learn to stall.

    In a share `quirks` of the games, one seat has random biases against discarding and against
    taking from piles, and gives no samples. The other seat learns to exploit such habits.
    """

    cdef LostCitiesRules rules
    cdef vector[Sample] samples
    cdef double temperature, decay, toll
    cdef readonly uint64_t steps  # a turn is two decisions

    def __cinit__(
        self, Evaluator network not None, Py_ssize_t games, uint64_t seed, *, double temperature,
        double decay, double toll, double quirks,
    ):
        cdef Py_ssize_t game
        cdef uint64_t stream
        cdef int biased
        self.rules = network.rules
        self.temperature, self.decay, self.toll = temperature, decay, toll
        with nogil:
            for game in range(games):
                stream = derive(seed, game)
                biased = game % 2 if next_uniform(&stream) < quirks else NOBODY
                self.add_game(network, &stream, biased)

    cdef int add_game(self, Evaluator network, uint64_t* stream, int biased) except -1 nogil:
        cdef Position at
        cdef Turn[MAX_TURNS] turns
        cdef Sample sample
        cdef Py_ssize_t k, first = self.samples.size()
        cdef int count, deck = self.rules.deck_action
        cdef const Turn* turn
        cdef double discarding = MAX_BIAS * next_uniform(stream) ** 2
        cdef double taking = MAX_BIAS * next_uniform(stream)
        memset(&at, 0, sizeof(Position))
        self.rules.start(&at)
        while at.phase != OVER:
            if self.rules.player(&at) == CHANCE:
                self.rules.apply(&at, self.rules.random_card(&at, stream))
                continue
            count = network.turns(&at, turns)
            for k in range(count if at.player == biased else 0):
                turns[k].value -= (
                    discarding * (turns[k].place & 1) + taking * (turns[k].draw > deck)
                )
            sample.best = turns[best_of(turns, count)]
            turn = self.sample_turn(turns, count, sample.best.value, stream)
            sample.seat, sample.left = at.player, turns_left(self.rules, &at)
            sample.habits = habits_seen(self.rules, &at, at.player)
            sample.chosen, sample.took = turn[0], turn.draw > deck
            play(self.rules, &at, turn)
            self.steps += 2
            sample.after = at
            if sample.seat != biased:
                self.samples.push_back(sample)
        self.set_targets(first, self.rules.lead(&at, 0))

    cdef const Turn* sample_turn(
        self, const Turn* turns, int count, double best, uint64_t* stream
    ) noexcept nogil:
        cdef double score, most = -INFINITY
        cdef int k, chosen = 0
        for k in range(count):
            if turns[k].value > best - 10 * self.temperature:
                score = turns[k].value - self.temperature * log(-log(next_uniform(stream)))
                if score > most:
                    most, chosen = score, k
        return turns + chosen

    cdef void set_targets(self, Py_ssize_t first, int lead) noexcept nogil:
        """λ-returns. A seat bootstraps from its own next turn, as the other's hand is different.

        The target is the best turn's value there, plus λ times the error after the turn played.
        After a take λ is 1: takes can cycle, and their values would bootstrap from themselves.
        What the other seat lost by exploring is subtracted, or both would learn to prolong the
        game. The variance's target is the squared TD error, plus the variance at the next turn.
        """
        cdef float[2] ahead = [lead, -lead], expected = [lead, -lead], var = [0, 0]
        cdef Sample* each
        cdef Py_ssize_t k
        cdef double share
        cdef int seat
        for k in reversed(range(first, <Py_ssize_t>self.samples.size())):
            each = &self.samples[k]
            seat, share = each.seat, 1 if each.took else self.decay
            ahead[seat] -= self.toll * each.took
            var[seat] += min((expected[seat] - each.chosen.lead) ** 2, MAX_ERROR * MAX_ERROR)
            each.lead = ahead[seat] - heuristic(self.rules, &each.after, seat, each.left, each.took)
            each.variance = var[seat] - TURN_VARIANCE * each.left
            expected[seat] = each.best.lead
            ahead[seat] = each.best.lead + share * (ahead[seat] - each.chosen.lead)
            var[seat] = each.best.variance + share * (var[seat] - each.chosen.variance)
            ahead[1 - seat] -= each.best.lead - each.chosen.lead

    def batch(self):
        """`inputs` [B, colours, INPUTS], `stages` [B], `targets` [B, 2], and each card's copies
        that are `unseen` and, of those, `held` by the other seat, both [B, colours, 10]."""
        size = self.samples.size(), self.rules.colours
        rows = {
            "inputs": np.zeros((*size, INPUTS), "f4"), "stages": np.empty(size[0], np.intc),
            "targets": np.empty((size[0], 2), "f4"), "unseen": np.empty((*size, 10), "f4"),
            "held": np.empty((*size, 10), "f4"),
        }
        cdef float[:, :, ::1] inputs = rows["inputs"], unseen = rows["unseen"], held = rows["held"]
        cdef int[::1] stages = rows["stages"]
        cdef float[:, ::1] targets = rows["targets"]
        cdef int[MAX_INPUTS] places
        cdef float[MAX_INPUTS] values
        cdef Py_ssize_t row, k
        cdef int colour, count
        cdef Cards hidden
        cdef const Sample* each
        with nogil:
            for row in range(targets.shape[0]):
                each = &self.samples[row]
                stages[row] = stage_of(each.left, each.took)
                targets[row, 0], targets[row, 1] = each.lead, each.variance
                for colour in range(self.rules.colours):
                    count = encode(
                        self.rules, &each.after, each.seat, colour, each.left, &each.habits, places,
                        values,
                    )
                    for k in range(count):
                        inputs[row, colour, places[k]] += values[k]
                    hidden = each.after.hands[1 - each.seat][colour]
                    hidden -= each.after.known[1 - each.seat][colour]
                    for k in range(10):
                        held[row, colour, k] = copies(hidden, k)
                        unseen[row, colour, k] = copies(hidden + each.after.deck[colour], k)
        return rows
