from libc.stdint cimport uint16_t
from libcpp.vector cimport vector

from arena_kernels.factored.factorisation cimport Factorisation
from arena_kernels.games.phantom cimport CELLS, FULL, Board, PhantomRules

cdef enum:
    KNOWLEDGES = 19_683  # a digit in base 3 for each cell: untried, held, or found taken

cdef struct Knowledge:
    int slots, infosets  # at and below its information set; 0 if the seat never acts with it
    uint16_t marks, untried
    int offsets[CELLS][2]  # from its first slot to that after each try, placed or not

cdef extern from *:
    """
    static const int POWERS_OF_3[] = {1, 3, 9, 27, 81, 243, 729, 2187, 6561};
    static const int POWERS_OF_5[] = {1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125};
    """
    const int* POWERS_OF_3
    const int* POWERS_OF_5


cdef inline int after(int code, int cell, bint taken) noexcept nogil:
    return code + (POWERS_OF_3[cell] << taken)


cdef class PhantomFactorisation(Factorisation):
    cdef PhantomRules game
    cdef vector[Knowledge] tables  # [seat, code]
    cdef int codes[FULL + 1]  # of holding each set of cells
    cdef Py_ssize_t[2] first_infosets, first_slots

    cdef void mark_decisions(self, const Board* board, int number, char* visited) noexcept
    cdef void lay_out(self, Knowledge* table) noexcept
