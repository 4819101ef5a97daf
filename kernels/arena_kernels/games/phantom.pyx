"""Tic-tac-toe and 3×3 hex, in which a seat sees only its own marks and those that it runs into.

In the classical games a seat that tries a taken cell tries again, and in the abrupt ones it loses
its turn. Neither learns anything of the other's tries.
"""
from collections import namedtuple

from arena_kernels.bits cimport count_bits
from arena_kernels.draws cimport next_below
from arena_kernels.games.rules cimport TERMINAL

from arena_kernels.errors import ArenaError

PhantomView = namedtuple("PhantomView", "mine theirs tries", module=__name__)
CELL_NAMES = tuple([column + row for row in "123" for column in "abc"])

LINES = 0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124
HEX_SIDES = (0o007, 0o700), (0o111, 0o444)  # seat 0 joins top and bottom, and seat 1 the others


cdef bint connects(int marks, int start, int goal) noexcept:
    """Besides its four neighbours in the square, a cell touches those up-right and down-left."""
    cdef int left, right, reached = marks & start
    for _ in range(CELLS):
        left, right = reached & 0o666, reached & 0o333  # those with a cell on that side
        reached |= marks & (
            reached << 3 | reached >> 3 | left >> 1 | left << 2 | right << 1 | right >> 2
        )
    return reached & goal != 0


cdef class PhantomRules(Rules):
    def __cinit__(self, bint is_hex, abrupt):
        if not isinstance(abrupt, bool):
            raise ArenaError(f"abrupt must be true or false, not {abrupt!r}")
        self.abrupt = abrupt
        self.num_players, self.num_actions = 2, CELLS
        self.num_features = 2 + 2 * CELLS + CELLS * CELLS
        self.state_size = sizeof(Board)
        for marks in range(FULL + 1):
            in_a_row = any([marks & line == line for line in LINES])
            for seat, (start, goal) in enumerate(HEX_SIDES):
                self.wins[<int>seat][marks] = connects(marks, start, goal) if is_hex else in_a_row

    cdef void start(self, void* state) noexcept nogil:
        (<Board*>state).winner = -1

    cdef int player(self, const void* state) noexcept nogil:
        return (<const Board*>state).player

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        cdef const Board* board = <const Board*>state
        cdef int cell, count = 0, tried = board.marks[board.player] | board.found[board.player]
        for cell in range(CELLS):
            if not tried >> cell & 1:
                actions[count] = cell
                count += 1
        return count

    cdef void apply(self, void* state, int move) noexcept nogil:
        cdef Board* board = <Board*>state
        cdef int seat = board.player
        cdef bint over
        board.tries[seat][board.counts[seat]] = move
        board.counts[seat] += 1
        if board.marks[1 - seat] >> move & 1:
            board.found[seat] |= 1 << move
            board.player = 1 - seat if self.abrupt else seat
            return
        board.marks[seat] |= 1 << move
        if self.wins[seat][board.marks[seat]]:
            board.winner = seat
        over = board.winner >= 0 or board.marks[0] | board.marks[1] == FULL
        board.player = TERMINAL if over else 1 - seat

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef int winner = (<const Board*>state).winner
        out[0] = (winner == 0) - (winner == 1)
        out[1] = (winner == 1) - (winner == 0)

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        cdef const Board* board = <const Board*>state
        out[0] = signal_of(move, board.marks[1 - seat] >> move & 1)
        return board.player == seat

    cdef void censor(self, void* state, int seat) noexcept nogil:
        cdef Board* board = <Board*>state
        cdef int k, other = 1 - seat
        board.marks[other], board.found[other], board.counts[other] = board.found[seat], 0, 0
        for k in range(CELLS):
            board.tries[other][k] = 0

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        """The other seat makes each try at random, among those that can lead to what was seen."""
        cdef Board* board = <Board*>state
        cdef Board seen = board[0]
        cdef int history[2 * CELLS]
        cdef int k
        for k in range(2):
            board.marks[k] = board.found[k] = board.counts[k] = 0
        board.player = 0
        self.complete(board, &seen, stream, history)

    cdef bint complete(
        self, Board* board, const Board* seen, uint64_t* stream, int* history
    ) noexcept nogil:
        """Play on until the seat to act in `seen` sees just that, by a search that backtracks."""
        cdef int seat = seen.player, made = board.counts[seat]
        cdef int cells[CELLS]
        cdef int k, cell, count
        cdef Board after
        cdef bint retries
        if board.player == TERMINAL:
            return False
        if board.player == seat:
            if made == seen.counts[seat]:
                return True
            cell = history[0] = seen.tries[seat][made]
            if (board.marks[1 - seat] ^ seen.found[seat]) >> cell & 1:
                return False
            self.apply(board, cell)
            return self.complete(board, seen, stream, history + 1)
        if not has_time(board, seen, self.abrupt):
            return False
        count = self.legal(board, cells)
        while count:
            k, count = next_below(stream, count), count - 1
            cell, cells[k] = cells[k], cells[count]
            if (seen.marks[seat] & ~board.marks[seat]) >> cell & 1:  # the seat is yet to get it
                continue
            after, history[0] = board[0], cell
            self.apply(&after, cell)
            retries = after.player == board.player
            if self.complete(&after, seen, stream, history + 1):
                board[0] = after
                return True
            if retries:  # a failed try changes nothing, so no other can do better
                return False
        return False

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        """The seat, its marks, the other's that it has found, and then each of its tries."""
        cdef const Board* board = <const Board*>state
        cdef int k, cell
        out[seat] = 1
        for k in range(board.counts[seat]):
            cell = board.tries[seat][k]
            out[2 + CELLS * (board.found[seat] >> cell & 1) + cell] = 1
            out[2 + CELLS * (2 + k) + cell] = 1

    cdef object view(self, const void* state, int seat):
        cdef const Board* board = <const Board*>state
        cdef int k
        return PhantomView(
            tuple([k for k in range(CELLS) if board.marks[seat] >> k & 1]),
            tuple([k for k in range(CELLS) if board.found[seat] >> k & 1]),
            tuple([board.tries[seat][k] for k in range(board.counts[seat])]),
        )

    cdef str token(self, int signal):
        return CELL_NAMES[signal // 2] + "-taken" * (signal % 2)


cdef bint has_time(const Board* board, const Board* seen, bint abrupt) noexcept nogil:
    """Whether the other seat, whose turn it is, can still take each cell before it is found."""
    cdef int seat = seen.player, turns = 1, owed = 0
    cdef int k, bit
    for k in range(board.counts[seat], seen.counts[seat]):
        bit = 1 << seen.tries[seat][k]
        owed |= bit & seen.found[seat] & ~board.marks[1 - seat]
        if count_bits(owed) > turns:
            return False
        turns += abrupt or not bit & seen.found[seat]
    return True
