# Sums over the legal actions alone. A row's mask is first turned into a list.
from libc.math cimport expf, logf
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from arena_kernels.bits cimport lowest_bit


cdef inline int list_legal(const unsigned char* mask, Py_ssize_t size, int* out) noexcept nogil:
    """Returns how many there are. Each 64 entries become one word's bits, eight at a time."""
    cdef Py_ssize_t first, k, end
    cdef uint64_t word, bits
    cdef int count = 0
    for first in range(0, size, 64):
        bits, end = 0, min(size - first, 64)
        for k in range(0, end - 7, 8):
            memcpy(&word, mask + first + k, 8)
            bits |= (word & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56 << k
        for k in range(end & ~7, end):
            bits |= <uint64_t>(mask[first + k] & 1) << k
        while bits:
            out[count], bits = first + lowest_bit(bits), bits & bits - 1
            count += 1
    return count


cdef inline float highest(const float* outputs, const int* legal, int count) noexcept nogil:
    cdef float most = outputs[legal[0]] if count else 0
    cdef int k
    for k in range(1, count):
        most = max(most, outputs[legal[k]])
    return most


cdef inline float softmax(
    const float* outputs, const int* legal, int count, float* chances
) noexcept nogil:
    """Write the probabilities by action. An output less the result is its log probability."""
    cdef float total = 0, most = highest(outputs, legal, count), share
    cdef int k
    for k in range(count):
        chances[legal[k]] = expf(outputs[legal[k]] - most)
        total += chances[legal[k]]
    share = 1 / total
    for k in range(count):
        chances[legal[k]] *= share
    return most + logf(total)
