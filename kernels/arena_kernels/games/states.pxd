# A pool of game states. Every loop over a game is written against this, so it serves compiled and
# Python rules alike. A cell is an index into the pool. Methods trust it.
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector


cdef class SourceBatch:
    # A batch of observation sources. It stays valid when the states change.
    cdef list observations


cdef class States:
    cdef readonly int num_players, num_actions, num_features
    cdef readonly Py_ssize_t max_length  # of a game, in moves; 0 for rules that always end
    cdef vector[int] moves  # filled by legal() and chance(), in ascending order
    cdef vector[double] chances  # filled by chance()
    cdef bint identifying  # set this before any move, to use information()
    cdef object start
    cdef list states
    cdef dict keys

    cdef int reserve(self, Py_ssize_t cells) except -1
    # Only black boxes and determinizations use the seed. The caller samples explicit chance nodes.
    cdef int reset(self, Py_ssize_t cell, uint64_t seed) except -1
    cdef int copy(self, Py_ssize_t cell, Py_ssize_t source) except -1
    cdef int player(self, Py_ssize_t cell) except -3
    cdef Py_ssize_t legal(self, Py_ssize_t cell) except -1
    cdef Py_ssize_t chance(self, Py_ssize_t cell) except -1
    cdef int apply(self, Py_ssize_t cell, int move) except -1
    cdef int returns(self, Py_ssize_t cell, double* out) except -1
    # `out` is zeroed.
    cdef int features(self, Py_ssize_t cell, int seat, float* out) except -1
    # The same for a batch, whose rows in `out` need not be zeroed.
    cdef int features_of(self, vector[Py_ssize_t]& cells, vector[int]& seats, float* out) except -1
    # A small number that is the same exactly when the seat and its key are.
    cdef Py_ssize_t information(self, Py_ssize_t cell, int seat) except -1
    cdef object observe(self, Py_ssize_t cell, int seat)
    cdef SourceBatch new_sources(self)
    cdef int record(self, SourceBatch sources, Py_ssize_t cell, int seat) except -1
    # Play chance until a seat must act or the game ends, and return that seat or TERMINAL.
    cdef int settle(self, Py_ssize_t cell, uint64_t* stream) except -3


# Counts chance's moves in a row, and refuses a game in which they never end.
cdef Py_ssize_t one_more_chance_move(Py_ssize_t moves) except -1
