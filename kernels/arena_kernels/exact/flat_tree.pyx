"""Compile a game to flat arrays by walking it once. `flat_tree.pxd` describes the layout."""
import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from arena_kernels.arrays cimport to_array
from arena_kernels.draws cimport next_uniform
from arena_kernels.games.rules cimport CHANCE, TERMINAL
from arena_kernels.games.states cimport SourceBatch, States

from arena_kernels.errors import InconsistentKeysError, NoTreeError

cdef enum:
    MAX_DEPTH = 1000
    PROBE_GROUPS = 8
    PROBES = 16


cdef class FlatTree:
    """Compiles the game in `states`, or raises NoTreeError.

    `sources` has each information set's observation, at `arrays["source_order"]`.
    """

    def __cinit__(self, States states not None, Py_ssize_t max_nodes, Py_ssize_t max_infosets):
        cdef Walk walk = Walk(states, max_nodes, max_infosets)
        if walk.fewest_estimated_nodes() > max_nodes:
            walk.refuse(f"{max_nodes:,} nodes (max_tree_nodes)")
        walk.run()
        self.sources, self.frozen = walk.sources, walk.renumbered()
        arrays, self.depth, walk = self.frozen, walk.depth, None
        for name in list(arrays):  # an array backed by bytes can never be made writable
            array = arrays[name]
            arrays[name] = np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)[:]
        self.num_players = states.num_players
        self.num_slots = len(arrays["actions"])
        self.max_children = arrays["nodes"][:, 1].max()
        self.nodes = <const Node*>address(arrays["nodes"])
        self.chances = <const double*>address(arrays["chances"])
        self.outcomes = <const int*>address(arrays["outcomes"])
        self.payoffs = <const double*>address(arrays["payoffs"])
        self.seat_starts = <const int*>address(arrays["seat_starts"])
        self.starts = <const int*>address(arrays["starts"])
        self.parents = <const int*>address(arrays["parents"])
        self.actions = <const int*>address(arrays["actions"])

    @property
    def arrays(self):
        return {name: array[:] for name, array in self.frozen.items()}

    cdef int check(self, const double[::1] per_slot) except -1:
        if per_slot.shape[0] != self.num_slots:
            raise ValueError(f"expected {self.num_slots} slots, not {per_slot.shape[0]}")


def estimated_nodes(States states not None, Py_ssize_t max_nodes):
    """A low estimate of a tree's size. It stops counting soon after `max_nodes`."""
    return Walk(states, max_nodes, 0).fewest_estimated_nodes()


cdef const void* address(array) except NULL:
    return <const void*><size_t>array.ctypes.data


@cython.final
@cython.internal
cdef class Walk:
    """The depth-first walk. It numbers information sets and slots as it meets them."""

    cdef States states
    cdef SourceBatch sources
    cdef Py_ssize_t players, max_nodes, max_infosets, depth
    cdef vector[int] nodes, outcomes, actions, terminal_slots
    cdef vector[double] chances, payoffs, reaches
    cdef vector[int] infoset_of, seats, starts, parents, first_nodes
    cdef vector[int] last_slots  # each seat's, on the current path

    def __cinit__(self, States states not None, Py_ssize_t max_nodes, Py_ssize_t max_infosets):
        self.states = states
        self.sources = states.new_sources()
        self.players = states.num_players
        self.max_nodes = min(max_nodes, 1 << 28)
        self.max_infosets = max_infosets
        states.reserve(MAX_DEPTH + 1)
        states.identifying = True

    cdef refuse(self, limit):
        raise NoTreeError(f"its tree is past the limit of {limit}")

    cdef double fewest_estimated_nodes(self) except -1:
        """The least of several estimates of the tree's size (Knuth 1975), by random descents.

        Each estimate is unbiased, so if all exceed the limit, the tree very likely does too.
        """
        cdef uint64_t stream = 0
        cdef double fewest = INFINITY, total, width
        cdef Py_ssize_t count
        cdef int player
        for _ in range(PROBE_GROUPS):
            total = 0
            for _ in range(PROBES):
                self.states.reset(0, 0)
                width = 1
                for _ in range(MAX_DEPTH):
                    player = self.states.player(0)
                    if player == TERMINAL or total > PROBES * self.max_nodes:
                        break
                    count = self.states.chance(0) if player == CHANCE else self.states.legal(0)
                    self.states.apply(0, self.states.moves[<int>(count * next_uniform(&stream))])
                    width *= count
                    total += width
            fewest = min(fewest, total / PROBES)
        return fewest

    cdef int run(self) except -1:
        self.nodes.resize(4)
        self.actions.push_back(-1)
        self.starts.push_back(1)
        self.last_slots.resize(self.players)
        self.states.reset(0, 0)
        self.visit(0, 0, 1)

    cdef inline Node* node(self, Py_ssize_t number) noexcept:
        return <Node*>&self.nodes[4 * number]

    cdef int visit(self, Py_ssize_t number, Py_ssize_t depth, double reach) except -1:
        cdef Node node = Node(self.states.player(depth), 0, self.nodes.size() // 4, 0)
        cdef Py_ssize_t k
        cdef int last_slot
        self.depth = max(self.depth, depth)
        if node.player == TERMINAL:
            node.index = self.reaches.size()
            self.reaches.push_back(reach)
            self.payoffs.resize(self.payoffs.size() + self.players)
            self.states.returns(depth, &self.payoffs[node.index * self.players])
            for k in range(self.players):
                self.terminal_slots.push_back(self.last_slots[k])
        elif node.player == CHANCE:
            node.count = self.states.chance(depth)
            node.index = self.outcomes.size()
            for k in range(node.count):
                self.outcomes.push_back(self.states.moves[k])
                self.chances.push_back(self.states.chances[k])
        else:
            node.count = self.states.legal(depth)
            node.index = self.first_slot(number, depth, node.player, node.count)
        self.node(number)[0] = node
        if node.first + node.count > self.max_nodes:
            self.refuse(f"{self.max_nodes:,} nodes (max_tree_nodes)")
        if node.count and depth == MAX_DEPTH:
            self.refuse(f"{<int>MAX_DEPTH:,} moves a game")
        self.nodes.resize(4 * (node.first + node.count))
        for k in range(node.count):
            self.states.copy(depth + 1, depth)
            if node.player == CHANCE:
                self.states.apply(depth + 1, self.outcomes[node.index + k])
                self.visit(node.first + k, depth + 1, reach * self.chances[node.index + k])
            else:
                self.states.apply(depth + 1, self.actions[node.index + k])
                last_slot = self.last_slots[node.player]
                self.last_slots[node.player] = node.index + k
                self.visit(node.first + k, depth + 1, reach)
                self.last_slots[node.player] = last_slot

    cdef int first_slot(self, Py_ssize_t number, Py_ssize_t depth, int seat, int count) except -1:
        cdef Py_ssize_t k, information = self.states.information(depth, seat)
        if information >= <Py_ssize_t>self.infoset_of.size():
            self.infoset_of.resize(2 * information + 1, -1)
        cdef int infoset = self.infoset_of[information]
        if infoset < 0:
            infoset = self.infoset_of[information] = self.seats.size()
            if infoset == self.max_infosets:
                self.refuse(f"{self.max_infosets:,} information sets")
            for k in range(count):
                self.actions.push_back(self.states.moves[k])
            self.starts.push_back(self.actions.size())
            self.seats.push_back(seat)
            self.parents.push_back(self.last_slots[seat])
            self.first_nodes.push_back(number)
            self.states.record(self.sources, depth, seat)
            return self.starts[infoset]
        if self.parents[infoset] != self.last_slots[seat]:
            self.refuse_key(infoset, number, "imperfect recall", "forgets what the seat saw or did")
        for k in range(count):
            if (
                count != self.starts[infoset + 1] - self.starts[infoset]
                or self.actions[self.starts[infoset] + k] != self.states.moves[k]
            ):
                self.refuse_key(infoset, number, "inconsistent keys", "has different legal actions")
        return self.starts[infoset]

    cdef refuse_key(self, int infoset, int number, fault, detail):
        raise InconsistentKeysError(
            f"it has {fault}: seat {self.seats[infoset]}'s key {self.sources[infoset].key!r} "
            f"{detail}, in the histories {self.history(self.first_nodes[infoset])} and "
            f"{self.history(number)}"
        )

    cdef list history(self, int number):
        cdef int parent = number
        cdef Node* node
        moves = []
        while number:
            parent -= 1
            node = self.node(parent)
            if node.first <= number < node.first + node.count:
                k = node.index + number - node.first
                moves.insert(0, self.outcomes[k] if node.player == CHANCE else self.actions[k])
                number = parent
        return moves

    cdef dict renumbered(self):
        """The arrays, with information sets and slots put in order of seat."""
        seats = to_array(self.seats, "i4")
        order = np.argsort(seats, kind="stable")
        old_starts = to_array(self.starts, "i4")
        counts = np.diff(old_starts)[order]
        starts = np.cumsum(np.r_[1, counts], dtype=np.int32)
        old_slots = np.arange(self.actions.size())
        old_slots[1:] += np.repeat(old_starts[order] - starts[:len(order)], counts)
        new_slots = np.argsort(old_slots, kind="stable").astype(np.int32)
        nodes = to_array(self.nodes, "i4").reshape(-1, 4)
        self.nodes = vector[int]()
        deciding = nodes[:, 0] >= 0
        nodes[deciding, 3] = new_slots[nodes[deciding, 3]]
        return {
            "nodes": nodes,
            "chances": to_array(self.chances, "f8"),
            "outcomes": to_array(self.outcomes, "i4"),
            "payoffs": to_array(self.payoffs, "f8").reshape(-1, self.players),
            "reaches": to_array(self.reaches, "f8"),
            "terminal_slots": new_slots[to_array(self.terminal_slots, "i4")].reshape(
                -1, self.players
            ),
            "seat_starts": np.searchsorted(seats[order], range(self.players + 1)).astype(np.int32),
            "starts": starts,
            "parents": new_slots[to_array(self.parents, "i4")[order]],
            "actions": to_array(self.actions, "i4")[old_slots],
            "source_order": order,
        }
