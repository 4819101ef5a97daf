"""Play deals straight through a compiled tree, with the draws that `rollouts.pyx` would make."""
import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive
from arena_kernels.exact.flat_tree cimport FlatTree, Node
from arena_kernels.games.rules cimport CHANCE, TERMINAL

cdef extern from "<math.h>" nogil:
    double ceil(double number)

cdef enum:
    MAX_GAMES = 100_000_000
    RUN = 8  # moves that are copied at once


cdef struct Leaf:
    Py_ssize_t start  # of its moves in `paths`
    int length, payoffs


@cython.final
@cython.internal
cdef class Descent:
    """All the games that reach a node are split among its children together.

    They share its probabilities and the number of draws so far, so each costs one draw and a
    comparison or two. Games are numbered from 0.
    """

    cdef FlatTree tree
    cdef const double* strategy
    cdef uint64_t first_deal
    cdef vector[uint64_t] roots, drawn  # chance's and each seat's stream, and its draws so far
    cdef vector[int] path, paths, leaf_of
    cdef vector[Leaf] leaves

    cdef int visit(
        self, const Node* node, Py_ssize_t size, int* games, int* spare, int64_t* draws
    ) except -1 nogil:
        """`spare` and `draws` have room for as many as `games`. All three are overwritten."""
        if node.player == TERMINAL:
            return self.arrive(node, size, games)
        cdef bint dealing = node.player == CHANCE
        cdef const double* chances = (self.tree.chances if dealing else self.strategy) + node.index
        cdef const int* moves = (self.tree.outcomes if dealing else self.tree.actions) + node.index
        cdef uint64_t root = self.roots[1 + node.player], number = self.drawn[1 + node.player]
        cdef uint64_t first_deal = self.first_deal
        cdef Py_ssize_t k, taken, last = node.count - 1
        cdef double total = 0
        for k in range(size):  # as `next_uniform`, before its division by 2**53
            draws[k] = derive(derive(root, first_deal + games[k]), number) >> 11
        while last and chances[last] == 0:  # as `pick`
            last -= 1
        self.drawn[1 + node.player] += 1
        self.path.push_back(0)
        for k in range(last + 1):
            self.path[self.path.size() - 1] = moves[k]
            if k == last:
                self.visit(self.tree.nodes + node.first + k, size, games, spare, draws)
                break
            total += chances[k]
            taken = take_below(<int64_t>ceil(min(total, 1.0) * 2.0**53), size, games, spare, draws)
            if taken:
                self.visit(self.tree.nodes + node.first + k, taken, spare, games, draws)
            size, games, spare, draws = size - taken, games + taken, spare + taken, draws + taken
            if not size:
                break
        self.path.pop_back()
        self.drawn[1 + node.player] -= 1

    cdef int arrive(self, const Node* node, Py_ssize_t size, const int* games) except -1 nogil:
        cdef int* leaf_of = self.leaf_of.data()
        cdef Py_ssize_t k, leaf = self.leaves.size()
        for k in range(size):
            leaf_of[games[k]] = leaf
        self.leaves.push_back(Leaf(self.paths.size(), self.path.size(), node.index))
        self.paths.insert(self.paths.end(), self.path.begin(), self.path.end())


cdef inline Py_ssize_t take_below(
    int64_t bound, Py_ssize_t size, int* games, int* taken, int64_t* draws
) noexcept nogil:
    """Move the games whose draws are below `bound` to `taken`, and the others to the end."""
    cdef Py_ssize_t k, count = 0
    cdef int64_t draw
    cdef int game
    for k in range(size - 1, -1, -1):  # both are written, so that no branch is needed
        game, draw = games[k], draws[k]
        taken[count], games[k + count], draws[k + count] = game, game, draw
        count += draw < bound
    return count


def play_tree(
    FlatTree tree not None, const double[::1] strategy not None, vector[uint64_t] roots,
    uint64_t first_deal, Py_ssize_t count,
):
    """Play deals with every seat tabulated. Returns [deals, seats], all moves, and game lengths."""
    cdef Py_ssize_t game, k, length = 0, players = tree.num_players
    tree.check(strategy)
    if <Py_ssize_t>roots.size() != players + 1 or not 0 < count <= MAX_GAMES:
        raise ValueError("expected some deals, and a stream for chance and for each seat")
    cdef Descent descent = Descent()
    descent.tree, descent.strategy = tree, &strategy[0]
    descent.first_deal, descent.roots = first_deal, roots
    descent.drawn.resize(players + 1)
    descent.leaf_of.resize(count)
    cdef int[::1] games = np.arange(count, dtype=np.int32), lengths = np.empty(count, np.int32)
    cdef double[:, ::1] returns = np.empty((count, players))
    with nogil:  # the results are not written yet, so their arrays serve as the spare room
        descent.visit(tree.nodes, count, &games[0], &lengths[0], <int64_t*>&returns[0, 0])

    # Whole runs are copied, and the next game's moves overwrite what is too much.
    cdef int[::1] moves = np.empty(count * tree.depth + RUN, np.int32)
    cdef int* out = &moves[0]
    descent.paths.resize(descent.paths.size() + tree.depth + RUN)
    cdef const int* paths = descent.paths.data()
    cdef Py_ssize_t runs = (tree.depth + RUN - 1) // RUN
    cdef Leaf leaf
    with nogil:
        for game in range(count):
            leaf = descent.leaves[descent.leaf_of[game]]
            for k in range(runs):
                memcpy(out + length + k * RUN, paths + leaf.start + k * RUN, RUN * sizeof(int))
            for k in range(players):
                returns[game, k] = tree.payoffs[leaf.payoffs * players + k]
            lengths[game] = leaf.length
            length += leaf.length
    return np.asarray(returns), np.asarray(moves)[:length], np.asarray(lengths)
