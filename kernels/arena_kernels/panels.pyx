"""A sparse matrix whose rows are grouped so that they share their columns.

In a game's payoffs, the rows of one public history differ only in the seat's private cards, and
meet nearly the same columns. Four such rows then cost little more than one.
"""
import numpy as np

cimport cython
from libcpp.vector cimport vector

from arena_kernels.wide cimport wide_void

cdef extern from *:
    """
    #ifdef __GNUC__
    typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
    #define ADD_FOUR(sums, factor, weights) (*(Four*)(sums) += (factor) * *(const Four*)(weights))
    #else
    #define ADD_FOUR(sums, factor, weights) \\
        for (int k = 0; k < 4; k++) (sums)[k] += (factor) * (weights)[k]
    #endif
    """
    void add_four "ADD_FOUR" (double* sums, double factor, const double* weights) noexcept nogil


@cython.final
cdef class Panels:
    pass


cdef void multiply(Panels matrix, const double* factors, double* out) noexcept nogil:
    wide_multiply(matrix, factors, out)


cdef wide_void wide_multiply(Panels matrix, const double* factors, double* out) noexcept nogil:
    cdef const int* rows = matrix.rows.data()
    cdef const int* starts = matrix.starts.data()
    cdef const int* columns = matrix.columns.data()
    cdef const double* weights = matrix.weights.data()
    cdef double[PANEL] sums
    cdef Py_ssize_t panel, entry, k
    for panel in range(<Py_ssize_t>matrix.rows.size() // PANEL):
        for k in range(PANEL):
            sums[k] = 0
        for entry in range(starts[panel], starts[panel + 1]):
            add_four(sums, factors[columns[entry]], weights + PANEL * entry)
        for k in range(PANEL):
            out[rows[PANEL * panel + k]] = sums[k]


cdef vector[int] neighbourly_order(
    const int[:] rows, const int[:] columns, int height, int width
) except *:
    """The rows that have entries, each by the first row that shares a column with it."""
    cdef int[::1] first_row = np.full(width, height, np.intc)
    cdef int[::1] leader = np.full(height, height, np.intc)
    cdef vector[int] order
    cdef Py_ssize_t k
    for k in range(rows.shape[0]):
        first_row[columns[k]] = min(first_row[columns[k]], rows[k])
    for k in range(rows.shape[0]):
        leader[rows[k]] = min(leader[rows[k]], first_row[columns[k]])
    cdef const Py_ssize_t[::1] ranking = np.argsort(leader, kind="stable")
    for k in range(height):
        if leader[ranking[k]] < height:
            order.push_back(ranking[k])
    return order


cdef Panels panels_of(
    const int[:] rows, const int[:] columns, const double[:] weights, int height, int width,
    int spare,
):
    cdef Panels matrix = Panels()
    matrix.rows = neighbourly_order(rows, columns, height, width)
    cdef Py_ssize_t k, panel, term, panels = (matrix.rows.size() + PANEL - 1) // PANEL
    cdef int[::1] place = np.empty(height, np.intc), entry = np.full(width, -1, np.intc)
    cdef int[::1] first = np.full(panels, -1, np.intc), following = np.empty(len(rows), np.intc)
    for k in range(<Py_ssize_t>matrix.rows.size()):
        place[matrix.rows[k]] = k
    matrix.rows.resize(panels * PANEL, spare)
    for term in reversed(range(rows.shape[0])):  # a linked list of each panel's terms
        panel = place[rows[term]] // PANEL
        following[term], first[panel] = first[panel], term

    matrix.starts.push_back(0)
    for panel in range(panels):
        term = first[panel]
        while term >= 0:
            if entry[columns[term]] < matrix.starts[panel]:
                entry[columns[term]] = matrix.columns.size()
                matrix.columns.push_back(columns[term])
                for _ in range(PANEL):
                    matrix.weights.push_back(0)
            k = PANEL * <Py_ssize_t>entry[columns[term]] + place[rows[term]] % PANEL
            matrix.weights[k] += weights[term]
            term = following[term]
        matrix.starts.push_back(matrix.columns.size())
    return matrix
