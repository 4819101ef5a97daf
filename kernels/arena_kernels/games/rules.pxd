# The built-in games write the functions of `arena_game.h` as methods, so that the kernels for one
# game can call them too. The header states the contract.
from libc.stdint cimport uint64_t

cdef enum:
    CHANCE = -1
    TERMINAL = -2

cdef enum:  # what the built-in games keep within
    MAX_SIGNALS = 16
    MAX_WORDS = 32  # of 64 bits, in a state


cdef class Rules:
    cdef readonly int num_players, num_actions, num_features, num_outcomes
    cdef Py_ssize_t state_size
    cdef readonly tuple identity  # equal for rules that are the same

    cdef void start(self, void* state) noexcept nogil
    cdef int player(self, const void* state) noexcept nogil
    cdef int legal(self, const void* state, int* actions) noexcept nogil
    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil
    cdef void apply(self, void* state, int move) noexcept nogil
    cdef void returns(self, const void* state, double* out) noexcept nogil
    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil
    cdef void censor(self, void* state, int seat) noexcept nogil
    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil
    cdef void features(self, const void* state, int seat, float* out) noexcept nogil
    cdef object view(self, const void* state, int seat)
    cdef str token(self, int signal)
