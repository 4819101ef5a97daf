from libc.stdint cimport int8_t, uint64_t

from arena_kernels.games.rules cimport Rules

cdef enum:
    MAX_DICE = 15

cdef struct Round:
    uint64_t bids  # a bit for each bid made
    int8_t hands[2][MAX_DICE]  # faces from 1, ascending; 0 for a die that is hidden or not rolled
    int8_t rolled, last_bid, player, caller


cdef class LiarsDiceRules(Rules):
    cdef int sides, dice
    cdef int call  # the number of bids, and so the action that calls the last a lie

    cdef int showing(self, const int8_t* hand, int bid) noexcept nogil
    cdef void roll(self, int8_t* hand, int rolled, int face) noexcept nogil
    cdef tuple quantity_and_face(self, int bid)
