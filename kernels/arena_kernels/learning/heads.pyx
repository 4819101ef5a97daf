"""Turn a network's outputs [B, A + 1] and the legal mask [B, A] into a policy, and draw from it.

With `epsilon`, that share of the policy is uniform.
"""
import numpy as np

from cython cimport floating
from cython.parallel cimport prange
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.learning.masks cimport highest, list_legal, softmax
from arena_kernels.learning.threads cimport parts_for, start_of

ctypedef void (*Head)(float* outputs, const int* legal, int count, float* out) noexcept nogil

cdef enum:
    LEAST_ROWS = 32  # for a thread

cdef double ROUNDING = 1e-9, SUM_TOLERANCE = 1e-3  # as in `sampling/distributions.pyx`


cdef object by_rows(
    Head head, float[:, ::1] outputs, const unsigned char[:, ::1] legal, float epsilon
):
    cdef Py_ssize_t row, count = legal.shape[0], width = legal.shape[1]
    cdef int part, parts = parts_for(count, LEAST_ROWS)
    cdef vector[int] lists = vector[int](parts * (width + 16))
    cdef int* own
    if outputs is None or legal is None or outputs.shape[0] != count or outputs.shape[1] < width:
        raise ValueError("the outputs and the mask do not fit each other")
    result = np.empty((count, width), np.float32)
    cdef float[:, ::1] out = result
    for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
        own = &lists[part * (width + 16)]
        for row in range(start_of(part, parts, count), start_of(part + 1, parts, count)):
            one_row(head, &outputs[row, 0], &legal[row, 0], width, own, epsilon, &out[row, 0])
    return result


cdef inline void one_row(
    Head head, float* outputs, const unsigned char* mask, Py_ssize_t width, int* legal,
    float epsilon, float* out,
) noexcept nogil:
    cdef int k, count = list_legal(mask, width, legal)
    memset(out, 0, width * sizeof(float))
    head(outputs, legal, count, out)
    for k in range(count if epsilon else 0):
        out[legal[k]] = (1 - epsilon) * out[legal[k]] + epsilon / count


cdef void to_chances(float* outputs, const int* legal, int count, float* out) noexcept nogil:
    cdef float offset = softmax(outputs, legal, count, out)
    cdef int k
    for k in range(count):
        outputs[legal[k]] -= offset


cdef void to_best(float* outputs, const int* legal, int count, float* out) noexcept nogil:
    cdef float most = highest(outputs, legal, count)
    cdef int k, ties = 0
    for k in range(count):
        ties += outputs[legal[k]] == most
    for k in range(count):
        out[legal[k]] = <float>(outputs[legal[k]] == most) / ties


cdef void to_matched(float* outputs, const int* legal, int count, float* out) noexcept nogil:
    cdef float total = 0
    cdef int k
    for k in range(count):
        out[legal[k]] = max(outputs[legal[k]], <float>0)
        total += out[legal[k]]
    if total == 0:
        to_best(outputs, legal, count, out)
        return
    for k in range(count):
        out[legal[k]] /= total


def probabilities(outputs, legal, epsilon=0):
    """The softmax over the legal actions. Their outputs become log probabilities, in place."""
    return by_rows(to_chances, outputs, legal, epsilon)


def best_actions(outputs, legal, epsilon=0):
    """Equal shares for the legal actions with the highest output."""
    return by_rows(to_best, outputs, legal, epsilon)


def match_regrets(outputs, legal, epsilon=0):
    """Play in proportion to positive regret.

    With no positive regret, play the least bad action: a network's small negative estimates still
    rank the actions. Ties share equally, so a new network plays uniformly.
    """
    return by_rows(to_matched, outputs, legal, epsilon)


cdef Py_ssize_t drawn(
    const floating* chances, Py_ssize_t width, const int* legal, int count, double draw
) noexcept nogil:
    """The action at which the CDF passes `draw`, or -1 if the chances are no distribution."""
    cdef Py_ssize_t k, chosen = 0
    cdef int used = 0
    cdef double total = 0, so_far = 0
    cdef floating least = ROUNDING
    for k in range(width):
        used += not abs(chances[k]) <= least
    for k in range(count):
        used -= chances[legal[k]] > least
        total += max(chances[legal[k]], <floating>0)
    if used or not abs(total - 1) <= SUM_TOLERANCE:
        return -1
    for k in range(count - 1):
        so_far += max(chances[legal[k]], <floating>0)
        chosen += so_far <= draw * total
    while chances[legal[chosen]] <= 0:
        chosen -= 1
    return legal[chosen]


def sample_actions(
    const floating[:, ::1] chances not None, const unsigned char[:, ::1] legal not None,
    const double[::1] draws not None,
):
    """An action for each row and its draw, or -1 for a bad row; and those actions' chances."""
    cdef Py_ssize_t row, count = legal.shape[0], width = legal.shape[1]
    cdef int part, parts = parts_for(count, LEAST_ROWS)
    cdef vector[int] lists = vector[int](parts * (width + 16))
    cdef int* own
    if not count == chances.shape[0] == draws.shape[0] or chances.shape[1] != width:
        raise ValueError("the probabilities, the mask and the draws do not fit together")
    result = np.empty(count, np.intp), np.empty(count, np.float32)
    cdef Py_ssize_t[::1] actions = result[0]
    cdef float[::1] chosen = result[1]
    for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
        own = &lists[part * (width + 16)]
        for row in range(start_of(part, parts, count), start_of(part + 1, parts, count)):
            actions[row] = drawn(
                &chances[row, 0], width, own, list_legal(&legal[row, 0], width, own), draws[row]
            )
            chosen[row] = chances[row, max(actions[row], 0)]
    return result
