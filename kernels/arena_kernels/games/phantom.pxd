from libc.stdint cimport int8_t, uint16_t, uint64_t

from arena_kernels.games.rules cimport Rules

cdef enum:
    CELLS = 9
    FULL = 511

cdef struct Board:
    uint16_t marks[2]  # a bit for each cell that a seat holds
    uint16_t found[2]  # and for each that it has tried and found taken
    int8_t tries[2][CELLS]
    int8_t counts[2]  # of tries
    int8_t player, winner  # the winner is a seat, or -1


cdef class PhantomRules(Rules):
    cdef readonly bint abrupt
    cdef bint wins[2][FULL + 1]  # for each seat and set of its marks

    cdef bint complete(
        self, Board* board, const Board* seen, uint64_t* stream, int* history
    ) noexcept nogil


cdef inline int signal_of(int cell, bint taken) noexcept nogil:
    return 2 * cell + taken
