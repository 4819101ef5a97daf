// Run a piece of arithmetic with the widest vectors that this processor has.
#pragma once
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <vector>

#if defined(__GNUC__) && defined(__x86_64__)
#define ARENA_X86
#include <immintrin.h>
#endif

namespace arena {

using Size = std::ptrdiff_t;
template <int N> using Constant = std::integral_constant<int, N>;

// The rows of every matrix are padded with zeros to a multiple of this many floats.
constexpr Size PADDING = 16;
inline Size padded(Size count) { return (count + PADDING - 1) / PADDING * PADDING; }

// A buffer that starts on a cache line, and only grows.
class Floats {
    struct alignas(64) Line { float values[PADDING]; };
    std::vector<Line> lines;

public:
    float* data() { return reinterpret_cast<float*>(lines.data()); }
    float* at_least(Size count) {
        if (Size(lines.size()) * PADDING < count) lines.resize(padded(count) / PADDING);
        return data();
    }
};

#ifdef __GNUC__
template <int L> struct Lanes {
    typedef float Vector __attribute__((vector_size(4 * L), aligned(4), may_alias));
};
inline void prefetch(const void* start, Size bytes) {
    for (Size k = 0; k < bytes + 63; k += 64) __builtin_prefetch((const char*)start + k, 0, 2);
}
// Zero the lanes of `values` in which `gate` is 0 or less. A NaN stays, so that it is noticed.
#define ARENA_GATE(values, gate) values = gate <= 0 ? 0 : values
#else
template <int L> struct Lanes {
    struct Vector {
        float lane[L];
        void operator+=(const Vector& other) { for (int k = 0; k < L; k++) lane[k] += other.lane[k]; }
        friend Vector operator*(float factor, Vector v) { for (float& x : v.lane) x *= factor; return v; }
    };
};
inline void prefetch(const void*, Size) {}
#define ARENA_GATE(values, gate) \
    for (int lane = 0; lane < L; lane++) if ((gate).lane[lane] <= 0) (values).lane[lane] = 0
#endif

// Call `work(Constant<L>())`, compiled for vectors of L floats.
#ifdef ARENA_X86
template <class Work> __attribute__((target("avx512f"), flatten)) void with_avx512(Work& work) {
    work(Constant<16>());
}
template <class Work> __attribute__((target("avx2,fma"), flatten)) void with_avx2(Work& work) {
    work(Constant<8>());
}

// ARENA_MAX_LANES, as 4 or 8, lets the tests run what other processors would.
inline int widest_lanes() {
    static const int lanes = [] {
        const char* limit = std::getenv("ARENA_MAX_LANES");
        const int most = limit ? std::atoi(limit) : 16;
        if (most >= 16 && __builtin_cpu_supports("avx512f")) return 16;
        return most >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 8 : 4;
    }();
    return lanes;
}

// Subnormal numbers count as zero meanwhile. Fading moments reach them, and they are very slow.
template <class Work> void vectorised(Work work) {
    const int lanes = widest_lanes();
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    if (lanes == 16) with_avx512(work);
    else if (lanes == 8) with_avx2(work);
    else work(Constant<4>());
    _mm_setcsr(mode);
}
#else
template <class Work> void vectorised(Work work) { work(Constant<4>()); }
#endif

}  // namespace arena
