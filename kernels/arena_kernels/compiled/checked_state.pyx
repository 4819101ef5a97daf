"""States on which every call of a compiled game is made twice, between guards, to find faults."""
cimport cython
from libc.math cimport isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset, strncpy
from libcpp.algorithm cimport binary_search
from libcpp.vector cimport vector

from arena_kernels.compiled.game_struct cimport (
    GameStruct, checked_chance, checked_legal, checked_player, checked_returns, checked_signals,
    refuse,
)
from arena_kernels.compiled.observations cimport SignalTrie, new_source
from arena_kernels.headers.arena_game cimport ARENA_CHANCE, ARENA_MAX_SIGNALS, arena_game

cdef extern from *:
    """
    static void fill_stack(int byte) {
        char below[4096];
        void* (*volatile fill)(void*, int, size_t) = memset;
        fill(below, byte, sizeof below);
    }
    static void (*volatile dirty_stack)(int) = fill_stack;
    """
    # Sets the memory that the next call gets for its local variables.
    void dirty_stack(int byte) noexcept

cdef enum Function:
    PLAYER, LEGAL, CHANCE, RETURNS, SIGNALS, FEATURES, START, APPLY, CENSOR, DETERMINIZE

NAMES = "player legal chance returns signals features start apply censor determinize".split()

cdef enum:
    MARGIN = 512  # bytes of guard, on each side of a buffer
    TRACE_BYTES = 24
    NEAR = 1 << 18  # bytes; a word that is no address is this near to one too rarely to matter


@cython.final
@cython.internal
cdef class Buffer:
    """Memory between two guards."""

    cdef vector[uint64_t] words
    cdef Py_ssize_t size
    cdef char* data

    cdef int prepare(self, Py_ssize_t size, int filler) except -1:
        """Fill it, and its guards, with one byte."""
        if <Py_ssize_t>self.words.size() * 8 < size + 2 * MARGIN:
            self.words.resize((size + 2 * MARGIN) // 8 + 1)
        self.size, self.data = size, <char*>self.words.data() + <int>MARGIN
        memset(self.words.data(), filler, size + 2 * MARGIN)

    cdef bint is_intact(self, char filler) noexcept:
        cdef char* before = self.data - <int>MARGIN
        cdef char* after = self.data + self.size
        is_even = before[0] == filler and not memcmp(before, before + 1, MARGIN - 1)
        return is_even and not memcmp(before, after, MARGIN)


@cython.final
cdef class Caller:
    """Makes the checked calls of one game.

    `trace` is 24 bytes that another process may read: a count of the calls, and then the name of
    the function that is running.
    """

    cdef GameStruct game
    cdef unsigned char[::1] trace
    cdef Buffer first, second, out, chances  # the first two hold the state, in turn

    def __cinit__(self, GameStruct game not None, trace=None):
        self.game, self.trace = game, bytearray(TRACE_BYTES) if trace is None else trace
        if self.trace.shape[0] != TRACE_BYTES:
            raise ValueError("a trace has 24 bytes")
        self.first, self.second, self.out, self.chances = Buffer(), Buffer(), Buffer(), Buffer()

    def start(self):
        return new_state(self, self.call(START, bytes(self.game.c.state_size)))

    cdef void note(self, const char* function) noexcept:
        (<uint64_t*>&self.trace[0])[0] += 1
        strncpy(<char*>&self.trace[8], function, TRACE_BYTES - 8)

    cdef bytes call(self, Function function, bytes state, int seat=0, uint64_t argument=0):
        """The two calls have their state at different addresses, and different rubbish around."""
        name = NAMES[<int>function]
        self.note(name.encode())
        try:
            answer = self.once(function, self.first, 0x3F, state, seat, argument)
            again = self.once(function, self.second, 0xC1, state, seat, argument)
        finally:
            self.note(b"")
        if answer != again:
            refuse(
                name,
                "gave two answers for the same arguments. It must write all that it gives, read "
                "no uninitialised memory, keep no pointer or global, and draw no chance itself",
            )
        return answer

    cdef bytes once(
        self, Function function, Buffer state, int filler, bytes given, int seat, uint64_t argument
    ):
        """A new state, or else the function's answer, as bytes."""
        cdef const arena_game* c = &self.game.c
        cdef Py_ssize_t size = (  # of the answer
            4 * c.num_actions if function == LEGAL
            else 4 * c.num_outcomes if function == CHANCE
            else 8 * c.num_players if function == RETURNS
            else 4 * c.num_features if function == FEATURES
            else 4 * ARENA_MAX_SIGNALS if function == SIGNALS
            else 4
        )
        state.prepare(c.state_size, filler)
        memcpy(state.data, <const char*>given, c.state_size)
        self.out.prepare(size, filler)
        self.chances.prepare(8 * c.num_outcomes if function == CHANCE else 0, filler)
        cdef int* numbers = <int*>self.out.data
        if function == FEATURES:
            memset(numbers, 0, size)
        dirty_stack(filler)
        if function == PLAYER:
            numbers[0] = checked_player(c, state.data)
        elif function == LEGAL:
            size = 4 * checked_legal(c, state.data, numbers, True)
        elif function == CHANCE:
            size = 4 * checked_chance(c, state.data, numbers, <double*>self.chances.data, True)
        elif function == RETURNS:
            checked_returns(c, state.data, <double*>numbers)
        elif function == SIGNALS:
            size = 4 * checked_signals(c, state.data, argument, seat, numbers)
        elif function == FEATURES:
            c.features(c.rules, state.data, seat, <float*>numbers)
        elif function == START:
            c.start(c.rules, state.data)
        elif function == APPLY:
            c.apply(c.rules, state.data, argument)
        elif function == CENSOR and c.censor != NULL:
            c.censor(c.rules, state.data, seat)
        elif function == DETERMINIZE and c.determinize != NULL:
            c.determinize(c.rules, state.data, seat, &argument)
        name = NAMES[<int>function]
        if not state.is_intact(filler):
            refuse(name, f"wrote outside the state, whose state_size is {c.state_size}")
        if not (self.out.is_intact(filler) and self.chances.is_intact(filler)):
            refuse(name, "wrote outside its buffer: the struct's sizes say how long that is")
        if function >= START:
            refuse_pointers(c, <const uint64_t*>state.data, name)
            return state.data[:c.state_size]
        if memcmp(state.data, <const char*>given, c.state_size):
            refuse(name, "changed the state, which it may only read")
        if function == CHANCE:
            return self.chances.data[:2 * size] + self.out.data[:size]
        return self.out.data[:size]


cdef int refuse_pointers(const arena_game* game, const uint64_t* state, str function) except -1:
    """An address in the game's own library or rules works here, but crashes an entrant."""
    cdef uint64_t code = <size_t><void*>game.apply, rules = <size_t>game.rules
    cdef Py_ssize_t k
    for k in range(game.state_size // 8):
        if state[k] >> 40 == 0:  # the heap may lie this low, but so do ordinary numbers
            continue
        if state[k] - code + NEAR < 2 * NEAR or state[k] - rules < NEAR:
            refuse(function, f"put a pointer in the state, at byte {8 * k}: keep an index instead")


cdef CheckedState new_state(Caller caller, bytes data, int hidden_from=-1):
    cdef CheckedState state = CheckedState.__new__(CheckedState)
    state.caller, state.data, state.seat = caller, data, hidden_from
    state.player = memoryview(caller.call(PLAYER, data)).cast("i")[0]
    return state


@cython.final
cdef class CheckedState:
    """An immutable state, which `Caller.start` leads to. Any fault raises an `ArenaError`."""

    cdef Caller caller
    cdef readonly bytes data
    cdef readonly int player
    cdef int seat  # the one for which it is censored, or -1
    cdef bytes listed  # the moves, once they are known
    cdef object weights

    cdef bytes call(self, Function function, int seat=0, uint64_t argument=0):
        if self.caller is None or not 0 <= seat < self.caller.game.c.num_players:
            raise ValueError("there is no such state or seat")
        return self.caller.call(function, self.data, seat, argument)

    @property
    def moves(self):
        """The legal actions, or chance's outcomes. A censored state has its own seat's only."""
        if self.listed is None:
            if self.player == ARENA_CHANCE and self.seat < 0:
                both = self.call(CHANCE)
                self.weights = memoryview(both[:len(both) // 3 * 2]).cast("d")
                self.listed = both[len(both) // 3 * 2:]
            else:
                is_turn = self.player >= 0 and self.seat in (-1, self.player)
                self.listed = self.call(LEGAL) if is_turn and self.data else b""
        return memoryview(self.listed).cast("i")

    @property
    def chances(self):
        """Of the moves, where chance is to move."""
        return self.weights if len(self.moves) else None

    cdef int require_move(self, int move) except -1:
        cdef Py_ssize_t count = len(self.moves)
        cdef int* moves = <int*><char*>self.listed
        if self.seat >= 0 or not binary_search(moves, moves + count, move):
            raise ValueError("this move is not possible here")

    def after(self, int move):
        self.require_move(move)
        return new_state(self.caller, self.call(APPLY, 0, move))

    def signals(self, int move, int seat):
        """As bytes, four to a signal."""
        self.require_move(move)
        return self.call(SIGNALS, seat, move)

    def returns(self):
        if self.seat >= 0:
            raise ValueError("a censored state has no returns")
        return memoryview(self.call(RETURNS)).cast("d").tolist()

    def censored(self, int seat):
        return self if self.seat >= 0 else new_state(self.caller, self.call(CENSOR, seat), seat)

    def determinized(self, uint64_t seed):
        """Of a state that is censored for the seat to act."""
        if self.player != self.seat or self.caller is None or not self.caller.game.determinizes:
            raise ValueError("this state cannot be determinized")
        return new_state(self.caller, self.call(DETERMINIZE, self.seat, seed))

    def features(self):
        """Of a censored state, as bytes."""
        cdef bytes row = self.call(FEATURES, self.seat)
        cdef const float* numbers = <const float*><const char*>row
        cdef Py_ssize_t k
        for k in range(len(row) // 4):
            if not isfinite(numbers[k]):
                refuse("features", f"gave {numbers[k]} at index {k}: it must give finite numbers")
        return row

    def view(self):
        """Of a censored state, as if the seat had had no signals."""
        if self.caller is None or self.seat < 0:
            raise ValueError("only a censored state has a view")
        cdef GameStruct game = self.caller.game
        cdef bytes whole = self.data.ljust(8 * game.words, b"\0")
        trie = SignalTrie(game.c.num_players)
        self.caller.note(b"view")
        try:
            return new_source(game, trie, <const char*>whole, self.seat, self.seat).view()
        finally:
            self.caller.note(b"")

    def afresh(self):
        """The same state, with nothing remembered, so that the game is asked again."""
        if self.caller is None:
            raise ValueError("there is no such state")
        return new_state(self.caller, self.data, self.seat)
