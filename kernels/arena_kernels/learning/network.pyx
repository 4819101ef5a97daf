"""The forward pass of a perceptron, which may share its weights among groups.

In a symmetric network, every group of features goes through the same layers, which also see a
*context*: first the features that belong to no group, and then the mean over the groups of the
layer before. A plain perceptron has one group, and no context.
"""
import numpy as np

from cython.parallel cimport prange
from libc.string cimport memcpy

from arena_kernels.arrays cimport address_of
from arena_kernels.learning.products cimport Finish, onto, padded, prefetch, product, sum_groups
from arena_kernels.learning.threads cimport parts_for, start_of

cdef extern from *:
    """
    template <class T> T* own_by_thread() { static thread_local T kept; return &kept; }
    """
    T* own_by_thread[T]()

cdef enum:
    AHEAD = 4  # samples whose features are fetched in advance


def aligned_zeros(Py_ssize_t size):
    """Floats that start on a cache line."""
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4:][:size]


cdef class Perceptron:
    """`values` has all the weights, and `matrices` each one's start, rows, columns and width.

    The features are `views` seats' side by side. With `symmetry`, each seat's have a block of
    numbers for every group, and then the shared ones. Without it, they are divided by `scales`.
    """

    def __cinit__(
        self, Py_ssize_t features, Py_ssize_t outputs, list hidden not None, Py_ssize_t views,
        symmetry, bint layer_norm, bint scaled,
    ):
        cdef Layer layer
        cdef Py_ssize_t k
        self.symmetric = symmetry is not None
        self.block, own = symmetry if self.symmetric else (features, [range(outputs)])
        self.views, self.groups, self.matrices = views, len(own), {}
        self.num_features, self.num_outputs = views * features, outputs
        self.shared = features - self.groups * self.block
        grouped = [place for places in own for place in places]
        self.places = grouped + sorted(set(range(outputs)) - set(grouped))
        if (
            min(self.block, self.shared, views - 1, self.groups - 1, min(hidden) - 1) < 0
            or sorted(self.places) != list(range(outputs)) or len(set(map(len, own))) > 1
        ):
            raise ValueError("the groups do not fit the features and the actions")
        for k, (rows, columns) in enumerate(zip([views * self.block, *hidden], hidden)):
            layer.weights = self.add_matrix(f"layers.{k}.weight", rows, columns)
            layer.bias = self.add_matrix(f"layers.{k}.bias", 1, columns)
            self.layers.push_back(layer)
        for k in range(len(hidden) * self.symmetric):
            self.layers[k].context_weights = self.add_matrix(
                f"contexts.{k}.weight", hidden[k - 1] if k else views * self.shared, hidden[k]
            )
        last, self.normalised = hidden[len(hidden) - 1], layer_norm and not self.symmetric
        if self.normalised:
            self.gain = self.add_matrix("norm.weight", 1, last)
            self.shift = self.add_matrix("norm.bias", 1, last)
        layer.weights = self.add_matrix("head.weight", last, len(own[0]))
        layer.bias = self.add_matrix("head.bias", 1, len(own[0]))
        self.layers.push_back(layer)
        if self.symmetric:
            columns = outputs - len(grouped)
            self.shared_head.weights = self.add_matrix("shared_head.weight", last, columns)
            self.shared_head.bias = self.add_matrix("shared_head.bias", 1, columns)
        self.tile = max(96 // self.groups, 48)
        self.kept = sum([padded(each) for each in hidden]) * (self.groups + self.symmetric)
        self.kept += self.normalised * padded(last)
        self.values = aligned_zeros(self.size)
        self.weights = <float*>address_of(self.values, True)
        if scaled and not self.symmetric:
            self.scales = np.ones(self.num_features, np.float32)
            self.divisors = <float*>address_of(self.scales, False)

    cdef Matrix add_matrix(self, str name, Py_ssize_t rows, Py_ssize_t columns) except *:
        cdef Matrix matrix = Matrix(self.size, rows, columns, padded(columns), self.transposed_size)
        self.matrices[name] = matrix.start, rows, columns, matrix.width
        self.size += rows * matrix.width
        self.transposed_size += columns * padded(rows)
        self.widest = max(self.widest, matrix.width)
        return matrix

    cdef const Py_ssize_t[::1] checked_rows(self, const float[:, ::1] features, rows):
        cdef const Py_ssize_t[::1] chosen = np.arange(features.shape[0]) if rows is None else rows
        cdef Py_ssize_t k
        if features.shape[1] != self.num_features:
            raise ValueError(f"expected {self.num_features} features, not {features.shape[1]}")
        for k in range(chosen.shape[0]):
            if not 0 <= chosen[k] < features.shape[0]:
                raise IndexError(f"there is no row {chosen[k]} of features")
        return chosen

    cdef void read(
        self, Tile* tile, const float* features, const Py_ssize_t* rows, Py_ssize_t left
    ) noexcept nogil:
        """Fill the tile from the first of the `left` rows."""
        cdef Py_ssize_t k, group, view, width = self.num_features, each = width // self.views
        cdef const float* row
        tile.count = min(left, self.tile)
        tile.inputs.clear()
        tile.shared_inputs.clear()
        for k in range(tile.count):
            if k + AHEAD < left:
                prefetch(features + rows[k + AHEAD] * width, min(width * 4, 4096))
            row = features + rows[k] * width
            for group in range(self.groups):
                for view in range(self.views):
                    tile.inputs.append(
                        row + view * each + group * self.block, self.block, view * self.block
                    )
                tile.inputs.end_row()
            if self.symmetric:
                for view in range(self.views):
                    tile.shared_inputs.append(
                        row + (view + 1) * each - self.shared, self.shared, view * self.shared
                    )
                tile.shared_inputs.end_row()
        if self.divisors:
            tile.inputs.divide(self.divisors)

    cdef void forward(self, Tile* tile, float* scratch, float* outputs) noexcept nogil:
        """The activations are each layer's [count × groups, width], and then their means."""
        cdef Py_ssize_t k, count = tile.count, rows = count * self.groups, width = 0, before
        cdef float* out = tile.activations.at_least(self.tile * self.kept)
        cdef float* hidden = NULL
        cdef float* context = NULL
        cdef Layer layer
        cdef Finish finish
        for k in range(<Py_ssize_t>self.layers.size() - 1):
            layer, before = self.layers[k], width
            width, finish = layer.weights.width, onto(self.weights + layer.bias.start, 0)
            if self.symmetric:
                multiply(
                    &tile.shared_inputs, context, count, before, self.weights,
                    layer.context_weights, scratch, finish,
                )
                finish = Finish(scratch, width, self.groups, False, NULL)
            finish.relu = True
            multiply(&tile.inputs, hidden, rows, before, self.weights, layer.weights, out, finish)
            hidden, out = out, out + rows * width
            if self.symmetric:
                sum_groups(count, self.groups, width, hidden, 1.0 / self.groups, out, onto(NULL, 0))
                context, out = out, out + count * width
        if self.normalised:
            for k in range(rows):
                normalise(self, hidden + k * width, out + k * width)
            hidden = out
        layer = self.layers.back()
        finish = onto(self.weights + layer.bias.start, 0)
        multiply(NULL, hidden, rows, width, self.weights, layer.weights, scratch, finish)
        if self.symmetric:
            finish = onto(self.weights + self.shared_head.bias.start, 0)
            out = scratch + rows * layer.weights.width
            multiply(
                NULL, context, count, width, self.weights, self.shared_head.weights, out, finish
            )
        self.exchange(count, scratch, outputs, True)

    cdef object run(
        self, const float[:, ::1] features, rows, vector[Workspace]* spaces, int parts, bint keep
    ):
        """With `keep`, each thread's workspace is left with all its tiles."""
        cdef const Py_ssize_t[::1] chosen = self.checked_rows(features, rows)
        cdef Py_ssize_t first, end, count = chosen.shape[0]
        cdef Workspace* space
        cdef Tile* tile
        cdef int part
        outputs = np.empty((count, self.num_outputs), np.float32)
        cdef float[:, ::1] out = outputs
        spaces.resize(max(<Py_ssize_t>spaces.size(), parts))
        for part in range(parts):
            space = &spaces[0][part]
            space.scratch.at_least(3 * self.tile * (self.groups + 1) * self.widest)
            end = 1 + keep * (count // parts // self.tile)
            space.tiles.resize(max(<Py_ssize_t>space.tiles.size(), end))
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            space, first = &spaces[0][part], start_of(part, parts, count)
            end, tile = start_of(part + 1, parts, count), spaces[0][part].tiles.data()
            while first < end:
                self.read(tile, &features[0, 0], &chosen[first], end - first)
                self.forward(tile, space.scratch.data(), &out[first, 0])
                first, tile = first + self.tile, tile + keep
        return outputs

    def outputs(self, const float[:, ::1] features not None, rows=None):
        """[B, F] -> [B, outputs], or those of `features[rows]`. A row's bits are its own alone."""
        cdef int parts = parts_for(features.shape[0] if rows is None else len(rows), LEAST_ROWS)
        return self.run(features, rows, own_by_thread[vector[Workspace]](), parts, False)

    cdef void exchange(
        self, Py_ssize_t count, float* heads, float* outputs, bint outwards
    ) noexcept nogil:
        """Copy between the heads' padded matrices, which follow each other, and the outputs."""
        cdef Matrix own = self.layers.back().weights, shared = self.shared_head.weights
        cdef float* others = heads + count * self.groups * own.width
        cdef const int* places
        cdef Py_ssize_t k, size = self.num_outputs * sizeof(float)
        for k in range(count):
            if not self.symmetric:
                others = heads + k * own.width
                memcpy(outputs if outwards else others, others if outwards else outputs, size)
                outputs += self.num_outputs
                continue
            places = self.places.data()
            for _ in range(self.groups):
                copy_row(heads, outputs, places, own.columns, outwards)
                heads, places = heads + own.width, places + own.columns
            copy_row(others + k * shared.width, outputs, places, shared.columns, outwards)
            outputs += self.num_outputs


cdef inline void copy_row(
    float* row, float* outputs, const int* places, Py_ssize_t count, bint outwards
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        if outwards:
            outputs[places[k]] = row[k]
        else:
            row[k] = outputs[places[k]]


cdef inline void multiply(
    SparseRows* first, const float* inputs, Py_ssize_t rows, Py_ssize_t step, const float* weights,
    Matrix matrix, float* out, Finish finish,
) noexcept nogil:
    """Multiply the inputs by a matrix. The first layer has none, and takes the sparse rows."""
    weights += matrix.start
    if inputs:
        product(rows, matrix.rows, matrix.width, inputs, step, 1, weights, out, finish)
    else:
        first.times(matrix.rows, matrix.width, weights, out, finish)


cdef void normalise(Perceptron network, const float* row, float* out) noexcept nogil:
    cdef const float* gain = network.weights + network.gain.start
    cdef const float* shift = network.weights + network.shift.start
    cdef Py_ssize_t k
    standardise(network.gain.columns, row, out)
    for k in range(network.gain.columns):
        out[k] = out[k] * gain[k] + shift[k]
