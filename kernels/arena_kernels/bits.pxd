# Counting and finding bits.
cdef extern from *:
    """
    #ifndef ARENA_BITS
    #define ARENA_BITS
    // Without -march, the compiler's own count is a call into its library.
    static inline int count_bits(unsigned long long x) {
        x -= x >> 1 & 0x5555555555555555;
        x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
        return (int)(((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
    }
    #ifdef _MSC_VER
    #include <intrin.h>
    static inline int lowest_bit(unsigned long long x) {
        unsigned long k; _BitScanForward64(&k, x); return k;
    }
    static inline int highest_bit(unsigned long long x) {
        unsigned long k; return _BitScanReverse64(&k, x) ? (int)k : -1;
    }
    #else
    static inline int lowest_bit(unsigned long long x) { return __builtin_ctzll(x); }
    static inline int highest_bit(unsigned long long x) { return x ? 63 - __builtin_clzll(x) : -1; }
    #endif
    #endif
    """
    int count_bits(unsigned long long bits) noexcept nogil
    int lowest_bit(unsigned long long bits) noexcept nogil  # of a number that is not 0
    int highest_bit(unsigned long long bits) noexcept nogil  # -1 for 0
