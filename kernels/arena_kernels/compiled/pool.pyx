"""The pool of states of a compiled game."""
import numpy as np

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from arena_kernels.arrays cimport address_of
from arena_kernels.compiled.game_struct cimport (
    GameStruct, Word, checked_chance, checked_legal, checked_player, checked_returns,
    checked_signals, refuse,
)
from arena_kernels.compiled.observations cimport (
    SLACK, ObservationSource, SignalTrie, appended, new_source, source_at_turn, tuple_of,
)
from arena_kernels.draws cimport digest
from arena_kernels.games.rules cimport CHANCE
from arena_kernels.games.states cimport SourceBatch, States
from arena_kernels.headers.arena_game cimport ARENA_MAX_SIGNALS, arena_game
from arena_kernels.learning.threads cimport parts_for, start_of

from arena_kernels.errors import ArenaError

cdef enum:
    MANY_ACTIONS = 64  # an observation lists more legal ones only if they are read
    MAX_COUNTED = 1024  # in a game with more actions, they are not even counted till then
    CHECK_PERIOD = 31  # a prime, so that it does not keep step with a batch or a game
    LEAST_FEATURES = 4096  # for a thread
    GUARD = 0x5AFE_C0DE

cdef struct Trailer:  # the word after each state
    int guard
    int player  # asked for once after each move


cdef inline void copy_words(Word* to, const Word* source, Py_ssize_t count) noexcept:
    """Up to four words are copied without a call."""
    if count > 4:
        memcpy(to, source, count * sizeof(Word))
    elif count > 1:
        memcpy(to, source, 2 * sizeof(Word))
        memcpy(to + count - 2, source + count - 2, 2 * sizeof(Word))
    else:
        to[0] = source[0]


cdef inline int require_guard(const Word* after, str function) except -1:
    if (<const Trailer*>after).guard != GUARD:
        refuse(function, "wrote past the end of the state")
    return 0


@cython.final
@cython.internal
cdef class CompiledSourceBatch(SourceBatch):
    cdef CompiledStates pool
    cdef vector[Word] states
    cdef vector[int] seats, nodes

    def __len__(self):
        return self.seats.size()

    def __getitem__(self, index):
        cdef Py_ssize_t k = range(len(self))[index]
        cdef Word* state = &self.states[k * self.pool.words]
        return self.pool.observation(state, self.seats[k], self.nodes[k])

    @cython.nonecheck(True)
    def features(self):
        rows = np.empty((len(self), self.pool.num_features), np.float32)
        self.pool.write_features(self.states.data(), self.seats, <float*>address_of(rows, True))
        return rows


@cython.final
cdef class CompiledStates(States):
    """`observation_type(seat, legal_actions, num_actions, source)` makes an observation.

    Without `keys`, signals are not tracked: memory stays flat, and every key is just the seat.
    With `seen`, an observation, each reset samples a determinization: a state consistent with it.
    `information` is then a hash of the state as censored for the seat.
    """

    cdef GameStruct game
    cdef arena_game c  # a copy of the game's, which saves each call a load
    cdef object observation_type
    cdef SignalTrie trie
    cdef ObservationSource seen
    cdef bint tracking
    cdef int unchecked  # how many more lists of moves may pass before one is checked whole
    cdef Py_ssize_t words
    cdef vector[Word] buffer, scratch  # each state is followed by a `Trailer`
    cdef vector[Word] batch  # of censored states
    cdef vector[int] nodes  # [cell, seat] into `trie`
    cdef vector[uint32_t] hashes  # of the censored state at each node of `trie`, or 0
    cdef int signals[ARENA_MAX_SIGNALS + SLACK]

    def __cinit__(
        self, GameStruct game not None, observation_type, *, keys=True, seen=None, max_length=0
    ):
        States.__init__(self, None, *game.sizes, max_length)
        self.game, self.c, self.words = game, game.c, game.words
        self.observation_type, self.tracking = observation_type, keys
        if seen is not None:
            if not game.determinizes:
                raise ArenaError("the game has no determinize(), which search needs")
            self.seen = source_at_turn(seen, game.rules)
            if self.seen.game.sizes != game.sizes or self.seen.game.words != game.words:
                raise ArenaError("this needs an observation of the game with the same parameters")
        self.trie = SignalTrie(self.num_players)
        self.scratch.resize(self.words + 1)
        (<Trailer*>&self.scratch[self.words]).guard = GUARD
        self.moves.resize(max(self.c.num_actions, self.c.num_outcomes) + SLACK)
        self.chances.resize(self.c.num_outcomes + SLACK)

    def __init__(self, *args, **kwargs):
        pass

    cdef inline Word* at(self, Py_ssize_t cell) noexcept:
        return &self.buffer[cell * (self.words + 1)]

    cdef int reserve(self, Py_ssize_t cells) except -1:
        if cells * (self.words + 1) > <Py_ssize_t>self.buffer.size():
            self.nodes.resize(cells * self.num_players)
            self.buffer.resize(cells * (self.words + 1))

    cdef int reset(self, Py_ssize_t cell, uint64_t seed) except -1:
        cdef Word* state = self.at(cell)
        cdef int seat
        (<Trailer*>(state + self.words)).guard = GUARD
        if self.seen is None:
            memset(state, 0, self.words * sizeof(Word))
            self.c.start(self.c.rules, state)
            self.changed(state, "start")
        else:
            copy_words(state, self.seen.state, self.words)
            if self.c.determinize != NULL:
                self.c.determinize(self.c.rules, state, self.seen.seat, &seed)
            self.changed(state, "determinize")
        for seat in range(self.num_players):
            self.nodes[cell * self.num_players + seat] = seat

    cdef int copy(self, Py_ssize_t cell, Py_ssize_t source) except -1:
        cdef Py_ssize_t seat, players = self.num_players
        copy_words(self.at(cell), self.at(source), self.words + 1)
        for seat in range(players):
            self.nodes[cell * players + seat] = self.nodes[source * players + seat]

    cdef int player(self, Py_ssize_t cell) except -3:
        return (<Trailer*>(self.at(cell) + self.words)).player

    cdef Py_ssize_t legal(self, Py_ssize_t cell) except -1:
        if self.player(cell) < 0:
            raise ValueError("nobody is to act in this state")
        return checked_legal(&self.c, self.at(cell), self.moves.data(), self.is_due())

    cdef Py_ssize_t chance(self, Py_ssize_t cell) except -1:
        cdef bint whole = self.is_due()
        return checked_chance(&self.c, self.at(cell), self.moves.data(), self.chances.data(), whole)

    cdef inline bint is_due(self) noexcept:
        """Whether to check the whole of the next list of moves, which costs a tenth of a step.

        A tree has every list checked. Sampled games have one in `CHECK_PERIOD`, which soon finds
        any fault that is common enough to move their means.
        """
        if self.unchecked and not self.identifying:
            self.unchecked -= 1
            return False
        self.unchecked = CHECK_PERIOD - 1
        return True

    cdef int apply(self, Py_ssize_t cell, int move) except -1:
        cdef Word* state = self.at(cell)
        if self.tracking:
            self.track(state, move, &self.nodes[cell * self.num_players])
        self.c.apply(self.c.rules, state, move)
        self.changed(state, "apply")

    cdef inline int changed(self, Word* state, str function) except -1:
        cdef Word* after = state + self.words
        require_guard(after, function)
        (<Trailer*>after).player = checked_player(&self.c, state)
        return 0

    cdef int track(self, const Word* state, int move, int* nodes) except -1:
        cdef int seat, k
        for seat in range(self.num_players):
            for k in range(checked_signals(&self.c, state, move, seat, self.signals)):
                if self.identifying:
                    nodes[seat] = self.trie.merged(nodes[seat], self.signals[k])
                else:
                    nodes[seat] = appended(self.trie, nodes[seat], self.signals[k])

    cdef int returns(self, Py_ssize_t cell, double* out) except -1:
        checked_returns(&self.c, self.at(cell), out)

    cdef inline const Word* censored(self, Py_ssize_t cell, int seat) except NULL:
        if self.c.censor == NULL:
            return self.at(cell)
        cdef Word* copy = self.scratch.data()
        copy_words(copy, self.at(cell), self.words)
        self.c.censor(self.c.rules, copy, seat)
        require_guard(copy + self.words, "censor")
        return copy

    cdef int features(self, Py_ssize_t cell, int seat, float* out) except -1:
        self.c.features(self.c.rules, self.censored(cell, seat), seat, out)

    cdef int features_of(self, vector[Py_ssize_t]& cells, vector[int]& seats, float* out) except -1:
        cdef Py_ssize_t k
        self.batch.resize(cells.size() * self.words)
        for k in range(<Py_ssize_t>cells.size()):
            copy_words(&self.batch[k * self.words], self.censored(cells[k], seats[k]), self.words)
        self.write_features(self.batch.data(), seats, out)

    cdef void write_features(self, const Word* censored, vector[int]& seats, float* out) noexcept:
        cdef Py_ssize_t k, count = seats.size(), width = self.num_features
        cdef int part, parts = parts_for(count * width, LEAST_FEATURES)
        for part in prange(parts if width else 0, nogil=True, num_threads=parts, schedule="static"):
            for k in range(start_of(part, parts, count), start_of(part + 1, parts, count)):
                memset(out + k * width, 0, width * sizeof(float))
                self.c.features(self.c.rules, censored + k * self.words, seats[k], out + k * width)

    cdef Py_ssize_t information(self, Py_ssize_t cell, int seat) except -1:
        if self.seen is not None:
            return digest(self.censored(cell, seat), self.words * sizeof(Word)) >> 2
        if self.identifying and self.tracking and self.c.censor != NULL:
            self.require_one_censored_state(cell, seat)
        return self.node(cell, seat)

    cdef int require_one_censored_state(self, Py_ssize_t cell, int seat) except -1:
        """A tree keeps one observation of an information set, so all of them must be the same."""
        cdef const Word* censored = self.censored(cell, seat)
        cdef size_t node = self.node(cell, seat)
        cdef uint64_t total = 0
        cdef Py_ssize_t k
        for k in range(self.words):
            total = (total ^ total >> 32 ^ censored[k]) * 0x9E3779B97F4A7C15ULL
        if node >= self.hashes.size():
            self.hashes.resize(2 * node + 1)
        if self.hashes[node] and self.hashes[node] != total >> 32 | 1:
            refuse(
                "censor",
                f"gave two different states for the key {self.trie.key(self.game, node)!r}: either "
                "it leaves a secret, or signals() leaves out something that the seat saw or did",
            )
        self.hashes[node] = total >> 32 | 1

    cdef inline int node(self, Py_ssize_t cell, int seat) noexcept:
        return self.nodes[cell * self.num_players + seat]

    cdef object observation(self, const Word* censored, int seat, int node):
        cdef ObservationSource source = new_source(self.game, self.trie, censored, seat, node)
        cdef Py_ssize_t count = 0
        if self.c.player(self.c.rules, censored) == seat:
            count = self.num_actions
            if count <= MAX_COUNTED:
                count = checked_legal(&self.c, censored, self.moves.data(), True)
        legal = source.legal_actions if count > MANY_ACTIONS else tuple_of(self.moves.data(), count)
        return self.observation_type(seat, legal, self.num_actions, source)

    cdef object observe(self, Py_ssize_t cell, int seat):
        return self.observation(self.censored(cell, seat), seat, self.node(cell, seat))

    cdef SourceBatch new_sources(self):
        cdef CompiledSourceBatch sources = CompiledSourceBatch()
        sources.pool = self
        return sources

    cdef int record(self, SourceBatch sources, Py_ssize_t cell, int seat) except -1:
        cdef CompiledSourceBatch seen = <CompiledSourceBatch>sources
        cdef Word* censored = <Word*>self.censored(cell, seat)
        seen.states.insert(seen.states.end(), censored, censored + self.words)
        seen.seats.push_back(seat)
        seen.nodes.push_back(self.node(cell, seat))


cdef class SingleState:
    """One state of a compiled game, with every argument checked, for use from Python."""

    cdef CompiledStates pool

    def __cinit__(self, GameStruct game not None, observation_type, seen=None, uint64_t seed=0):
        """The initial state, or else a determinization of `seen`, whose keys start empty."""
        self.pool = CompiledStates(game, observation_type, seen=seen)
        self.pool.reserve(1)
        self.pool.reset(0, seed)

    def clone(self):
        cdef SingleState other = SingleState(self.pool.game, self.pool.observation_type)
        other.pool.buffer = self.pool.buffer
        other.pool.nodes = self.pool.nodes
        other.pool.trie = self.pool.trie
        return other

    def current_player(self):
        return self.pool.player(0)

    def legal_actions(self):
        cdef Py_ssize_t count = self.pool.legal(0) if self.pool.player(0) >= 0 else 0
        return tuple_of(self.pool.moves.data(), count)

    def chance_outcomes(self):
        cdef Py_ssize_t k, count = self.pool.chance(0) if self.pool.player(0) == CHANCE else 0
        return [(self.pool.moves[k], self.pool.chances[k]) for k in range(count)]

    def apply(self, move):
        possible = self.legal_actions() or tuple(dict(self.chance_outcomes()))
        if move not in possible:
            if len(possible) > MANY_ACTIONS:
                possible = f"({', '.join(map(str, possible[:5]))}, ..., {max(possible)})"
            raise ArenaError(f"{move!r} is not a legal move here; the legal ones are {possible}")
        self.pool.apply(0, move)

    def returns(self):
        cdef vector[double] out
        out.resize(self.pool.num_players)
        self.pool.returns(0, out.data())
        return tuple(out)

    def observe(self, seat):
        if not 0 <= seat < self.pool.num_players:
            raise ArenaError(f"there is no seat {seat} among {self.pool.num_players} players")
        return self.pool.observe(0, seat)
