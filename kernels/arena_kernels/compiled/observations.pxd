cimport cython
from libcpp.vector cimport vector

from arena_kernels.compiled.game_struct cimport GameStruct, Word

cdef enum:
    INLINE_WORDS = 32  # a larger state is allocated apart from its observation source
    SLACK = 64  # spare entries after a buffer, so that a small overrun is reported and not fatal

cdef struct TrieNode:
    int parent, signal


@cython.final
cdef class SignalTrie:
    cdef vector[TrieNode] nodes
    cdef vector[int] table  # the merged nodes, by open addressing; 0 is a free place
    cdef Py_ssize_t seats

    cdef int merged(self, int node, int signal) except -1
    cdef int grow(self) except -1
    cdef vector[int] signals(self, int node) except *
    cdef str key(self, GameStruct game, int node)


@cython.final
cdef class ObservationSource:
    cdef GameStruct game
    cdef SignalTrie trie
    cdef Word* state
    cdef Word room[INLINE_WORDS]
    cdef int seat, node

    cdef int list_legal(self, vector[int]& actions) except -1


cdef inline int appended(SignalTrie trie, int node, int signal) except -1:
    """A new node, even if there is one for the same signals."""
    trie.nodes.push_back(TrieNode(node, signal))
    return trie.nodes.size() - 1


cdef tuple tuple_of(const int* ascending, Py_ssize_t count)
cdef ObservationSource new_source(
    GameStruct game, SignalTrie trie, const void* censored, int seat, int node
)
# The source of an observation of a game with these rules, at its own seat's turn.
cdef ObservationSource source_at_turn(observation, rules)
# Its censored state, which lives as long as the observation does.
cdef const void* state_seen(observation, rules) except NULL
# The observation of the seat to act in a censored state, after these signals.
cdef object observation_of(
    GameStruct game, observation_type, const void* state, const int* signals, Py_ssize_t count
)
