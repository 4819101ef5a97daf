# A pool of game states in numbered slots. Every loop over a game is written against this, so it
# serves compiled rules and rules written in Python alike. Methods trust their slot numbers.
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector


cdef class Sights:
    # What some seats saw at some moments. It stays valid when the states move on.
    cdef list observations


cdef class States:
    cdef readonly int num_players, num_actions, num_features
    cdef vector[int] moves  # filled by legal() and chance(), in ascending order
    cdef vector[double] chances  # filled by chance()
    cdef bint identifying  # set this before any move, to use information()
    cdef object start
    cdef list states
    cdef dict keys

    cdef int reserve(self, Py_ssize_t slots) except -1
    # Only a black box and a sampler use the seed: explicit chance is the caller's to draw.
    cdef int reset(self, Py_ssize_t slot, uint64_t seed) except -1
    cdef int copy(self, Py_ssize_t slot, Py_ssize_t source) except -1
    cdef int player(self, Py_ssize_t slot) except -3
    cdef Py_ssize_t legal(self, Py_ssize_t slot) except -1
    cdef Py_ssize_t chance(self, Py_ssize_t slot) except -1
    cdef int apply(self, Py_ssize_t slot, int move) except -1
    cdef int returns(self, Py_ssize_t slot, double* out) except -1
    # `out` is zeroed.
    cdef int features(self, Py_ssize_t slot, int seat, float* out) except -1
    # A small number that is the same exactly when the seat and its key are.
    cdef Py_ssize_t information(self, Py_ssize_t slot, int seat) except -1
    cdef object observe(self, Py_ssize_t slot, int seat)
    cdef Sights new_sights(self)
    cdef int record(self, Sights sights, Py_ssize_t slot, int seat) except -1
    # Play chance until a seat must act or the game ends, and return that seat or TERMINAL.
    cdef int settle(self, Py_ssize_t slot, uint64_t* stream) except -3


# Counts chance's moves in a row, and refuses a game in which they never end.
cdef Py_ssize_t one_more_chance_move(Py_ssize_t moves) except -1
