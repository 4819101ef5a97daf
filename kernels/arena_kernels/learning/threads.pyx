"""How many threads the learning kernels use. Each Python thread has a number of its own."""
from contextlib import contextmanager

cdef extern from *:
    """
    static thread_local int thread_count = 1;
    """
    int thread_count


cdef int parts_for(Py_ssize_t count, Py_ssize_t least) noexcept nogil:
    return max(1, min(thread_count, count // least))


@contextmanager
def using_threads(int count):
    global thread_count
    before, thread_count = thread_count, count
    try:
        yield
    finally:
        thread_count = before
