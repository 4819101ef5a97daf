"""Copy, collect and add up the rows of arrays, with no temporary ones."""
import weakref

import numpy as np

from cython.parallel cimport prange
from libc.string cimport memcpy

from arena_kernels.arrays cimport address_of
from arena_kernels.learning.products cimport prefetch
from arena_kernels.learning.threads cimport parts_for, start_of

cdef enum:
    LEAST_BYTES = 16384  # for a thread
    AHEAD = 4  # rows that are fetched in advance
    LONG_ROW = 256  # bytes; the processor overlaps the fetches of shorter ones by itself


cdef int check(const Py_ssize_t[::1] rows, Py_ssize_t count, Py_ssize_t limit) except -1:
    cdef Py_ssize_t k
    if count > limit if rows is None else rows.shape[0] != count:
        raise ValueError("the numbers of rows differ")
    for k in range(0 if rows is None else count):
        if not 0 <= rows[k] < limit:
            raise IndexError(f"there is no row {rows[k]}")


def copy_rows(out, const Py_ssize_t[::1] places, source, const Py_ssize_t[::1] chosen):
    """`out[places] = source[chosen]`, where None counts from 0. The places must differ."""
    source = np.ascontiguousarray(source, out.dtype)
    cdef Py_ssize_t first, end, count = len(source) if chosen is None else chosen.shape[0]
    if source.shape[1:] != out.shape[1:]:
        raise ValueError(f"rows of the shape {source.shape[1:]} do not fit {out.shape[1:]}")
    check(places, count, len(out))
    check(chosen, count, len(source))
    if not (count and source.size):
        return
    cdef Py_ssize_t size = source.nbytes // len(source)
    cdef char* target = <char*>address_of(out, True)
    cdef const char* origin = <char*>address_of(source, False)
    cdef Py_ssize_t* to = <Py_ssize_t*>NULL if places is None else <Py_ssize_t*>&places[0]
    cdef Py_ssize_t* of = <Py_ssize_t*>NULL if chosen is None else <Py_ssize_t*>&chosen[0]
    cdef int part, parts = parts_for(count * size, LEAST_BYTES)
    for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
        first, end = start_of(part, parts, count), start_of(part + 1, parts, count)
        if not (to or of):
            memcpy(target + first * size, origin + first * size, (end - first) * size)
            continue
        # With a constant size, a copy is one instruction.
        if size == 4:
            copy_each(target, to, origin, of, first, end, 4)
        elif size == 8:
            copy_each(target, to, origin, of, first, end, 8)
        else:
            copy_each(target, to, origin, of, first, end, size)


cdef inline void copy_each(
    char* target, const Py_ssize_t* to, const char* origin, const Py_ssize_t* of, Py_ssize_t first,
    Py_ssize_t end, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(first, end):
        if size >= LONG_ROW and k + AHEAD < end:
            prefetch(target + (to[k + AHEAD] if to else k + AHEAD) * size, size)
            prefetch(origin + (of[k + AHEAD] if of else k + AHEAD) * size, size)
        memcpy(target + (to[k] if to else k) * size, origin + (of[k] if of else k) * size, size)


def add_rows(
    double[:, ::1] totals not None, const Py_ssize_t[::1] places not None,
    const float[:, ::1] rows not None, const double[::1] weights not None,
):
    """Add each row, times its weight, to its place among the totals."""
    cdef Py_ssize_t k, column
    check(places, rows.shape[0], totals.shape[0])
    if rows.shape[1] != totals.shape[1] or weights.shape[0] != rows.shape[0]:
        raise ValueError("the rows do not fit the totals, or the weights")
    for k in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            totals[places[k], column] += weights[k] * rows[k, column]


cdef class RowLog:
    """Collects the rows of some named arrays, batch by batch.

    New memory is slow to touch, so the last collection's is used again, if nobody still has it.
    """

    cdef dict arrays, spare
    cdef Py_ssize_t room
    cdef readonly Py_ssize_t count

    def __cinit__(self):
        self.spare = {}

    def append(self, dict rows not None, kept=None):
        """Every batch must have the same names. `kept` chooses among its rows."""
        cdef Py_ssize_t end = self.count + len(next(iter(rows.values())) if kept is None else kept)
        if self.arrays is None or end > self.room:
            self.room = self.room if end <= self.room else 2 * end
            earlier = self.arrays
            self.arrays = {name: self.new(name, like) for name, like in (earlier or rows).items()}
            for name in earlier or ():
                copy_rows(self.arrays[name], None, earlier[name][:self.count], None)
        if rows.keys() != self.arrays.keys():
            raise KeyError(*(rows.keys() ^ self.arrays.keys()))
        for name, array in rows.items():
            out = self.arrays[name]
            if array.dtype != out.dtype and not np.can_cast(array.dtype, out.dtype):
                out = self.arrays[name] = out.astype(np.result_type(array, out))
            if out.dtype.hasobject:
                out[self.count:end] = array if kept is None else array[kept]
            else:
                copy_rows(out[self.count:], None, array, kept)
        self.count = end

    cdef object new(self, name, like):
        shape = (self.room, *like.shape[1:])
        if like.dtype.hasobject:
            return np.empty(shape, object)
        size = like.itemsize * np.prod(shape, dtype=int)
        memory, user = self.spare.get(name, (None, None))
        if memory is None or len(memory) != size or user() is not None:
            memory = np.empty(size, np.uint8)
        # Every view of the result has this array as its base, and so keeps it alive.
        owner = np.frombuffer(memoryview(memory), np.uint8)
        self.spare[name] = memory, weakref.ref(owner)
        return owner.view(like.dtype).reshape(shape)

    def take(self):
        """All the rows so far, by name. The log is then empty."""
        arrays, count, self.arrays, self.count = self.arrays or {}, self.count, None, 0
        return {name: array[:count] for name, array in arrays.items()}
