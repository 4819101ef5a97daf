from libcpp.vector cimport vector

from arena_kernels.learning.network cimport Perceptron, Tile, Workspace


cdef class Backpropagation:
    cdef Perceptron network
    cdef vector[Workspace] spaces
    cdef Py_ssize_t count  # the rows of the last forward pass, or -1 once it is used
    cdef int parts  # the workspaces that hold it

    # Leave each part's share of the gradient in its workspace.
    cdef int backward(self, const float[:, ::1] gradients) except -1
    cdef void prepare(self, Workspace* space) noexcept nogil
    cdef void through_tile(
        self, Workspace* space, Tile* tile, const float* gradients
    ) noexcept nogil
