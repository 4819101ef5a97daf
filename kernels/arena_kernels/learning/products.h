// The arithmetic of a network's layers. The matrices are small, so a general library would spend
// as long on packing them, and on separate passes for the bias and the ReLU, as on multiplying.
#pragma once
#include <algorithm>
#include <cmath>

#include "vectors.h"

namespace arena {

// What happens to a product as it is stored: out[i] = gated(relu(start[i / share] + product[i])).
struct Finish {
    const float* start;  // null for zeros
    Size start_step;     // between its rows; 0 for a bias
    int share;
    bool relu;
    const float* gate;  // if not null, an entry is kept only where this is positive

    const float* start_of(Size row) const {
        return start + (share == 1 ? row : unsigned(row) / share) * start_step;
    }
};

// R rows by V vectors of a matrix with `width` columns, held in registers.
template <int L, int R, int V> struct Block {
    using Vector = typename Lanes<L>::Vector;
    Vector sums[R][V];

    void begin(const Finish& finish, Size row, Size column) {
        for (int r = 0; r < R; r++) {
            const float* start = finish.start ? finish.start_of(row + r) + column : nullptr;
            for (int v = 0; v < V; v++) sums[r][v] = start ? ((const Vector*)start)[v] : Vector{};
        }
    }
    void add(const float* factors, Size step, const float* terms) {
        for (int r = 0; r < R; r++)
            for (int v = 0; v < V; v++) sums[r][v] += factors[r * step] * ((const Vector*)terms)[v];
    }
    void store(const Finish finish, float* out, Size place, Size width) {
        for (int r = 0; r < R; r++, place += width)
            for (int v = 0; v < V; v++) {
                Vector sum = sums[r][v];
                if (finish.relu) ARENA_GATE(sum, sums[r][v]);
                if (finish.gate) ARENA_GATE(sum, ((const Vector*)(finish.gate + place))[v]);
                ((Vector*)(out + place))[v] = sum;
            }
    }
};

// Call `work(Constant<V>(), column)` for panels of V vectors that cover the width.
template <int L, int V, class Work> void by_panels(Size width, Work work, Size column = 0) {
    for (; column + L * V <= width; column += L * V) work(Constant<V>(), column);
    if constexpr (V > 1) by_panels<L, V / 2>(width, work, column);
}

// out[rows, width] = finish(a[rows, depth] · b[depth, width]), where a[i, k] is at
// i · row_step + k · depth_step, so that it may be a transpose.
inline void product(
    Size rows, Size depth, Size width, const float* a, Size row_step, Size depth_step,
    const float* b, float* out, Finish finish
) {
    // A panel of a wide matrix falls into few of the cache's sets, so it is copied first.
    static thread_local Floats buffer;
    float* copy = width > 256 && rows > 6 ? buffer.at_least(depth * 64) : nullptr;
    vectorised([=](auto lanes) {
        constexpr int L = decltype(lanes)::value;
        by_panels<L, L == 16 ? 4 : 2>(width, [=](auto vectors, Size column) {
            constexpr int V = decltype(vectors)::value;
            for (Size k = 0; copy && k < depth; k++)
                std::memcpy(copy + k * L * V, b + k * width + column, L * V * sizeof(float));
            const Size step = copy ? L * V : width;
            by_panels<1, 6>(rows, [=](auto height, Size row) {
                Block<L, decltype(height)::value, V> block;
                block.begin(finish, row, column);
                const float *factors = a + row * row_step, *terms = copy ? copy : b + column;
                for (Size k = 0; k < depth; k++, factors += depth_step, terms += step)
                    block.add(factors, row_step, terms);
                block.store(finish, out, row * width + column, width);
            });
        });
    });
}

// A first layer's inputs. Most features are zero, so only the others are kept.
class SparseRows {
    std::vector<int> columns, ends{0};
    std::vector<float> values;
    Floats expanded;
    Size size = 0;

#ifdef ARENA_X86
    __attribute__((target("avx512f"))) Size compress(const float* row, Size count, int first) {
        __m512i at = _mm512_add_epi32(
            _mm512_set1_epi32(first),
            _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
        int* column = columns.data();
        float* value = values.data();
        Size end = size;
        for (Size k = 0; k < count; k += 16, at = _mm512_add_epi32(at, _mm512_set1_epi32(16))) {
            __m512 some = _mm512_maskz_loadu_ps((1u << std::min<Size>(count - k, 16)) - 1, row + k);
            __mmask16 kept = _mm512_cmp_ps_mask(some, _mm512_setzero_ps(), _CMP_NEQ_UQ);
            _mm512_storeu_ps(value + end, _mm512_maskz_compress_ps(kept, some));
            _mm512_storeu_si512(column + end, _mm512_maskz_compress_epi32(kept, at));
            end += __builtin_popcount(kept);
        }
        return end;
    }
#endif

    // Dense rows are quicker to multiply whole, and give the same bits.
    const float* dense(Size depth) {
        if (2 * size < rows() * depth) return nullptr;
        float* all = expanded.at_least(rows() * depth);
        std::fill_n(all, rows() * depth, 0.0f);
        for (Size row = 0; row < rows(); row++)
            for (Size k = ends[row]; k < ends[row + 1]; k++) all[row * depth + columns[k]] = values[k];
        return all;
    }

public:
    Size rows() const { return ends.size() - 1; }
    void clear() { size = 0, ends.resize(1); }
    void end_row() { ends.push_back(int(size)); }

    // Add `count` features to the open row, as its columns from `first` on.
    void append(const float* row, Size count, int first) {
        if (Size(values.size()) < size + count + 16)
            values.resize(size + count + 16), columns.resize(values.size());
#ifdef ARENA_X86
        if (widest_lanes() == 16) return void(size = compress(row, count, first));
#endif
        int *column = columns.data(), bits;
        Size end = size;
        for (Size k = 0; k < count; k++) {
            std::memcpy(&bits, row + k, 4);
            column[end] = first + int(k), end += bits != 0;
        }
        for (; size < end; size++) values[size] = row[column[size] - first];
    }

    void divide(const float* scales) {
        for (Size k = 0; k < size; k++) values[k] /= scales[columns[k]];
    }

    // out[rows, width] = finish(self[rows, depth] · b[depth, width])
    void times(Size depth, Size width, const float* b, float* out, Finish finish) {
        if (const float* all = dense(depth))
            return product(rows(), depth, width, all, depth, 1, b, out, finish);
        const int *column_of = columns.data(), *end = ends.data();
        const float* value = values.data();
        vectorised([=, count = rows()](auto lanes) {
            constexpr int L = decltype(lanes)::value;
            by_panels<L, 8>(width, [=](auto vectors, Size column) {
                for (Size row = 0; row < count; row++) {
                    Block<L, 1, decltype(vectors)::value> block;
                    block.begin(finish, row, column);
                    for (Size k = end[row], last = end[row + 1]; k < last; k++)
                        block.add(value + k, 0, b + column_of[k] * width + column);
                    block.store(finish, out, row * width + column, width);
                }
            });
        });
    }

    // out[depth, width] += transpose(self[rows, depth]) · b[rows, width]
    void add_transposed_times(Size depth, Size width, const float* b, float* out) {
        if (const float* all = dense(depth))
            return product(depth, rows(), width, all, 1, depth, b, out, {out, width, 1});
        const int *column_of = columns.data(), *end = ends.data();
        const float* value = values.data();
        vectorised([=, count = rows()](auto lanes) {
            constexpr int L = decltype(lanes)::value;
            using Vector = typename Lanes<L>::Vector;
            by_panels<L, 8>(width, [=](auto vectors, Size column) {
                constexpr int V = decltype(vectors)::value;
                for (Size row = 0; row < count; row++) {
                    Block<L, 1, V> block;
                    block.begin({b, width, 1}, row, column);
                    for (Size k = end[row], last = end[row + 1]; k < last; k++) {
                        Vector* sums = (Vector*)(out + column_of[k] * width + column);
                        const float factor = value[k];
                        for (int v = 0; v < V; v++) sums[v] += factor * block.sums[0][v];
                    }
                }
            });
        });
    }
};

// out[i] = finish(factor · the sum of the i-th `group` rows of `a`), for `rows` groups.
inline void sum_groups(
    Size rows, Size group, Size width, const float* a, float factor, float* out, Finish finish
) {
    vectorised([=](auto lanes) {
        constexpr int L = decltype(lanes)::value;
        by_panels<L, 8>(width, [=](auto vectors, Size column) {
            for (Size row = 0; row < rows; row++) {
                Block<L, 1, decltype(vectors)::value> block;
                block.begin(finish, row, column);
                for (Size k = 0; k < group; k++)
                    block.add(&factor, 0, a + (row * group + k) * width + column);
                block.store(finish, out, row * width + column, width);
            }
        });
    });
}

// out[j, i] = factor · a[i, j], for a[rows, columns].
inline void transpose(
    Size rows, Size columns, const float* a, Size a_step, float factor, float* out, Size out_step
) {
    for (Size first = 0; first < rows; first += PADDING)
        for (Size j = 0; j < columns; j++)
            for (Size i = first; i < std::min(first + PADDING, rows); i++)
                out[j * out_step + i] = factor * a[i * a_step + j];
}

inline double dot(Size count, const float* a, const float* b) {
    float sums[PADDING] = {};
    vectorised([&](auto) {
        for (Size k = 0; k < count; k += PADDING)
            for (int lane = 0; lane < PADDING; lane++) sums[lane] += a[k + lane] * b[k + lane];
    });
    double total = 0;
    for (float sum : sums) total += sum;
    return total;
}

// Adam's moments, and then the change to the weights in place of each gradient.
struct AdamStep {
    float mean_rate, square_rate, floor, epsilon, rate;
};

inline void adam_changes(Size count, float* entries, float* means, float* squares, AdamStep step) {
    vectorised([=](auto) {
        for (Size k = 0; k < count; k++) {
            const float gradient = entries[k];
            const float mean = means[k] += step.mean_rate * (gradient - means[k]);
            const float square = squares[k] += step.square_rate * (gradient * gradient - squares[k]);
            entries[k] = -step.rate * mean / (std::sqrt(square + step.floor) + step.epsilon);
        }
    });
}

}  // namespace arena
