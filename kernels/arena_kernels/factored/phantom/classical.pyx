"""The classical phantom games, as the product of the order of the marks and the failed tries.

Given the order in which all marks were placed, the two seats' failed tries are independent. So the
summary has, for each such *board history*, the summed reach of the sequences of the seat that moved
last. The product is the transpose of that sum, for the other seat.

A sequence fits a board history if it places the same marks, and finds each cell only after it was
taken. That depends on the turn at which each cell was found, and not on the order within a turn. So
for one order of the seat's own marks, its sequences are first added up by their *timing*: a number
with a digit in base 5 for each cell, which is 0 if it was never found.
"""
cimport cython
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.bits cimport count_bits, lowest_bit
from arena_kernels.factored.phantom.layout cimport (
    KNOWLEDGES,
    POWERS_OF_5,
    Knowledge,
    PhantomFactorisation,
    after,
)
from arena_kernels.games.phantom cimport CELLS, FULL, PhantomRules

cdef enum:
    BOARD_HISTORIES = 986_410  # of every length
    FIRST_DECIDED = 4  # no shorter board history is followed by a win
    MAX_SEQUENCES = 32_768  # for one order of a seat's marks, and those that lead to it
    MAX_TIMINGS = 120  # that fit one board history

# Where each length's board histories start. Within a length they are in lexicographic order.
cdef int[CELLS + 1] STARTS = [0, 1, 10, 82, 586, 3_610, 18_730, 79_210, 260_650, 623_530]

cdef struct Sequence:
    # It leads to an information set, with this knowledge and this first slot.
    int code, first, timing

cdef struct Last:
    # A sequence whose last try places a mark.
    int slot, timing

cdef struct Walk:
    int seat
    const Knowledge* table
    const bint* own_wins
    const bint* other_wins
    int found_first  # the cell of the seat's first try if that failed, or else -1
    # When summarising, `reach` is read and `summary` written. Otherwise `values` is written.
    const double* reach
    double* summary
    double* values
    double* by_timing  # all 0 between two orders of marks
    Last* lasts
    int order[5]  # the seat's marks
    int turns  # how many it has placed
    int timings[MAX_TIMINGS]


cdef inline int extended(int history, int length, int taken, int cell) noexcept nogil:
    return history * (CELLS - length) + count_bits(~taken & (1 << cell) - 1)


cdef inline double summed_reach(const Walk* walk, int history, int length) noexcept nogil:
    """The summary keeps sequences whose first try failed apart, since another part writes them."""
    cdef const double* pair = walk.summary + 2 * (STARTS[length] + history)
    return pair[0] + pair[1]


cdef void finish(
    Walk* walk, int history, int length, int own, int other, int count
) noexcept nogil:
    """The seat places its last mark, after a board history that `count` timings fit."""
    cdef int k, empty, cell = walk.order[walk.turns - 1]
    cdef int longer = extended(history, length, own | other, cell)
    cdef double total = 0
    own |= 1 << cell
    if walk.reach:
        for k in range(count):
            total += walk.by_timing[walk.timings[k]]
        walk.summary[2 * (STARTS[length + 1] + longer) + (walk.found_first >= 0)] = total
        return
    if walk.own_wins[own]:
        total = summed_reach(walk, history, length)
    else:
        empty, k = FULL & ~(own | other), longer * (CELLS - 1 - length)
        while empty:
            if walk.other_wins[other | empty & -empty]:
                total -= summed_reach(walk, k, length + 2)
            empty, k = empty & empty - 1, k + 1
    if total != 0:
        for k in range(count):
            walk.by_timing[walk.timings[k]] += total


cdef void interleave(
    Walk* walk, int history, int length, int own, int other, int free, int count
) noexcept nogil:
    """Visit the board histories that have the seat's `order`, with the opponent's in `free`."""
    cdef int k, cell, cells, digit, grown, turn = (length + 1 - walk.seat) // 2
    if length % 2 == walk.seat:
        if turn == walk.turns - 1:
            finish(walk, history, length, own, other, count)
            return
        cell = walk.order[turn]
        history, length = extended(history, length, own | other, cell), length + 1
        own, turn = own | 1 << cell, turn + 1
        if walk.own_wins[own]:
            return
    cells = free & ~other
    if length == 0:  # the first try has been made, and the part says how it went
        turn = 1
        if walk.found_first >= 0:
            cells, turn = cells & 1 << walk.found_first, walk.turns
    while cells:
        cell, cells = lowest_bit(cells), cells & cells - 1
        if walk.other_wins[other | 1 << cell]:
            continue
        grown = count
        for digit in range(turn + walk.seat, walk.turns + walk.seat):
            for k in range(count):
                walk.timings[grown + k] = walk.timings[k] + digit * POWERS_OF_5[cell]
            grown += count
        interleave(
            walk, extended(history, length, own | other, cell), length + 1, own,
            other | 1 << cell, free, grown,
        )


cdef void settle(Walk* walk, int marks, int count) noexcept nogil:
    """Do the work for the seat's `order`, which the first `count` of `lasts` have."""
    cdef int k
    if walk.reach:
        for k in range(count):
            walk.by_timing[walk.lasts[k].timing] += walk.reach[walk.lasts[k].slot]
    interleave(walk, 0, 0, 0, 0, FULL & ~marks, 1)
    if not walk.reach:
        for k in range(count):
            walk.values[walk.lasts[k].slot] = walk.by_timing[walk.lasts[k].timing]
    for k in range(count):
        walk.by_timing[walk.lasts[k].timing] = 0


cdef int add_failed_tries(Walk* walk, Sequence* sequences, int count, int turn) noexcept nogil:
    cdef int cell, untried, k, number = 0
    cdef const Knowledge* known
    cdef Sequence before
    while number < count:
        before, number = sequences[number], number + 1
        known = walk.table + before.code
        untried, k = known.untried, 0
        while untried:
            cell, untried, k = lowest_bit(untried), untried & untried - 1, k + 1
            if walk.reach and walk.reach[before.first + k - 1] == 0:
                continue
            if walk.table[after(before.code, cell, True)].slots:
                sequences[count] = Sequence(
                    after(before.code, cell, True), before.first + known.offsets[cell][1],
                    before.timing + (turn + walk.seat) * POWERS_OF_5[cell],
                )
                count += 1
    return count


cdef void take_turn(
    Walk* walk, Sequence* sequences, int count, int turn, int marks
) noexcept nogil:
    """`sequences` are all those that start this turn with the seat's `order` so far."""
    cdef int cell, number, slot, placed, made
    cdef const Knowledge* known
    cdef Sequence before
    count = add_failed_tries(walk, sequences, count, turn)
    for cell in range(CELLS):
        if marks >> cell & 1:
            continue
        placed = made = 0
        for number in range(count):
            before = sequences[number]
            known = walk.table + before.code
            slot = before.first + count_bits(known.untried & (1 << cell) - 1)
            if not known.untried >> cell & 1 or walk.reach and walk.reach[slot] == 0:
                continue
            walk.lasts[placed], placed = Last(slot, before.timing), placed + 1
            if walk.table[after(before.code, cell, False)].slots:
                sequences[count + made] = Sequence(
                    after(before.code, cell, False), before.first + known.offsets[cell][0],
                    before.timing,
                )
                made += 1
        walk.order[turn], walk.turns = cell, turn + 1
        if placed and 2 * turn + 1 + walk.seat >= FIRST_DECIDED:
            settle(walk, marks | 1 << cell, placed)
        if made:
            take_turn(walk, sequences + count, made, turn + 1, marks | 1 << cell)


@cython.final
cdef class ClassicalFactorisation(PhantomFactorisation):
    def __cinit__(self, PhantomRules rules not None):
        if rules.abrupt:
            raise ValueError("expected the rules of a classical game")
        self.summary_size, self.scratch_size = 2 * BOARD_HISTORIES, POWERS_OF_5[CELLS]

    cdef void summarise(
        self, int seat, Py_ssize_t part, const double* reach, double* summary, double* scratch
    ) noexcept nogil:
        self.walk_part(seat, part, reach, summary, NULL, scratch)

    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* summary, double* values, double* scratch
    ) noexcept nogil:
        self.walk_part(seat, part, NULL, <double*>summary, values, scratch)
        return 0

    cdef void walk_part(
        self, int seat, Py_ssize_t part, const double* reach, double* summary, double* values,
        double* scratch,
    ) noexcept nogil:
        cdef Walk walk
        cdef int taken, cell = part - 1
        if part == 0:  # no game ends after a seat's first try
            return
        cdef vector[Sequence] sequences = vector[Sequence](MAX_SEQUENCES)
        cdef vector[Last] lasts = vector[Last](MAX_SEQUENCES)
        walk.seat, walk.table = seat, &self.tables[seat * KNOWLEDGES]
        walk.own_wins, walk.other_wins = &self.game.wins[seat][0], &self.game.wins[1 - seat][0]
        walk.reach, walk.summary, walk.values = reach, summary, values
        walk.by_timing, walk.lasts, walk.timings[0] = scratch, lasts.data(), 0
        memset(scratch, 0, self.scratch_size * sizeof(double))
        for taken in range(1 + seat):
            walk.found_first, walk.order[0] = cell if taken else -1, cell
            sequences[0] = Sequence(
                after(0, cell, taken), self.first_slots[seat] + walk.table.offsets[cell][taken], 0
            )
            take_turn(&walk, sequences.data(), 1, 1 - taken, (1 - taken) << cell)
