"""Steps of Adam, in which each matrix may have a basis on either side, as in SOAP."""
from cython.parallel cimport prange
from libc.string cimport memcpy
from libcpp.vector cimport vector

from arena_kernels.arrays cimport address_of
from arena_kernels.learning.backward cimport Backpropagation
from arena_kernels.learning.network cimport Perceptron
from arena_kernels.learning.products cimport (
    AdamStep, adam_changes, dot, onto, padded, product, sum_groups, transpose,
)
from arena_kernels.learning.threads cimport parts_for, start_of

from arena_kernels.learning.network import aligned_zeros

cdef enum:
    LEAST_WEIGHTS = 2048  # for a thread


# The gradient's products with itself on one side, and their eigenvectors. Null if it has none.
cdef struct Side:
    float* products
    float* basis
    float* inverse

cdef struct Moments:
    Py_ssize_t start, rows, columns, width
    Side left, right
    float* turned  # room for the gradient's transpose


cdef inline float* address(array) except? NULL:
    return <float*>address_of(array, True)


cdef class Descent(Backpropagation):
    """`means`, `squares` and `gradient` are laid out as the network's values are.

    `sides` has, by a matrix's name and 0 for its left or 1, the three square matrices of a `Side`.
    A side longer than `widest` has none. Each thread takes some rows of every matrix.
    """

    cdef readonly object means, squares, gradient
    cdef readonly dict sides
    cdef list buffers
    cdef vector[Moments] moments
    cdef vector[double] sums
    cdef float* flat[5]  # the means, the squares, the gradient, and two to work in

    def __cinit__(self, Perceptron network, Py_ssize_t widest):
        cdef Moments each
        cdef int k
        self.buffers, self.sides = [aligned_zeros(network.size) for _ in range(5)], {}
        self.means, self.squares, self.gradient = self.buffers[:3]
        for k in range(5):
            self.flat[k] = address(self.buffers[k])
        for name, (each.start, each.rows, each.columns, each.width) in network.matrices.items():
            each.left = self.new_side((name, 0), each.rows, widest)
            each.right = self.new_side((name, 1), each.columns, widest)
            size = each.columns * padded(each.rows) if each.left.basis else 0
            self.buffers.append(aligned_zeros(size))
            each.turned = address(self.buffers[len(self.buffers) - 1])
            self.moments.push_back(each)

    cdef Side new_side(self, key, Py_ssize_t size, Py_ssize_t widest) except *:
        if not 1 < size <= widest:
            return Side(NULL, NULL, NULL)
        arrays = aligned_zeros(3 * size * padded(size)).reshape(3, size, padded(size))
        self.sides[key] = arrays[:, :, :size]
        return Side(address(arrays[0]), address(arrays[1]), address(arrays[2]))

    def differentiate(self, const float[:, ::1] gradients not None):
        """Work out `gradient`. Returns the sum of its squares, and the sum of `squares`."""
        cdef int part, parts = parts_for(self.network.size, LEAST_WEIGHTS)
        cdef Py_ssize_t k
        self.backward(gradients)
        self.sums.assign(2 * parts, 0)
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            for k in range(<Py_ssize_t>self.moments.size()):
                self.add_parts(self.moments[k], part, parts)
        sums = self.sums
        return sum(sums[::2]), sum(sums[1::2])

    cdef void add_parts(self, Moments matrix, int part, int parts) noexcept nogil:
        cdef Py_ssize_t k, first = start_of(part, parts, matrix.rows)
        cdef Py_ssize_t count = (start_of(part + 1, parts, matrix.rows) - first) * matrix.width
        cdef Py_ssize_t start = matrix.start + first * matrix.width
        cdef float* total = self.flat[2] + start
        cdef float* squares = self.flat[1] + start
        cdef float sums[16]
        for k in range(self.parts):
            sum_groups(
                1, 1, count, self.spaces[k].gradient.data() + start, 1, total,
                onto(total if k else NULL, 0),
            )
        self.sums[2 * part] += dot(count, total, total)
        sum_groups(1, count // 16, 16, squares, 1, sums, onto(NULL, 0))
        for k in range(16):
            self.sums[2 * part + 1] += sums[k]

    def gather(self, float kept):
        """Multiply the sides' products by `kept`, and add those of `gradient`."""
        cdef int part, parts = parts_for(self.network.size, LEAST_WEIGHTS)
        cdef Py_ssize_t k
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            for k in range(<Py_ssize_t>self.moments.size()):
                gather_side(self.moments[k], self.flat[2], kept, (part + k) % parts, parts)

    def update(self, float mean_rate, float square_rate, float floor, float epsilon, float rate):
        """A weight moves by `rate` · mean / (√(square + floor) + epsilon), in the bases."""
        cdef AdamStep step = AdamStep(mean_rate, square_rate, floor, epsilon, rate)
        cdef int part, parts = parts_for(self.network.size, LEAST_WEIGHTS)
        cdef Py_ssize_t k
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            for k in range(<Py_ssize_t>self.moments.size()):
                self.find_changes(self.moments[k], step, part, parts)
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            for k in range(<Py_ssize_t>self.moments.size()):
                self.apply_changes(self.moments[k], part, parts)

    cdef void find_changes(self, Moments m, AdamStep step, int part, int parts) noexcept nogil:
        """Leave the changes in the first working array, still in the left basis."""
        cdef Py_ssize_t first = start_of(part, parts, m.rows), width = m.width
        cdef Py_ssize_t rows = start_of(part + 1, parts, m.rows) - first
        cdef Py_ssize_t start = m.start + first * width, step_of_left = padded(m.rows)
        cdef float* changes = self.flat[3] + start
        cdef float* entries = self.flat[4] + start if m.right.basis else changes
        if m.left.basis:
            product(
                rows, m.rows, width, m.left.inverse + first * step_of_left, step_of_left, 1,
                self.flat[2] + m.start, changes, onto(NULL, 0),
            )
        else:
            memcpy(changes, self.flat[2] + start, rows * width * sizeof(float))
        if m.right.basis:
            product(
                rows, m.columns, width, changes, width, 1, m.right.basis, entries, onto(NULL, 0)
            )
        adam_changes(rows * width, entries, self.flat[0] + start, self.flat[1] + start, step)
        if m.right.basis:
            product(
                rows, m.columns, width, entries, width, 1, m.right.inverse, changes, onto(NULL, 0)
            )

    cdef void apply_changes(self, Moments m, int part, int parts) noexcept nogil:
        cdef Py_ssize_t first = start_of(part, parts, m.rows), width = m.width
        cdef Py_ssize_t rows = start_of(part + 1, parts, m.rows) - first, step = padded(m.rows)
        cdef float* weights = self.network.weights + m.start + first * width
        cdef float* changes = self.flat[3] + m.start
        if m.left.basis:
            product(
                rows, m.rows, width, m.left.basis + first * step, step, 1, changes, weights,
                onto(weights, width),
            )
        else:
            sum_groups(1, 1, rows * width, changes + first * width, 1, weights, onto(weights, 0))


cdef void gather_side(Moments m, float* gradient, float kept, int part, int parts) noexcept nogil:
    """Part 0 takes the left side, and part 1 the right, if there is one."""
    cdef Py_ssize_t step = padded(m.rows)
    gradient += m.start
    if m.left.basis and part == 0:
        transpose(m.rows, m.columns, gradient, m.width, 1, m.turned, step)
        add_products(m.rows, m.columns, m.turned, kept, m.left.products)
    if m.right.basis and part == 1 % parts:
        add_products(m.columns, m.rows, gradient, kept, m.right.products)


cdef void add_products(
    Py_ssize_t size, Py_ssize_t depth, const float* a, float kept, float* out
) noexcept nogil:
    """out = kept · out + transpose(a) · a, for a[depth, size]."""
    cdef Py_ssize_t width = padded(size)
    sum_groups(1, 1, size * width, out, kept, out, onto(NULL, 0))
    product(size, depth, width, a, 1, width, a, out, onto(out, width))
