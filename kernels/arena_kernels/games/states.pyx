# cython: boundscheck=True
"""The pool of states that all loops work on, here for states that are Python objects."""
from math import isfinite
from numbers import Real

import numpy as np

from cpython.long cimport PyLong_AsLongAndOverflow
from libc.limits cimport INT_MAX
from libc.math cimport fabs
from libc.string cimport memset

from arena_kernels.draws cimport next_uniform, pick
from arena_kernels.games.rules cimport CHANCE, TERMINAL

from arena_kernels.errors import ArenaError

cdef enum:
    MAX_CHANCE_MOVES = 100_000  # in a row
    PROBE_MOVES = 300


cdef class SourceBatch:
    def __len__(self):
        return len(self.observations)

    def __getitem__(self, index):
        return self.observations[range(len(self))[index]]

    def features(self):
        return np.array([seen.features for seen in self.observations], np.float32)


def listed_sources(observations):
    cdef SourceBatch sources = SourceBatch()
    sources.observations = list(observations)
    return sources


cdef class States:
    """`start(seed)` makes a state with the methods of `arena.State`. Its answers are checked."""

    def __init__(self, start, num_players, num_actions, num_features, max_length=0):
        if self.num_players:
            raise ValueError("this pool has its game already")
        if num_players < 1 or num_actions < 1 or num_features < 0:
            raise ArenaError("a game needs at least one player and one action")
        self.num_actions = num_actions
        self.num_features = num_features
        self.num_players = num_players
        self.max_length = max_length
        self.start = start
        self.states = []
        self.keys = {}

    cdef int reserve(self, Py_ssize_t cells) except -1:
        self.states.extend([None] * (cells - len(self.states)))

    cdef int reset(self, Py_ssize_t cell, uint64_t seed) except -1:
        self.states[cell] = self.start(seed)

    cdef int copy(self, Py_ssize_t cell, Py_ssize_t source) except -1:
        self.states[cell] = self.states[source].clone()

    cdef int player(self, Py_ssize_t cell) except -3:
        player = self.states[cell].current_player()
        if not TERMINAL <= player < self.num_players:
            raise ArenaError(
                f"the game's current_player() gave {player!r}: it must be a seat from 0 to "
                f"{self.num_players - 1}, arena.CHANCE or arena.TERMINAL"
            )
        return player

    cdef Py_ssize_t legal(self, Py_ssize_t cell) except -1:
        cdef list actions = list(self.states[cell].legal_actions())
        self.moves.clear()
        for action in actions:
            if not append_next(self.moves, action, self.num_actions):
                break
        if 0 < self.moves.size() == <size_t>len(actions):
            return self.moves.size()
        if not actions or not all([is_below(action, self.num_actions) for action in actions]):
            raise ArenaError(
                f"the game's legal_actions() gave {actions}: it must be one or more numbers "
                f"from 0 to {self.num_actions - 1}"
            )
        self.moves = sorted(set(actions))
        return self.moves.size()

    cdef Py_ssize_t chance(self, Py_ssize_t cell) except -1:
        given = self.states[cell].chance_outcomes()
        if type(given) is list and read_plain_outcomes(self, given):
            return self.moves.size()
        try:
            outcomes = sorted([(outcome, chance) for outcome, chance in given if chance])
            total = sum([chance for _, chance in outcomes])
            sound = abs(total - 1) < 1e-6 and min(map(min, outcomes)) >= 0
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise ArenaError(
                f"the game's chance_outcomes() gave {given}: it must be pairs of a whole number "
                "and its probability, neither negative, whose probabilities sum to 1"
            )
        self.moves = [outcome for outcome, _ in outcomes]
        self.chances = [chance / total for _, chance in outcomes]
        return self.moves.size()

    cdef int apply(self, Py_ssize_t cell, int move) except -1:
        state = self.states[cell]
        answer = state.apply(move)
        if answer is not None and answer is not state:
            raise ArenaError("the game's apply() gave a value: it must change the state in place")

    cdef int returns(self, Py_ssize_t cell, double* out) except -1:
        cdef int seat
        returns = list(self.states[cell].returns())
        if len(returns) != self.num_players or not all(map(isfinite, returns)):
            raise ArenaError(
                f"the game's returns() gave {returns}: it must be {self.num_players} finite numbers"
            )
        for seat in range(self.num_players):
            out[seat] = returns[seat]

    cdef int features(self, Py_ssize_t cell, int seat, float* out) except -1:
        cdef Py_ssize_t k
        given = self.states[cell].features(seat)
        if type(given) is list and read_plain_numbers(given, self.num_features, out):
            return 0
        cdef const float[::1] row = np.ascontiguousarray(given, np.float32).ravel()
        if row.shape[0] != self.num_features:
            raise ArenaError(
                f"the game's features() gave {row.shape[0]} numbers, but its num_features is "
                f"{self.num_features}"
            )
        for k in range(self.num_features):
            out[k] = row[k]

    cdef int features_of(self, vector[Py_ssize_t]& cells, vector[int]& seats, float* out) except -1:
        cdef Py_ssize_t k
        memset(out, 0, cells.size() * self.num_features * sizeof(float))
        for k in range(<Py_ssize_t>cells.size()):
            self.features(cells[k], seats[k], out + k * self.num_features)

    cdef Py_ssize_t information(self, Py_ssize_t cell, int seat) except -1:
        return self.keys.setdefault((seat, self.states[cell].key(seat)), len(self.keys))

    cdef object observe(self, Py_ssize_t cell, int seat):
        return self.states[cell].observe(seat)

    cdef SourceBatch new_sources(self):
        return listed_sources(())

    cdef int record(self, SourceBatch sources, Py_ssize_t cell, int seat) except -1:
        sources.observations.append(self.observe(cell, seat))

    cdef int settle(self, Py_ssize_t cell, uint64_t* stream) except -3:
        cdef int player = self.player(cell)
        cdef Py_ssize_t count, moves = 0
        while player == CHANCE:
            moves = one_more_chance_move(moves)
            count = self.chance(cell)
            self.apply(cell, self.moves[pick(self.chances.data(), count, next_uniform(stream))])
            player = self.player(cell)
        return player


cdef Py_ssize_t one_more_chance_move(Py_ssize_t moves) except -1:
    if moves == MAX_CHANCE_MOVES:
        raise ArenaError(
            f"chance has moved {moves:,} times in a row: the game's apply() must change the "
            "state, so that current_player() moves on"
        )
    return moves + 1


# The next three read the usual forms of a state's answers quickly. Any other is checked in full.
cdef inline bint append_next(vector[int]& moves, move, int limit) except -1:
    """Whether it is an int below `limit`, and above all the others."""
    cdef int overflow = 0
    cdef long number = PyLong_AsLongAndOverflow(move, &overflow) if type(move) is int else -1
    if not (-1 if moves.empty() else moves.back()) < number < limit:
        return False
    moves.push_back(number)
    return True


cdef bint read_plain_outcomes(States pool, list given) except -1:
    cdef double total = 0
    cdef size_t k
    pool.moves.clear()
    pool.chances.clear()
    for pair in given:
        if type(pair) is not tuple or len(<tuple>pair) != 2:
            return False
        outcome, chance = <tuple>pair
        if type(chance) is not float or not append_next(pool.moves, outcome, INT_MAX):
            return False
        pool.chances.push_back(chance)
        total += pool.chances.back()
        if not pool.chances.back() > 0:
            return False
    if not fabs(total - 1) < 1e-6:
        return False
    for k in range(pool.chances.size()):
        pool.chances[k] /= total
    return True


cdef bint read_plain_numbers(list given, Py_ssize_t count, float* out) except -1:
    cdef Py_ssize_t k
    if len(given) != count:
        return False
    for k in range(count):
        number = given[k]
        if not (type(number) is float or type(number) is int or type(number) is bool):
            return False
        out[k] = <double>number
    return True


cdef bint is_below(number, int limit) except -1:
    return (type(number) is int or isinstance(number, Real)) and 0 <= number < limit


cdef tuple snapshot(States pool, Py_ssize_t cell):
    """A comparable summary of a state. It also leaves the possible moves in `pool.moves`."""
    cdef int player = pool.player(cell)
    if player == TERMINAL:
        return (player,)
    if player == CHANCE:
        pool.chance(cell)
        return player, pool.moves, pool.chances
    pool.legal(cell)
    return player, pool.moves, pool.information(cell, player)


def refuse_shared_parts(States pool not None):
    """Play a few games to detect states that share mutable data, which would fail silently.

    Cell 0 is played on, and the others must not change: 1 is another initial state, 2 a clone from
    before the move, and 3 one from the last turn of the game before.
    """
    cdef uint64_t stream = 0
    cdef Py_ssize_t moves = 0
    cdef int move
    kept = {}
    pool.reserve(4)
    while moves < PROBE_MOVES:
        if 2 in kept:
            pool.copy(3, 2)
            kept[3] = kept[2]
        pool.reset(0, 0)
        pool.reset(1, 0)
        kept[1] = snapshot(pool, 1)
        moves += 1
        while moves < PROBE_MOVES and pool.player(0) != TERMINAL:
            kept[2] = snapshot(pool, 0)
            move = pool.moves[<Py_ssize_t>(next_uniform(&stream) * pool.moves.size())]
            pool.copy(2, 0)
            pool.apply(0, move)
            moves += 1
            if any([snapshot(pool, cell) != kept[cell] for cell in kept]):
                raise ArenaError(
                    "a move in one of the game's states changed another. Make every list, dict and "
                    "array in __init__, not in the class body, and let clone() copy them all"
                )
