"""Sparse matrix-vector products, with rows that share columns grouped into blocks of four.

In a game's payoffs, the rows of one public history differ only in the seat's private cards, and
have entries in nearly the same columns. With SIMD, four such rows cost little more than one.
"""
import numpy as np

cimport cython

from arena_kernels.simd_dispatch cimport simd_void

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
cdef class SparseMatrix:
    pass


cdef void multiply(SparseMatrix matrix, const double* factors, double* out) noexcept nogil:
    product(matrix, factors, out)


cdef simd_void product(SparseMatrix matrix, const double* factors, double* out) noexcept nogil:
    cdef const int* rows = matrix.rows.data()
    cdef const int* starts = matrix.starts.data()
    cdef const int* columns = matrix.columns.data()
    cdef const double* weights = matrix.weights.data()
    cdef double[BLOCK] sums
    cdef Py_ssize_t block, entry, k
    for block in range(<Py_ssize_t>matrix.rows.size() // BLOCK):
        for k in range(BLOCK):
            sums[k] = 0
        for entry in range(starts[block], starts[block + 1]):
            add_four(sums, factors[columns[entry]], weights + BLOCK * entry)
        for k in range(BLOCK):
            out[rows[BLOCK * block + k]] = sums[k]


cdef vector[int] grouped_rows(
    const int[:] rows, const int[:] columns, int height, int width
) except *:
    """The rows that have entries, sorted by the first row with which each shares a column."""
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


cdef SparseMatrix sparse_matrix(
    const int[:] rows, const int[:] columns, const double[:] weights, int height, int width,
    int spare,
):
    cdef SparseMatrix matrix = SparseMatrix()
    matrix.rows = grouped_rows(rows, columns, height, width)
    cdef Py_ssize_t k, block, term, blocks = (matrix.rows.size() + BLOCK - 1) // BLOCK
    cdef int[::1] place = np.empty(height, np.intc), entry = np.full(width, -1, np.intc)
    cdef int[::1] first = np.full(blocks, -1, np.intc), following = np.empty(len(rows), np.intc)
    for k in range(<Py_ssize_t>matrix.rows.size()):
        place[matrix.rows[k]] = k
    matrix.rows.resize(blocks * BLOCK, spare)
    for term in reversed(range(rows.shape[0])):  # a linked list of each block's terms
        block = place[rows[term]] // BLOCK
        following[term], first[block] = first[block], term

    matrix.starts.push_back(0)
    for block in range(blocks):
        term = first[block]
        while term >= 0:
            if entry[columns[term]] < matrix.starts[block]:
                entry[columns[term]] = matrix.columns.size()
                matrix.columns.push_back(columns[term])
                for _ in range(BLOCK):
                    matrix.weights.push_back(0)
            k = BLOCK * <Py_ssize_t>entry[columns[term]] + place[rows[term]] % BLOCK
            matrix.weights[k] += weights[term]
            term = following[term]
        matrix.starts.push_back(matrix.columns.size())
    return matrix
