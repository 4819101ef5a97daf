"""The abrupt phantom games, by merging the opponent's sequences that leave it one knowledge.

The product walks the seat's own sequences. Each carries the opponent's knowledges that agree with
it, and for each the sum of its sequences' reach. Adding two blocks of slots merges the sequences
above them, so the orders of the opponent's tries are never multiplied out.
"""
cimport cython
from libc.stdint cimport int16_t, uint16_t
from libcpp.vector cimport vector

from arena_kernels.bits cimport lowest_bit
from arena_kernels.factored.phantom.layout cimport (
    KNOWLEDGES,
    Knowledge,
    PhantomFactorisation,
    after,
)
from arena_kernels.games.phantom cimport CELLS, FULL, PhantomRules
from arena_kernels.simd_dispatch cimport simd_void

cdef enum:
    MAX_GROUPS = 1024  # knowledges that agree with one sequence

cdef struct Group:
    # The opponent's sequences that end with one knowledge.
    double reach
    const double* block  # the summed reach of the slots below them
    int code
    uint16_t marks
    bint merged  # whether `block` is in the scratch space

cdef struct Walk:
    const Knowledge* own
    const Knowledge* other
    const bint* own_wins
    const bint* other_wins
    double* values
    double* free  # the unused end of the scratch space
    int16_t* places  # for each code, 1 + its place in the list that is being made, or 0


cdef inline void add_group(
    Walk* walk, Group* groups, int* count, int code, double reach, const double* block
) noexcept nogil:
    cdef Py_ssize_t k, size = walk.other[code].slots
    cdef Group* group
    cdef double* total
    if not walk.places[code]:
        groups[count[0]] = Group(reach, block, code, walk.other[code].marks, False)
        count[0] += 1
        walk.places[code] = count[0]
        return
    group = groups + walk.places[code] - 1
    group.reach += reach
    total = <double*>group.block if group.merged else walk.free
    if not group.merged:
        walk.free += size
    if size > 8:
        add_blocks(total, group.block, block, size)
    else:
        for k in range(size):
            total[k] = group.block[k] + block[k]
    group.block, group.merged = total, True


cdef simd_void add_blocks(
    double* total, const double* one, const double* other, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t k
    if total == one:
        for k in range(size):
            total[k] += other[k]
    else:
        for k in range(size):
            total[k] = one[k] + other[k]


cdef double other_turn(
    Walk* walk, const Group* groups, int count, int marks, Group* out, int* made
) noexcept nogil:
    """Let the opponent move against `marks`. Returns the reach of its wins, and lists the rest.

    Without `out`, the seat never moves again.
    """
    cdef double lost = 0, reach
    cdef const Knowledge* known
    cdef int number, cell, k, untried, held
    cdef bint taken
    for number in range(count):
        known = walk.other + groups[number].code
        untried, k = known.untried if known.slots else 0, 0
        while untried:
            cell, reach = lowest_bit(untried), groups[number].block[k]
            untried, k = untried & untried - 1, k + 1
            taken = marks >> cell & 1
            if reach == 0:
                continue
            held = known.marks | (not taken) << cell
            if walk.other_wins[held]:
                lost += reach
            elif out and held | marks != FULL:
                add_group(
                    walk, out, made, after(groups[number].code, cell, taken), reach,
                    groups[number].block + known.offsets[cell][taken],
                )
    for number in range(made[0]):
        walk.places[out[number].code] = 0
    return lost


cdef double own_try(
    Walk* walk, int code, Py_ssize_t first, int cell, const Group* groups, int count
) noexcept nogil:
    """The value of the games that end after one try, having filled in the slots below it."""
    cdef Group agreeing[MAX_GROUPS]
    cdef Group moved[MAX_GROUPS]
    cdef const Knowledge* known = walk.own + code
    cdef double* free = walk.free
    cdef double value = 0
    cdef int number, taken, kept, made, marks, child
    for taken in range(2):
        marks, child = known.marks | (1 - taken) << cell, after(code, cell, taken)
        kept = made = 0
        for number in range(count):
            if groups[number].marks >> cell & 1 == taken:
                if walk.own_wins[marks]:
                    value += groups[number].reach
                elif groups[number].marks | marks != FULL:
                    agreeing[kept] = groups[number]
                    kept += 1
        if not kept:
            continue
        value -= other_turn(
            walk, agreeing, kept, marks, &moved[0] if walk.own[child].slots else NULL, &made
        )
        if made:
            own_turn(walk, child, first + known.offsets[cell][taken], moved, made)
        walk.free = free
    return value


cdef void own_turn(
    Walk* walk, int code, Py_ssize_t first, const Group* groups, int count
) noexcept nogil:
    cdef int untried = walk.own[code].untried
    cdef Py_ssize_t slot = first
    while untried:
        walk.values[slot] = own_try(walk, code, first, lowest_bit(untried), groups, count)
        untried, slot = untried & untried - 1, slot + 1


@cython.final
cdef class AbruptFactorisation(PhantomFactorisation):
    def __cinit__(self, PhantomRules rules not None):
        if not rules.abrupt:
            raise ValueError("expected the rules of an abrupt game")
        # A merge frees at least as many numbers as it takes, so the opponent's slots are enough.
        self.scratch_size = max(self.tables[0].slots, self.tables[KNOWLEDGES].slots)

    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* reach, double* values, double* scratch
    ) noexcept nogil:
        cdef vector[int16_t] places = vector[int16_t](KNOWLEDGES)
        cdef Walk walk = Walk(
            &self.tables[seat * KNOWLEDGES], &self.tables[(1 - seat) * KNOWLEDGES],
            &self.game.wins[seat][0], &self.game.wins[1 - seat][0], values, scratch,
            places.data(),
        )
        cdef Group root = Group(1, reach + self.first_slots[1 - seat], 0, 0, False)
        cdef Group groups[CELLS]
        cdef int count = 1 - seat
        if part == 0:  # no game ends after a seat's first try
            return 0
        groups[0] = root
        if seat == 1:
            other_turn(&walk, &root, 1, 0, groups, &count)
        own_try(&walk, 0, self.first_slots[seat], part - 1, groups, count)
        return 0
