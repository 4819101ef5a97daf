"""Read a batch of states that wait for a decision, as arrays. Methods take the states' numbers."""
import numpy as np

from libcpp.vector cimport vector

from arena_kernels.arrays cimport address_of


cdef class Frontier:
    def __cinit__(self, States states not None, *others, **named):
        self.states = states

    cdef Py_ssize_t cell_of(self, Py_ssize_t number) except -1:
        raise NotImplementedError

    cdef int seat_in(self, Py_ssize_t number) except -1:
        cdef Py_ssize_t cell = self.cell_of(number)
        cdef int seat = self.states.player(cell)
        if seat < 0:
            raise ValueError(f"nobody is to act in state {number}")
        return seat

    def legal(self, const Py_ssize_t[::1] numbers not None):
        mask = np.zeros((numbers.shape[0], self.states.num_actions), np.bool_)
        cdef unsigned char[:, ::1] out = mask
        cdef Py_ssize_t row, k
        for row in range(numbers.shape[0]):
            self.seat_in(numbers[row])
            for k in range(self.states.legal(self.cell_of(numbers[row]))):
                out[row, self.states.moves[k]] = True
        return mask

    def features(self, const Py_ssize_t[::1] numbers not None, unsigned int after=0):
        """The features of the seat to act, or of the seat `after` places later."""
        rows = np.empty((numbers.shape[0], self.states.num_features), np.float32)
        cdef vector[Py_ssize_t] cells = vector[Py_ssize_t](numbers.shape[0])
        cdef vector[int] seats = vector[int](numbers.shape[0])
        cdef Py_ssize_t row
        for row in range(numbers.shape[0]):
            seats[row] = (<Py_ssize_t>self.seat_in(numbers[row]) + after) % self.states.num_players
            cells[row] = self.cell_of(numbers[row])
        self.states.features_of(cells, seats, <float*>address_of(rows, True))
        return rows

    def information(self, const Py_ssize_t[::1] numbers not None):
        """On a compiled tree, the first slot of each state's information set."""
        cdef Py_ssize_t[::1] out = np.empty(numbers.shape[0], np.intp)
        cdef Py_ssize_t row
        for row in range(numbers.shape[0]):
            out[row] = self.states.information(
                self.cell_of(numbers[row]), self.seat_in(numbers[row])
            )
        return np.asarray(out)
