# Regret matching for the tabular solvers.

cdef inline double positive(double value) noexcept nogil:
    return value if value > 0 else 0


cdef inline void match(const double* regrets, double* strategy, Py_ssize_t count) noexcept nogil:
    """Play in proportion to positive regret, or uniformly where there is none."""
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(count):
        total += positive(regrets[k])
    if total > 0:
        for k in range(count):
            strategy[k] = positive(regrets[k]) / total
    else:
        for k in range(count):
            strategy[k] = 1.0 / count
