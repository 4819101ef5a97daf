"""Number distinct observations."""
import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


cdef inline uint64_t mixed(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 32)) * 0xD6E8FEB86659FD93ULL
    return state ^ (state >> 29)


cdef inline uint64_t hashed(uint64_t state, const char* data, Py_ssize_t size) noexcept nogil:
    cdef uint64_t word
    cdef Py_ssize_t start, k
    for start in range(0, size - 7, 8):
        memcpy(&word, data + start, 8)
        state = mixed(state, word)
    word = 0
    for k in range(size - size % 8, size):
        word = word << 8 | <unsigned char>data[k]
    return mixed(state, word)


cdef class DistinctRows:
    """Observations are told apart by a hash of 64 bits, and numbered in order of first sight."""

    cdef vector[uint64_t] hashes  # by number
    cdef vector[Py_ssize_t] table  # open addressing, with -1 where it is empty

    def __cinit__(self):
        self.table.assign(1024, -1)

    def __len__(self):
        return self.hashes.size()

    cdef inline size_t place(self, uint64_t key) noexcept nogil:
        cdef size_t mask = self.table.size() - 1, at = key & mask
        while self.table[at] >= 0 and self.hashes[self.table[at]] != key:
            at = (at + 1) & mask
        return at

    def number(self, const float[:, ::1] features not None, legal_mask):
        """[B, F], [B, A] -> each row's number [B], and the rows that brought a new one."""
        cdef const unsigned char[:, ::1] legal = legal_mask
        if features.shape[0] != legal.shape[0] or legal.shape[1] == 0:
            raise ValueError("the features and the mask do not fit each other")
        numbers, firsts = np.empty((2, legal.shape[0]), np.intp)
        cdef Py_ssize_t[::1] number_of = numbers, first_of = firsts
        cdef Py_ssize_t row, k, new = 0
        cdef uint64_t key
        cdef size_t at
        for row in range(legal.shape[0]):
            key = hashed(1, <const char*>&legal[row, 0], legal.shape[1])
            if features.shape[1]:
                key = hashed(key, <const char*>&features[row, 0], 4 * features.shape[1])
            at = self.place(key)
            if self.table[at] < 0:
                self.hashes.push_back(key)
                self.table[at] = self.hashes.size() - 1
                first_of[new] = row
                new += 1
            number_of[row] = self.table[at]
            if 2 * self.hashes.size() > self.table.size():
                self.table.assign(4 * self.table.size(), -1)
                for k in range(<Py_ssize_t>self.hashes.size()):
                    self.table[self.place(self.hashes[k])] = k
        return numbers, firsts[:new]
