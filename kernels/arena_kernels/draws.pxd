# Random draws by SplitMix64 (Steele, Lea and Flood 2014). A draw is addressed by (stream, index),
# so it does not depend on which other draws were made, or in what order.
from libc.stdint cimport uint64_t


cdef inline uint64_t derive(uint64_t stream, uint64_t index) noexcept nogil:
    cdef uint64_t z = stream + (index + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline double next_uniform(uint64_t* stream) noexcept nogil:
    """Draw uniformly from [0, 1), and advance the stream."""
    cdef double draw = <long long>(derive(stream[0], 0) >> 11) * (1.0 / 9007199254740992.0)
    stream[0] += 0x9E3779B97F4A7C15ULL
    return draw


cdef inline Py_ssize_t pick(const double* chances, Py_ssize_t count, double draw) noexcept nogil:
    """Sample by inverting the CDF at `draw`. Rounding never selects an entry of probability 0."""
    cdef Py_ssize_t k, chosen = 0
    cdef double total = 0
    if count <= 3:  # unrolled, because the loop's exit branch would often be mispredicted
        chosen = (count > 1) & (chances[0] <= draw)
        chosen += (count > 2) & (chances[0] + chances[count > 1] <= draw)
    else:
        for k in range(count - 1):
            total += chances[k]
            chosen += total <= draw
    while chances[chosen] == 0 and chosen > 0:
        chosen -= 1
    return chosen


cdef inline Py_ssize_t next_below(uint64_t* stream, Py_ssize_t limit) noexcept nogil:
    return <Py_ssize_t>(limit * next_uniform(stream))


cdef inline uint64_t digest(const void* state, Py_ssize_t size) noexcept nogil:
    """Hash `size` bytes, as whole 64-bit words."""
    cdef uint64_t total = 0
    cdef Py_ssize_t k
    for k in range(size // 8):
        total = derive(total, (<const uint64_t*>state)[k])
    return total


cdef inline int unused_card(uint64_t* stream, int cards, uint64_t* taken) noexcept nogil:
    """Draw one of up to 64 cards whose bit in `taken` is clear, and set its bit."""
    cdef int card = next_below(stream, cards)
    while taken[0] >> card & 1:
        card = next_below(stream, cards)
    taken[0] |= <uint64_t>1 << card
    return card
