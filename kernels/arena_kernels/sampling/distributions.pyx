"""Validate a policy's action probabilities, and sample actions from them."""
import numpy as np

from libc.math cimport fabs
from libcpp.vector cimport vector

from arena_kernels.draws cimport pick

cdef double ROUNDING = 1e-9  # tolerance for a negative entry, or one on an illegal action
cdef double SUM_TOLERANCE = 1e-3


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
        if not (valid and fabs(total - 1) <= SUM_TOLERANCE):
            return kept[:0], row
        if total != 1:
            for k in range(first, count):
                out[k] /= total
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
