"""The trivial factorisation of a compiled tree, with one term for each terminal history."""
import numpy as np

from libc.stdint cimport uint16_t

from arena_kernels.exact.flat_tree cimport FlatTree
from arena_kernels.factored.factorisation cimport Factorisation


cdef class ListedHistories(Factorisation):
    """Each seat is all trunk. An information set's kind is its number of actions."""

    cdef FlatTree tree
    cdef const int[:, ::1] last_slots
    cdef const double[::1] chances

    def __cinit__(self, FlatTree tree not None):
        if tree.max_children >= 2**16:
            raise ValueError("an information set has too many actions")
        self.tree = tree
        self.num_infosets, self.num_slots = tree.seat_starts[tree.num_players], tree.num_slots
        self.last_slots, self.chances = tree.arrays["terminal_slots"], tree.arrays["reaches"]

    cdef int build(self) except -1:
        cdef int seat, first, stop
        Factorisation.build(self)
        self.widths, self.legal = range(self.tree.max_children + 1), np.zeros((0, 0), np.bool_)
        for seat in range(self.tree.num_players):
            first, stop = self.tree.seat_starts[seat], self.tree.seat_starts[seat + 1]
            self.end_part(stop - first, self.tree.starts[stop] - self.tree.starts[first])
            self.seat_parts.push_back(seat + 1)

    cdef void describe(
        self, int seat, Py_ssize_t part, uint16_t* kinds, int* parents
    ) noexcept nogil:
        cdef Py_ssize_t infoset
        for infoset in range(self.part_infosets[seat], self.part_infosets[seat + 1]):
            kinds[infoset] = self.tree.starts[infoset + 1] - self.tree.starts[infoset]
            parents[infoset] = self.tree.parents[infoset]

    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* reach, double* values, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t terminal, other, seats = self.tree.num_players
        cdef double term, unmoved = 0
        for terminal in range(self.chances.shape[0]):
            term = self.chances[terminal] * self.tree.payoffs[terminal * seats + seat]
            for other in range(seats):
                if other != seat:
                    term *= reach[self.last_slots[terminal, other]]
            if self.last_slots[terminal, seat]:
                values[self.last_slots[terminal, seat]] += term
            else:
                unmoved += term
        return unmoved
