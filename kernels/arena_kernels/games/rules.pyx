"""The interface that compiled games implement. `rules.pxd` states the contract."""


cdef class Rules:
    """The default methods describe a game whose initial state is terminal."""

    def __cinit__(self, *parameters, **named):
        self.identity = type(self), parameters, named

    cdef void start(self, void* state) noexcept nogil:
        pass

    cdef int player(self, const void* state) noexcept nogil:
        return TERMINAL

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        return 0

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        return 0

    cdef void apply(self, void* state, int move) noexcept nogil:
        pass

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        pass

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        return 0

    cdef void censor(self, void* state, int seat) noexcept nogil:
        pass

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        pass

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        pass

    cdef object view(self, const void* state, int seat):
        return None

    cdef str token(self, int signal):
        return str(signal)
