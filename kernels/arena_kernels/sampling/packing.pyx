"""Games as the bytes that a store keeps. `arena.play.blocks` describes them, and reads them."""
import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


cdef struct Part:  # one seating's games in one block
    const double* returns
    const int* moves
    const int* lengths
    Py_ssize_t games, num_moves


@cython.final
@cython.internal
cdef class Games:
    """One seating's games, which are taken a block at a time."""

    cdef const double[:, ::1] returns
    cdef const int[::1] moves, lengths
    cdef Py_ssize_t game, move

    def __cinit__(self, returns, moves, lengths):
        self.returns = np.ascontiguousarray(returns, np.float64)
        self.moves = np.ascontiguousarray(moves, np.int32)
        self.lengths = np.ascontiguousarray(lengths, np.int32)
        if self.returns.shape[0] != self.lengths.shape[0]:
            raise ValueError("expected returns and a length for each game")

    cdef Part take(self, Py_ssize_t most) except *:
        cdef Part part
        cdef Py_ssize_t k, count = min(most, self.lengths.shape[0] - self.game)
        cdef uint64_t total = 0
        with cython.boundscheck(False):  # the last of these may be empty
            part.returns = &self.returns[self.game, 0]
            part.moves, part.lengths = &self.moves[self.move], &self.lengths[self.game]
        for k in range(count):
            total += <uint32_t>part.lengths[k]
        if total > <uint64_t>min(self.moves.shape[0] - self.move, 0x7FFFFFFF):
            raise ValueError("the games' lengths do not fit their moves")
        part.games, part.num_moves = count, total
        self.game += count
        self.move += total
        return part


def pack_blocks(batches, unsigned int deals, unsigned short block):
    """Each block's number of deals, returns, lengths and moves. Games that are missing are zeros.

    `batches` has one for each seating, as `play_tree` returns it.
    """
    cdef list seatings = [Games(*batch) for batch in batches]
    cdef vector[Part] parts = vector[Part](len(seatings))
    cdef Py_ssize_t number, k, size
    widths = {(<Games>games).returns.shape[1] for games in seatings}
    if len(widths) != 1 or not block:
        raise ValueError("expected blocks of some deals, and seatings with equally many seats")
    cdef Py_ssize_t seats = widths.pop()
    blocks = []
    for number in range((<Py_ssize_t>deals + block - 1) // block):
        size = min(<Py_ssize_t>block, deals - number * block)
        for k in range(len(seatings)):
            parts[k] = (<Games>seatings[k]).take(size)
        blocks.append(
            (size, returns_of(parts, seats, block), lengths_of(parts, size), moves_of(parts))
        )
    return blocks


cdef bytes returns_of(vector[Part]& parts, Py_ssize_t seats, Py_ssize_t block):
    cdef bint is_small = True
    cdef Py_ssize_t seat, game
    cdef uint64_t bits
    cdef Part part
    for part in parts:
        is_small &= are_small(part.returns, part.games * seats)
    cdef bytes packed = bytes(parts.size() * seats * block * (1 if is_small else 8))
    cdef char* out = PyBytes_AS_STRING(packed)
    for part in parts:
        for seat in range(seats):
            if is_small:
                for game in range(part.games):
                    out[game] = <int>part.returns[game * seats + seat]
            else:
                for game in range(part.games):
                    memcpy(&bits, part.returns + game * seats + seat, 8)
                    put_little_endian(out + 8 * game, bits, 8)
            out += block if is_small else 8 * block
    return packed


cdef inline bint are_small(const double* numbers, Py_ssize_t count) noexcept:
    """Whether each is a whole number that fits in a signed byte."""
    cdef Py_ssize_t k
    for k in range(count):
        if not (-128 <= numbers[k] <= 127 and <int>numbers[k] == numbers[k]):
            return False
    return True


cdef bytes lengths_of(vector[Part]& parts, Py_ssize_t deals):
    cdef Py_ssize_t k, width = 1
    for k in range(<Py_ssize_t>parts.size()):
        width = max(width, width_of(parts[k].lengths, parts[k].games))
    cdef bytes packed = bytes(parts.size() * deals * width)
    for k in range(<Py_ssize_t>parts.size()):
        put(PyBytes_AS_STRING(packed) + k * deals * width, parts[k].lengths, parts[k].games, width)
    return packed


cdef bytes moves_of(vector[Part]& parts):
    cdef Py_ssize_t width = 1, count = 0
    cdef Part part
    for part in parts:
        width = max(width, width_of(part.moves, part.num_moves))
        count += part.num_moves
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, count * width)
    cdef char* out = PyBytes_AS_STRING(packed)
    for part in parts:
        put(out, part.moves, part.num_moves, width)
        out += part.num_moves * width
    return packed


cdef inline Py_ssize_t width_of(const int* numbers, Py_ssize_t count) noexcept:
    """The bytes that each takes: 1 if all of them fit in one, and otherwise 4."""
    cdef uint32_t bits = 0
    cdef Py_ssize_t k
    for k in range(count):
        bits |= numbers[k]
    return 1 if bits < 256 else 4


cdef inline void put(char* out, const int* numbers, Py_ssize_t count, Py_ssize_t width) noexcept:
    cdef Py_ssize_t k
    if width == 1:
        for k in range(count):
            out[k] = numbers[k]
    else:
        for k in range(count):
            put_little_endian(out + 4 * k, numbers[k], 4)


cdef inline void put_little_endian(char* out, uint64_t number, Py_ssize_t size) noexcept:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = number >> 8 * k
