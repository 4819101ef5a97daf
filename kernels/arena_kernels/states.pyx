# cython: boundscheck=True
"""The pool of states that all loops work on, here for states that are Python objects."""
from math import isfinite

import numpy as np

from libc.stdint cimport uint64_t

from arena_kernels.draws cimport next_uniform, pick
from arena_kernels.rules cimport CHANCE, TERMINAL

from arena_kernels.errors import ArenaError


cdef class Sights:
    def __len__(self):
        return len(self.observations)

    def __getitem__(self, index):
        return self.observations[range(len(self))[index]]

    def features(self):
        return np.array([seen.features for seen in self.observations], np.float32)


def listed_sights(observations):
    cdef Sights sights = Sights()
    sights.observations = list(observations)
    return sights


cdef class States:
    """`start(seed)` makes a state with the methods of `arena.State`. Its answers are checked."""

    def __init__(self, start, num_players, num_actions, num_features):
        if self.num_players:
            raise ValueError("this pool has its game already")
        if num_players < 1 or num_actions < 1 or num_features < 0:
            raise ArenaError("a game needs at least one player and one action")
        self.num_actions = num_actions
        self.num_features = num_features
        self.num_players = num_players
        self.start = start
        self.states = []
        self.keys = {}

    cdef int reserve(self, Py_ssize_t slots) except -1:
        self.states.extend([None] * (slots - len(self.states)))

    cdef int reset(self, Py_ssize_t slot, uint64_t seed) except -1:
        self.states[slot] = self.start(seed)

    cdef int copy(self, Py_ssize_t slot, Py_ssize_t source) except -1:
        self.states[slot] = self.states[source].clone()

    cdef int player(self, Py_ssize_t slot) except -3:
        player = self.states[slot].current_player()
        if not TERMINAL <= player < self.num_players:
            raise ArenaError(
                f"the game's current_player() gave {player!r}: it must be a seat from 0 to "
                f"{self.num_players - 1}, arena.CHANCE or arena.TERMINAL"
            )
        return player

    cdef Py_ssize_t legal(self, Py_ssize_t slot) except -1:
        actions = sorted(set(self.states[slot].legal_actions()))
        if not actions or min(actions) < 0 or max(actions) >= self.num_actions:
            raise ArenaError(
                f"the game's legal_actions() gave {actions}: it must be one or more actions "
                f"from 0 to {self.num_actions - 1}"
            )
        self.moves = actions
        return self.moves.size()

    cdef Py_ssize_t chance(self, Py_ssize_t slot) except -1:
        outcomes = sorted([tuple(pair) for pair in self.states[slot].chance_outcomes() if pair[1]])
        total = sum([chance for _, chance in outcomes])
        if not abs(total - 1) < 1e-6 or any([min(pair) < 0 for pair in outcomes]):
            raise ArenaError(
                f"the game's chance_outcomes() gave {outcomes}: it must be (outcome, probability) "
                "pairs, neither negative, whose probabilities sum to 1"
            )
        self.moves = [outcome for outcome, _ in outcomes]
        self.chances = [chance / total for _, chance in outcomes]
        return self.moves.size()

    cdef int apply(self, Py_ssize_t slot, int move) except -1:
        self.states[slot].apply(move)

    cdef int returns(self, Py_ssize_t slot, double* out) except -1:
        cdef int seat
        returns = list(self.states[slot].returns())
        if len(returns) != self.num_players or not all(map(isfinite, returns)):
            raise ArenaError(
                f"the game's returns() gave {returns}: it must be {self.num_players} finite numbers"
            )
        for seat in range(self.num_players):
            out[seat] = returns[seat]

    cdef int features(self, Py_ssize_t slot, int seat, float* out) except -1:
        cdef const float[::1] row = np.ascontiguousarray(
            self.states[slot].features(seat), np.float32
        ).ravel()
        cdef Py_ssize_t k
        if row.shape[0] != self.num_features:
            raise ArenaError(
                f"the game's features() gave {row.shape[0]} numbers, but its num_features is "
                f"{self.num_features}"
            )
        for k in range(self.num_features):
            out[k] = row[k]

    cdef Py_ssize_t information(self, Py_ssize_t slot, int seat) except -1:
        return self.keys.setdefault((seat, self.states[slot].key(seat)), len(self.keys))

    cdef object observe(self, Py_ssize_t slot, int seat):
        return self.states[slot].observe(seat)

    cdef Sights new_sights(self):
        return listed_sights(())

    cdef int record(self, Sights sights, Py_ssize_t slot, int seat) except -1:
        sights.observations.append(self.observe(slot, seat))

    cdef int settle(self, Py_ssize_t slot, uint64_t* stream) except -3:
        cdef int player = self.player(slot)
        cdef Py_ssize_t count
        while player == CHANCE:
            count = self.chance(slot)
            self.apply(slot, self.moves[pick(self.chances.data(), count, next_uniform(stream))])
            player = self.player(slot)
        return player
