# The declarations of `products.h` and `vectors.h`, which explain them.
cdef extern from "products.h" namespace "arena" nogil:
    Py_ssize_t padded(Py_ssize_t count)
    void prefetch(const void* start, Py_ssize_t size)

    cdef cppclass Floats:
        float* data()
        float* at_least(Py_ssize_t count)

    cdef struct Finish:
        const float* start
        Py_ssize_t start_step
        int share
        bint relu
        const float* gate

    cdef struct AdamStep:
        float mean_rate, square_rate, floor, epsilon, rate

    cdef cppclass SparseRows:
        void clear()
        void append(const float* row, Py_ssize_t count, int first)
        void end_row()
        void divide(const float* scales)
        void times(Py_ssize_t depth, Py_ssize_t width, const float* b, float* out, Finish finish)
        void add_transposed_times(Py_ssize_t depth, Py_ssize_t width, const float* b, float* out)

    void product(
        Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t width, const float* a, Py_ssize_t row_step,
        Py_ssize_t depth_step, const float* b, float* out, Finish finish,
    )
    void sum_groups(
        Py_ssize_t rows, Py_ssize_t group, Py_ssize_t width, const float* a, float factor,
        float* out, Finish finish,
    )
    void transpose(
        Py_ssize_t rows, Py_ssize_t columns, const float* a, Py_ssize_t a_step, float factor,
        float* out, Py_ssize_t out_step,
    )
    double dot(Py_ssize_t count, const float* a, const float* b)
    void adam_changes(Py_ssize_t count, float* entries, float* means, float* squares, AdamStep step)


cdef inline Finish onto(const float* start, Py_ssize_t step) noexcept nogil:
    """Add the product to `start`, or to nothing if that is null."""
    return Finish(start, step, 1, False, NULL)
