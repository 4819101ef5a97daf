"""The gradient of a loss in a perceptron's weights, from its gradient in the outputs."""
from cython.parallel cimport prange
from libc.string cimport memset

from arena_kernels.learning.network cimport LEAST_ROWS, Layer, Matrix, standardise
from arena_kernels.learning.products cimport Finish, onto, padded, product, sum_groups, transpose
from arena_kernels.learning.threads cimport parts_for, start_of


cdef class Backpropagation:
    def __cinit__(self, Perceptron network not None, *others):
        self.network, self.count = network, -1

    def forward(self, const float[:, ::1] features not None, rows=None):
        """As `Perceptron.outputs`, but it keeps what the backward pass needs."""
        count, self.count = features.shape[0] if rows is None else len(rows), -1
        self.parts = parts_for(count, LEAST_ROWS)
        outputs = self.network.run(features, rows, &self.spaces, self.parts, True)
        self.count = count
        return outputs

    cdef int backward(self, const float[:, ::1] gradients) except -1:
        cdef Py_ssize_t first, count = self.count
        cdef Workspace* space
        cdef Tile* tile
        cdef int part, parts = self.parts
        if gradients.shape[0] != count or gradients.shape[1] != self.network.num_outputs:
            raise ValueError("the gradients must have the shape of the last forward pass's outputs")
        self.count = -1
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            space, first = &self.spaces[part], start_of(part, parts, count)
            self.prepare(space)
            tile = space.tiles.data()
            while first < start_of(part + 1, parts, count):
                self.through_tile(space, tile, &gradients[first, 0])
                first, tile = first + tile.count, tile + 1

    cdef void prepare(self, Workspace* space) noexcept nogil:
        """Zero the gradient, and transpose the weights that errors go back through."""
        cdef Py_ssize_t k, last = self.network.layers.size() - 1
        cdef float* out = space.transposes.at_least(self.network.transposed_size)
        memset(space.gradient.at_least(self.network.size), 0, self.network.size * sizeof(float))
        for k in range(1, last + 1):
            turn(self.network.layers[k].weights, self.network.weights, 1, out)
            if self.network.symmetric:
                turn(
                    self.network.shared_head.weights if k == last
                    else self.network.layers[k].context_weights,
                    self.network.weights, 1.0 / self.network.groups, out,
                )

    cdef void through_tile(
        self, Workspace* space, Tile* tile, const float* gradients
    ) noexcept nogil:
        """`errors` are those of a layer's sums for each group, and `shared` of its context's."""
        cdef Py_ssize_t k, width, before, last = self.network.layers.size() - 1
        cdef Py_ssize_t count = tile.count, groups = self.network.groups, rows = count * groups
        cdef Py_ssize_t room = (rows + count) * self.network.widest
        cdef bint symmetric = self.network.symmetric, normalised
        cdef float* errors = space.scratch.data()
        cdef float* earlier = errors + room
        cdef float* spare = earlier + room
        cdef float* total = space.gradient.data()
        cdef const float* inputs = tile.activations.data() + count * self.network.kept
        cdef float* shared
        cdef Layer layer
        cdef Matrix context
        cdef Finish finish
        width = self.network.layers.back().weights.width
        memset(errors, 0, (rows * width + count * self.network.shared_head.bias.width) * 4)
        self.network.exchange(count, errors, <float*>gradients, False)
        for k in reversed(range(last + 1)):
            layer = self.network.layers[k]
            width, context = layer.weights.width, layer.context_weights
            shared = errors + rows * width
            add_rows(errors, rows, layer.bias, total)
            if symmetric and k == last:
                context = self.network.shared_head.weights
                add_rows(shared, count, self.network.shared_head.bias, total)
            elif symmetric:
                sum_groups(count, groups, width, errors, 1, shared, onto(NULL, 0))
            if k == 0:
                break
            before = padded(layer.weights.rows)
            finish = Finish(NULL, before, groups, False, NULL)
            if symmetric:
                inputs -= count * before
                through(space, context, inputs, shared, count, spare, onto(NULL, 0))
                finish.start = spare
            inputs -= rows * before
            normalised = self.network.normalised and k == last
            if not normalised:
                finish.gate = inputs
            through(space, layer.weights, inputs, errors, rows, earlier, finish)
            errors, earlier = earlier, errors
            if normalised:
                inputs -= rows * before
                through_norm(self.network, inputs, errors, rows, spare, total)
        tile.inputs.add_transposed_times(
            layer.weights.rows, width, errors, total + layer.weights.start
        )
        if symmetric:
            tile.shared_inputs.add_transposed_times(
                context.rows, width, shared, total + context.start
            )


cdef inline void turn(Matrix matrix, const float* weights, float factor, float* out) noexcept nogil:
    transpose(
        matrix.rows, matrix.columns, weights + matrix.start, matrix.width, factor,
        out + matrix.transposed, padded(matrix.rows),
    )


cdef inline void add_rows(
    const float* errors, Py_ssize_t rows, Matrix bias, float* total
) noexcept nogil:
    sum_groups(1, rows, bias.width, errors, 1, total + bias.start, onto(total + bias.start, 0))


cdef inline void through(
    Workspace* space, Matrix matrix, const float* inputs, const float* errors, Py_ssize_t rows,
    float* out, Finish finish,
) noexcept nogil:
    """Add to the matrix's gradient, and write its inputs' errors."""
    cdef Py_ssize_t before = padded(matrix.rows), width = matrix.width
    cdef float* total = space.gradient.data() + matrix.start
    cdef const float* turned = space.transposes.data() + matrix.transposed
    product(matrix.rows, rows, width, inputs, 1, before, errors, total, onto(total, width))
    product(rows, matrix.columns, before, errors, width, 1, turned, out, finish)


cdef void through_norm(
    Perceptron network, const float* inputs, float* errors, Py_ssize_t rows, float* standard,
    float* total,
) noexcept nogil:
    """Pass the errors back through the layer norm and the ReLU before it, in place."""
    cdef Py_ssize_t k, count = network.gain.columns
    cdef float factor, mean, slope
    for _ in range(rows):
        factor, mean, slope = standardise(count, inputs, standard), 0, 0
        for k in range(count):
            total[network.gain.start + k] += errors[k] * standard[k]
            total[network.shift.start + k] += errors[k]
            errors[k] *= network.weights[network.gain.start + k]
            mean += errors[k] / count
            slope += errors[k] * standard[k] / count
        for k in range(count):
            errors[k] = factor * (errors[k] - mean - slope * standard[k]) if inputs[k] > 0 else 0
        inputs, errors = inputs + network.gain.width, errors + network.gain.width
