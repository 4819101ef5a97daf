"""Validate a policy's action probabilities, and sample actions from them."""
import numpy as np

from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from arena_kernels.bits cimport lowest_bit
from arena_kernels.draws cimport pick

cdef double ROUNDING = 1e-9  # tolerance for a negative entry, or one on an illegal action
cdef double SUM_TOLERANCE = 1e-3


cdef inline uint32_t nonzero_words(const double* values, Py_ssize_t count) noexcept nogil:
    cdef uint32_t word, found = 0
    cdef Py_ssize_t k
    for k in range(2 * count):
        memcpy(&word, <const char*>values + 4 * k, 4)
        found += word != 0
    return found


cdef inline bint rescaled(double* row, Py_ssize_t count, double total) noexcept nogil:
    cdef Py_ssize_t k
    if total != 1:
        for k in range(count):
            row[k] /= total
    return fabs(total - 1) <= SUM_TOLERANCE


cdef Py_ssize_t gather_if_plain(
    const double* rows, const unsigned char* legal, Py_ssize_t size, Py_ssize_t width, double* out
) noexcept nogil:
    """The usual case, in which no entry is negative and every illegal one is exactly 0.

    That holds if the legal entries have all the bits that are set, which is quick to count. The
    mask is read eight entries at a time. Returns how many were gathered, or -1.
    """
    cdef Py_ssize_t start, k, first = 0, count = 0, row_end = width, end = size * width
    cdef uint64_t marks
    cdef uint32_t words = 0
    cdef double total = 0
    for start in range(0, end, 8):
        marks = 0
        if start + 8 <= end:
            memcpy(&marks, legal + start, 8)
        else:
            memcpy(&marks, legal + start, end - start)
        marks &= 0x0101010101010101ULL
        while marks:
            k, marks = start + (lowest_bit(marks) >> 3), marks & marks - 1
            if k >= row_end:
                if k >= row_end + width or not rescaled(out + first, count - first, total):
                    return -1
                first, total, row_end = count, 0, row_end + width
            if not rows[k] >= 0:
                return -1
            out[count] = rows[k]
            total += rows[k]
            words += nonzero_words(rows + k, 1)
            count += 1
    if row_end == end and rescaled(out + first, count - first, total):
        return count if words == nonzero_words(rows, end) else -1
    return -1


def legal_probabilities(
    const double[:, ::1] rows not None, const unsigned char[:, ::1] legal not None
):
    """[B, A], [B, A] -> the legal entries in order, rescaled to sum to 1 a row, and -1.

    If a row is not a distribution over its legal actions, its index is returned in place of -1.
    """
    if rows.shape[0] != legal.shape[0] or rows.shape[1] != legal.shape[1]:
        raise ValueError("the probabilities and the mask differ in shape")
    kept = np.empty(np.count_nonzero(legal) + 1)
    cdef double[::1] out = kept
    cdef Py_ssize_t row, action, k, first, count = 0
    cdef double value, total
    cdef bint valid
    if len(out) > 1 and len(out) - 1 == gather_if_plain(
        &rows[0, 0], &legal[0, 0], rows.shape[0], rows.shape[1], &out[0]
    ):
        return kept[:len(out) - 1], -1
    for row in range(rows.shape[0]):
        first = count
        total = 0
        valid = True
        for action in range(rows.shape[1]):
            value = rows[row, action]
            valid &= (value >= -ROUNDING) & ((legal[row, action] != 0) | (value <= ROUNDING))
            out[count] = value if value > 0 else 0
            count += legal[row, action] != 0
        for k in range(first, count):
            total += out[k]
        if not (valid and rescaled(&out[first], count - first, total)):
            return kept[:0], row
    return kept[:count], -1


def draw_actions(
    const double[::1] probabilities not None, const unsigned char[:, ::1] legal not None,
    const double[::1] draws not None,
):
    """One action a row, from `legal_probabilities` and a uniform draw for each row."""
    if draws.shape[0] != legal.shape[0] or probabilities.shape[0] != np.count_nonzero(legal):
        raise ValueError("the probabilities, the mask and the draws do not fit together")
    chosen = np.empty(legal.shape[0], np.intp)
    cdef Py_ssize_t[::1] out = chosen
    cdef vector[Py_ssize_t] actions
    cdef Py_ssize_t row, action, count, first = 0
    actions.resize(legal.shape[1] + 1)
    for row in range(legal.shape[0]):
        count = 0
        for action in range(legal.shape[1]):
            actions[count] = action
            count += legal[row, action] != 0
        if count == 0:
            raise ValueError("a row has no legal action")
        out[row] = actions[pick(&probabilities[first], count, draws[row])]
        first += count
    return chosen
