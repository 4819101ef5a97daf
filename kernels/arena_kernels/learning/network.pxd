from libc.math cimport sqrt
from libcpp.vector cimport vector

from arena_kernels.learning.products cimport Floats, SparseRows

cdef enum:
    LEAST_ROWS = 12  # for a thread


# A matrix [rows, columns] in a flat array. A row takes up `width` numbers, with its padding.
# In a flat array of the transposes, it starts at `transposed`.
cdef struct Matrix:
    Py_ssize_t start, rows, columns, width, transposed


# It gives inputs · weights + bias, and in a symmetric network also + context · context_weights.
cdef struct Layer:
    Matrix weights, bias, context_weights


# A tile is as many samples as fit in the cache. This is what their backward pass needs.
cdef cppclass Tile:
    Py_ssize_t count
    SparseRows inputs, shared_inputs
    Floats activations


# What a thread works with.
cdef cppclass Workspace:
    vector[Tile] tiles
    Floats scratch, transposes, gradient


cdef class Perceptron:
    cdef readonly Py_ssize_t num_features, num_outputs, size
    cdef readonly object values, scales
    cdef readonly dict matrices
    cdef float* weights
    cdef const float* divisors  # the scales, or null
    cdef vector[Layer] layers  # the last one is the head
    cdef Layer shared_head
    cdef Matrix gain, shift  # of the layer norm, if it has one
    cdef Py_ssize_t views, groups, block, shared, tile, widest, transposed_size
    cdef Py_ssize_t kept  # activations for each sample
    cdef vector[int] places  # the outputs of each group's head, and then of the shared one
    cdef bint symmetric, normalised

    cdef Matrix add_matrix(self, str name, Py_ssize_t rows, Py_ssize_t columns) except *
    cdef const Py_ssize_t[::1] checked_rows(self, const float[:, ::1] features, rows)
    cdef void read(
        self, Tile* tile, const float* features, const Py_ssize_t* rows, Py_ssize_t left
    ) noexcept nogil
    cdef void forward(self, Tile* tile, float* scratch, float* outputs) noexcept nogil
    cdef object run(
        self, const float[:, ::1] features, rows, vector[Workspace]* spaces, int parts, bint keep
    )
    cdef void exchange(
        self, Py_ssize_t count, float* heads, float* outputs, bint outwards
    ) noexcept nogil


cdef inline float standardise(Py_ssize_t count, const float* row, float* out) noexcept nogil:
    """Shift and scale the row to a mean of 0 and a variance of 1. Returns the factor."""
    cdef float mean = 0, variance = 0, factor
    cdef Py_ssize_t k
    for k in range(count):
        mean += row[k] / count
    for k in range(count):
        variance += (row[k] - mean) * (row[k] - mean) / count
    factor = 1 / sqrt(variance + 1e-5)
    for k in range(count):
        out[k] = (row[k] - mean) * factor
    return factor
