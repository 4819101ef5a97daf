"""The order of a phantom game's information sets.

What a seat can still do depends only on its *knowledge*: the cells that it holds, and those that it
has found taken, in whatever order. Slots are numbered depth first, so the slots below two sequences
with the same knowledge are two blocks with one layout.
"""
import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memset

from arena_kernels.bits cimport count_bits, lowest_bit
from arena_kernels.games.phantom cimport signal_of
from arena_kernels.games.rules cimport TERMINAL


cdef class PhantomFactorisation(Factorisation):
    """A seat's trunk is its first information set, and its other parts follow each first try."""

    def __cinit__(self, PhantomRules rules not None):
        cdef Board board
        cdef vector[char] visited = vector[char](2 * 5**9)
        cdef int seat, cells, cell
        self.rules = self.game = rules
        self.tables.resize(2 * KNOWLEDGES)
        for cells in range(FULL + 1):
            for cell in range(CELLS):
                self.codes[cells] += POWERS_OF_3[cell] * (cells >> cell & 1)
        memset(&board, 0, sizeof(board))
        rules.start(&board)
        self.mark_decisions(&board, 0, visited.data())
        for seat in range(2):
            self.first_infosets[seat], self.first_slots[seat] = self.num_infosets, self.num_slots
            self.lay_out(&self.tables[seat * KNOWLEDGES])
            self.num_infosets += self.tables[seat * KNOWLEDGES].infosets
            self.num_slots += self.tables[seat * KNOWLEDGES].slots

    cdef void mark_decisions(self, const Board* board, int number, char* visited) noexcept:
        """Visit each position once. `number` has a digit in base 5 for each cell."""
        cdef int seat = board.player, cell, following
        cdef int code = self.codes[board.marks[seat]] + 2 * self.codes[board.found[seat]]
        cdef Board next_board
        self.tables[seat * KNOWLEDGES + code].infosets = 1
        for cell in range(CELLS):
            if not (board.marks[seat] | board.found[seat]) >> cell & 1:
                next_board = board[0]
                self.game.apply(&next_board, cell)
                following = number + POWERS_OF_5[cell] * (
                    2 if board.marks[1 - seat] >> cell & 1 else 1 + seat
                )
                if next_board.player != TERMINAL and not visited[2 * following + next_board.player]:
                    visited[2 * following + next_board.player] = True
                    self.mark_decisions(&next_board, following, visited)

    cdef void lay_out(self, Knowledge* table) noexcept:
        """An information set's own slots come first, and then the blocks below each of them."""
        cdef int code, cell, taken
        cdef Knowledge* known
        for code in reversed(range(KNOWLEDGES)):
            known = table + code
            for cell in range(CELLS):
                known.marks |= (code // POWERS_OF_3[cell] % 3 == 1) << cell
                known.untried |= (code // POWERS_OF_3[cell] % 3 == 0) << cell
            if not known.infosets:
                continue
            known.slots = count_bits(known.untried)
            for cell in range(CELLS):
                for taken in range(2 if known.untried >> cell & 1 else 0):
                    known.offsets[cell][taken] = known.slots
                    known.slots += table[after(code, cell, taken)].slots
                    known.infosets += table[after(code, cell, taken)].infosets

    cdef int build(self) except -1:
        cdef int seat, cell
        cdef const Knowledge* placed
        cdef const Knowledge* failed
        Factorisation.build(self)
        self.legal = np.arange(FULL + 1)[:, None] >> np.arange(CELLS) & 1 == 1
        self.widths = self.legal.sum(axis=1).tolist()
        for seat in range(2):
            self.end_part(1, CELLS)
            for cell in range(CELLS):
                placed = &self.tables[seat * KNOWLEDGES + after(0, cell, False)]
                failed = &self.tables[seat * KNOWLEDGES + after(0, cell, True)]
                self.end_part(placed.infosets + failed.infosets, placed.slots + failed.slots)
            self.seat_parts.push_back((seat + 1) * (1 + CELLS))

    cdef void describe(
        self, int seat, Py_ssize_t part, uint16_t* kinds, int* parents
    ) noexcept nogil:
        if part == 0:  # it does all the seat's parts
            describe_below(
                &self.tables[seat * KNOWLEDGES], 0, 0, self.first_slots[seat],
                kinds + self.first_infosets[seat], parents + self.first_infosets[seat],
            )

    cdef void state_of(self, Py_ssize_t infoset, void* state) noexcept nogil:
        cdef Board* board = <Board*>state
        cdef int seat = infoset >= self.first_infosets[1], code = 0, untried, cell, taken, size
        cdef const Knowledge* table = &self.tables[seat * KNOWLEDGES]
        cdef Py_ssize_t left = infoset - self.first_infosets[seat]
        board.player, board.winner = seat, -1
        while left:
            left, untried = left - 1, table[code].untried
            while True:
                cell, untried = lowest_bit(untried), untried & untried - 1
                size = table[after(code, cell, False)].infosets
                taken = left >= size
                left -= size * taken
                size = table[after(code, cell, taken)].infosets
                if left < size:
                    break
                left -= size
            code = after(code, cell, taken)
            board.tries[seat][board.counts[seat]] = cell
            board.counts[seat] += 1
            board.marks[seat ^ taken] |= 1 << cell
        board.found[seat] = board.marks[1 - seat]

    cdef int signals_of(self, const void* state, int* out) noexcept nogil:
        cdef const Board* board = <const Board*>state
        cdef int k, seat = board.player
        for k in range(board.counts[seat]):
            out[k] = signal_of(board.tries[seat][k], board.found[seat] >> board.tries[seat][k] & 1)
        return board.counts[seat]

    cdef Py_ssize_t first_slot(self, const void* state) noexcept nogil:
        cdef const Board* board = <const Board*>state
        cdef int k, cell, taken, seat = board.player, code = 0
        cdef Py_ssize_t slot = self.first_slots[seat]
        for k in range(board.counts[seat]):
            cell = board.tries[seat][k]
            taken = board.found[seat] >> cell & 1
            slot += self.tables[seat * KNOWLEDGES + code].offsets[cell][taken]
            code = after(code, cell, taken)
        return slot

    def first_slot_after(self, int seat, tries, int found):
        """Of the seat that has made these tries. `found` has a bit for each that failed."""
        cdef int cell, taken, code = 0
        cdef const Knowledge* table = &self.tables[(seat != 0) * KNOWLEDGES]
        cdef Py_ssize_t slot = self.first_slots[seat != 0]
        for cell in tries:
            if not (0 <= cell < CELLS and table[code].untried >> cell & 1):
                raise ValueError("there is no such information set")
            taken = found >> cell & 1
            slot, code = slot + table[code].offsets[cell][taken], after(code, cell, taken)
            if not table[code].infosets:
                raise ValueError("there is no such information set")
        return slot

    def history(self, Py_ssize_t infoset):
        """The moves of one game that leads to an information set."""
        cdef Board board, seen
        cdef int moves[2 * CELLS]
        cdef uint64_t stream = 0
        if not 0 <= infoset < self.num_infosets:
            raise ValueError(f"there is no information set {infoset}")
        memset(&board, 0, sizeof(board))
        memset(&seen, 0, sizeof(seen))
        self.game.start(&board)
        self.state_of(infoset, &seen)
        self.game.complete(&board, &seen, &stream, moves)
        return [moves[k] for k in range(board.counts[0] + board.counts[1])]


cdef void describe_below(
    const Knowledge* table, int code, int parent, int first, uint16_t* kinds, int* parents
) noexcept nogil:
    cdef int cell, taken, child, untried = table[code].untried, done = 1, slot = first
    kinds[0], parents[0] = untried, parent
    while untried:
        cell, untried = lowest_bit(untried), untried & untried - 1
        for taken in range(2):
            child = after(code, cell, taken)
            if table[child].infosets:
                describe_below(
                    table, child, slot, first + table[code].offsets[cell][taken], kinds + done,
                    parents + done,
                )
                done += table[child].infosets
        slot += 1
