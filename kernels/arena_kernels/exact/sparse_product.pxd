# A sparse matrix, for products with a vector, stored in blocks of four rows.
from libcpp.vector cimport vector

cdef enum:
    BLOCK = 4

cdef class SparseMatrix:
    cdef vector[int] rows  # [block, BLOCK]; the last block is padded with the row `spare`
    cdef vector[int] starts  # a block's entries are starts[p]..starts[p + 1]
    cdef vector[int] columns  # [entry]
    cdef vector[double] weights  # [entry, BLOCK]


# out = matrix @ factors. It writes only the rows that have entries, and `spare`.
cdef void multiply(SparseMatrix matrix, const double* factors, double* out) noexcept nogil
# Duplicate entries are summed. Rows and `spare` must be below `height`, and columns below `width`.
cdef SparseMatrix sparse_matrix(
    const int[:] rows, const int[:] columns, const double[:] weights, int height, int width,
    int spare,
)
