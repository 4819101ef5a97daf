"""What an observation of a compiled game reads: a censored state, and its seat's signals."""
import numpy as np

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport binary_search

from arena_kernels.compiled.game_struct cimport checked_legal, identity_of
from arena_kernels.draws cimport derive, digest

from arena_kernels.errors import ArenaError

cdef list numbers = []  # 0, 1, 2, ...: making thousands anew is most of the cost of a long tuple


cdef tuple tuple_of(const int* ascending, Py_ssize_t count):
    cdef tuple actions = PyTuple_New(count)
    cdef Py_ssize_t k
    if count and ascending[count - 1] >= len(numbers):
        numbers.extend(range(len(numbers), ascending[count - 1] + 1))
    for k in range(count):
        number = numbers[ascending[k]]
        Py_INCREF(number)
        PyTuple_SET_ITEM(actions, k, number)
    return actions


cdef inline size_t place_of(int node, int signal) noexcept:
    return (<uint64_t>node << 32 | <uint32_t>signal) * 0x9E3779B97F4A7C15ULL >> 32


@cython.final
cdef class SignalTrie:
    """Each node is a sequence of signals: an information state. Node s is seat s's empty one."""

    def __cinit__(self, Py_ssize_t seats):
        self.seats = seats
        self.nodes.resize(seats)

    cdef int merged(self, int node, int signal) except -1:
        """The one node for these signals."""
        if 2 * self.nodes.size() >= self.table.size():
            self.grow()
        cdef size_t mask = self.table.size() - 1, place = place_of(node, signal) & mask
        cdef int child = self.table[place]
        while child:
            if self.nodes[child].parent == node and self.nodes[child].signal == signal:
                return child
            place = (place + 1) & mask
            child = self.table[place]
        self.table[place] = appended(self, node, signal)
        return self.table[place]

    cdef int grow(self) except -1:
        cdef size_t node, place, size = 64
        while size <= 2 * self.nodes.size():
            size *= 2
        self.table.assign(size, 0)
        for node in range(self.seats, self.nodes.size()):
            place = place_of(self.nodes[node].parent, self.nodes[node].signal) & (size - 1)
            while self.table[place]:
                place = (place + 1) & (size - 1)
            self.table[place] = node

    cdef vector[int] signals(self, int node) except *:
        """The latest first."""
        cdef vector[int] signals
        signals.reserve(32)
        while node >= self.seats:
            signals.push_back(self.nodes[node].signal)
            node = self.nodes[node].parent
        return signals

    cdef str key(self, GameStruct game, int node):
        cdef list tokens = []
        while node >= self.seats:
            tokens.append(game.token_of(self.nodes[node].signal))
            node = self.nodes[node].parent
        tokens.append(f"p{node}")
        tokens.reverse()
        return " ".join(tokens)


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class ObservationSource:
    """A censored state and its seat's signals, from which an observation computes lazy fields."""

    def __dealloc__(self):
        if self.state != &self.room[0]:
            PyMem_Free(self.state)

    @cython.nonecheck(True)
    def key(self):
        return self.trie.key(self.game, self.node)

    @cython.nonecheck(True)
    def features(self):
        row = np.zeros(self.game.c.num_features, np.float32)
        cdef float[::1] out = row
        if self.game.c.num_features:
            self.game.c.features(self.game.c.rules, self.state, self.seat, &out[0])
        return row

    @cython.nonecheck(True)
    def view(self):
        if self.game.view is not None:
            view = self.game.view((<char*>self.state)[:self.game.c.state_size], self.seat)
        elif self.game.c.view != NULL:
            view = self.game.c.view(self.game.c.rules, self.state, self.seat)
        else:
            return self.key()
        return view((<list>self.trie.signals(self.node))[::-1]) if callable(view) else view

    @cython.nonecheck(True)
    cdef int list_legal(self, vector[int]& actions) except -1:
        actions.resize(self.game.c.num_actions + SLACK)
        if self.game.c.player(self.game.c.rules, self.state) != self.seat:
            return 0
        return checked_legal(&self.game.c, self.state, actions.data(), True)

    def legal_actions(self):
        cdef vector[int] actions
        cdef int count = self.list_legal(actions)
        return tuple_of(actions.data(), count)

    def legal_mask(self):
        cdef vector[int] actions
        cdef Py_ssize_t k, count = self.list_legal(actions)
        mask = np.zeros(self.game.c.num_actions, np.bool_)
        cdef unsigned char[::1] out = mask.view(np.uint8)
        for k in range(count):
            out[actions[k]] = True
        return mask

    def is_legal(self, action):
        cdef vector[int] actions
        cdef int count = self.list_legal(actions)
        if not 0 <= action < self.game.c.num_actions:
            return False
        return binary_search(actions.begin(), actions.begin() + count, <int>action)

    @cython.nonecheck(True)
    def portable(self):
        """Serialize: the censored state, the seat's own signals (latest first), a checksum."""
        cdef vector[int] signals = self.trie.signals(self.node)
        signals.push_back(checksum(self, signals.data(), signals.size()))
        state = (<char*>self.state)[:self.game.words * sizeof(Word)]
        return state + (<char*>signals.data())[:signals.size() * sizeof(int)]


cdef ObservationSource new_source(
    GameStruct game, SignalTrie trie, const void* censored, int seat, int node
):
    cdef ObservationSource source = ObservationSource.__new__(ObservationSource)
    cdef size_t size = game.words * sizeof(Word)
    source.state = <Word*>PyMem_Malloc(size) if game.words > INLINE_WORDS else &source.room[0]
    if source.state == NULL:
        raise MemoryError
    memcpy(source.state, censored, size)
    source.game, source.trie, source.seat, source.node = game, trie, seat, node
    return source


cdef int checksum(ObservationSource source, const int* signals, Py_ssize_t count) noexcept:
    """The rules do not validate a state or its signals, so deserialization checks this first."""
    cdef uint64_t total = digest(source.state, source.game.words * sizeof(Word))
    cdef Py_ssize_t k
    total = derive(derive(total, source.game.c.num_features), source.game.c.num_actions)
    for k in range(count):
        total = derive(total, signals[k])
    return <int>derive(total, source.seat)


def source_from_bytes(GameStruct game not None, int seat, bytes data not None):
    """Deserialize the result of `ObservationSource.portable`."""
    cdef Py_ssize_t k, size = game.words * sizeof(Word)
    cdef Py_ssize_t count = (len(data) - size) // <Py_ssize_t>sizeof(int) - 1
    if count < 0 or not 0 <= seat < game.c.num_players:
        raise ValueError("these bytes are no observation of this game")
    cdef SignalTrie trie = SignalTrie(game.c.num_players)
    trie.nodes.reserve(game.c.num_players + count)
    cdef ObservationSource source = new_source(game, trie, <const char*>data, seat, seat)
    cdef const int* signals = <const int*>(<const char*>data + size)
    if signals[count] != checksum(source, signals, count):
        raise ValueError("these bytes are no observation of this game")
    for k in reversed(range(count)):
        source.node = appended(trie, source.node, signals[k])
    return source


cdef ObservationSource source_at_turn(observation, rules):
    given = observation._source
    cdef ObservationSource source = given if type(given) is ObservationSource else None
    cdef GameStruct own = None if source is None else source.game
    if own is None or not (own.rules is rules or own.identity == identity_of(rules)):
        raise ArenaError("this needs an observation as the same game gave it, not a rebuilt one")
    if own.c.player(own.c.rules, source.state) != source.seat:
        raise ArenaError(f"it is not seat {source.seat}'s turn in this observation")
    return source


cdef const void* state_seen(observation, rules) except NULL:
    return source_at_turn(observation, rules).state


cdef object observation_of(
    GameStruct game, observation_type, const void* state, const int* signals, Py_ssize_t count
):
    cdef SignalTrie trie = SignalTrie(game.c.num_players)
    cdef int seat = game.c.player(game.c.rules, state)
    cdef ObservationSource source = new_source(game, trie, state, seat, seat)
    cdef Py_ssize_t k
    for k in range(count):
        source.node = appended(trie, source.node, signals[k])
    return observation_type(seat, source.legal_actions, game.c.num_actions, source)
