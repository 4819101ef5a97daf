from libc.stdint cimport uint16_t
from libcpp.vector cimport vector

from arena_kernels.exact.layers cimport positive
from arena_kernels.factored.factorisation cimport Factorisation


cdef inline void regret_match(
    const double* regrets, const double* predictions, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(count):
        out[k] = positive(regrets[k] + predictions[k] if predictions else regrets[k])
        total += out[k]
    if total > 0:
        for k in range(count):
            out[k] /= total
    else:
        for k in range(count):
            out[k] = 1.0 / count


cdef class Treeplex:
    cdef Factorisation game
    cdef uint16_t[::1] kinds
    cdef int[::1] parents
    cdef vector[int] sampled_slots  # the first slot of every STRIDE-th information set
    cdef readonly Py_ssize_t num_infosets, num_slots, scratch_size, summary_size
    cdef readonly list parts  # for each seat, the (first, stop) slots of each of its parts
    cdef readonly tuple seat_starts

    cdef int check(self, const double[::1] per_slot) except -1
    cdef Py_ssize_t number_of(self, int seat, Py_ssize_t part) except -1
    cdef Py_ssize_t slot_of(self, Py_ssize_t infoset) except -1
