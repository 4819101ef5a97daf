# A sparse matrix, for products with a vector, stored four rows at a time.
from libcpp.vector cimport vector

cdef enum:
    PANEL = 4

cdef class Panels:
    cdef vector[int] rows  # [panel, PANEL]; the last panel is filled up with `spare`
    cdef vector[int] starts  # a panel's entries are starts[p]..starts[p + 1]
    cdef vector[int] columns  # [entry]
    cdef vector[double] weights  # [entry, PANEL]


# Write the rows that have entries, and `spare`, and leave the others as they are.
cdef void multiply(Panels matrix, const double* factors, double* out) noexcept nogil
# Entries at one place add up. Every row and `spare` are below `height`, and columns below `width`.
cdef Panels panels_of(
    const int[:] rows, const int[:] columns, const double[:] weights, int height, int width,
    int spare,
)
