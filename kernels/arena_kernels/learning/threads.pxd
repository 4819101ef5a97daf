# Work on `count` rows is cut into parts, one for each thread, which `prange` then runs.

# How many parts to make, if one is not worth fewer than `least` rows.
cdef int parts_for(Py_ssize_t count, Py_ssize_t least) noexcept nogil


cdef inline Py_ssize_t start_of(int part, int parts, Py_ssize_t count) noexcept nogil:
    return count * part // parts
