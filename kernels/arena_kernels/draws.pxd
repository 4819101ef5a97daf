# Random draws by SplitMix64. A draw is addressed by (stream, index), so it does not depend on
# which other draws were made, or in what order.
from libc.stdint cimport uint64_t


cdef inline uint64_t derive(uint64_t stream, uint64_t index) noexcept nogil:
    cdef uint64_t z = stream + (index + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline double uniform_at(uint64_t stream, uint64_t index) noexcept nogil:
    return <long long>(derive(stream, index) >> 11) * (1.0 / 9007199254740992.0)


cdef inline double next_uniform(uint64_t* stream) noexcept nogil:
    """The first draw of a stream, which then starts at its second."""
    cdef double draw = uniform_at(stream[0], 0)
    stream[0] += 0x9E3779B97F4A7C15ULL
    return draw


cdef inline Py_ssize_t pick(const double* chances, Py_ssize_t count, double draw) noexcept nogil:
    """Invert a distribution at `draw`. Rounding never selects an entry of zero."""
    cdef Py_ssize_t k, chosen = 0
    cdef double total = 0
    for k in range(count - 1):
        total += chances[k]
        chosen += total <= draw
    while chosen > 0 and chances[chosen] == 0:
        chosen -= 1
    return chosen
