"""From the number of a large game's information set to its observation, and back to its slots."""
import numpy as np

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memset

from arena_kernels.compiled.game_struct cimport GameStruct
from arena_kernels.compiled.observations cimport observation_of, state_seen
from arena_kernels.factored.factorisation cimport MAX_HISTORY, Factorisation
from arena_kernels.factored.treeplex cimport Treeplex
from arena_kernels.games.rules cimport MAX_WORDS, Rules
from arena_kernels.games.states cimport SourceBatch


cdef Factorisation with_rules(Treeplex plex):
    if plex.game.rules is None:
        raise ValueError("this factorisation has no observations")
    return plex.game


@cython.final
cdef class InfosetSources(SourceBatch):
    """Nothing is worked out until it is asked for."""

    cdef Factorisation game
    cdef GameStruct filled
    cdef object observation_type
    cdef const Py_ssize_t[::1] infosets

    def __cinit__(self, Treeplex plex not None, observation_type, infosets):
        numbers = np.array(infosets, np.intp)
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < plex.num_infosets:
            raise ValueError("there is no such information set")
        self.game, self.infosets = with_rules(plex), numbers
        self.filled, self.observation_type = GameStruct(self.game.rules), observation_type

    def __len__(self):
        return self.infosets.shape[0]

    def __getitem__(self, index):
        cdef uint64_t state[MAX_WORDS]
        cdef int signals[MAX_HISTORY]
        memset(state, 0, sizeof(state))
        self.game.state_of(self.infosets[<Py_ssize_t>range(len(self))[index]], state)
        count = self.game.signals_of(state, signals)
        return observation_of(self.filled, self.observation_type, state, signals, count)

    def features(self):
        cdef Rules rules = self.game.rules
        cdef float[:, ::1] rows = np.zeros((len(self), rules.num_features), np.float32)
        cdef uint64_t state[MAX_WORDS]
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows.shape[0]):
                memset(state, 0, rules.state_size)
                self.game.state_of(self.infosets[row], state)
                rules.features(state, rules.player(state), &rows[row, 0])
        return np.asarray(rows)


def first_slots_seen(Treeplex plex not None, observations):
    """The first slot of each observation's information set."""
    cdef Factorisation game = with_rules(plex)
    slots = [game.first_slot(state_seen(each, game.rules)) for each in observations]
    return np.array(slots, np.intp)
