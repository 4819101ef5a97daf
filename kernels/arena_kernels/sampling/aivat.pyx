"""AIVAT, a control variate for the returns of sampled games (Burch et al. 2018)."""
import numpy as np

from cython.operator cimport dereference
from libc.stdint cimport uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from arena_kernels.exact.flat_tree cimport FlatTree, Node
from arena_kernels.exact.node_values cimport node_values, probs
from arena_kernels.games.rules cimport CHANCE, TERMINAL


def control_variates(
    FlatTree tree not None, const double[::1] strategy not None, vector[bint] known,
    const int[::1] moves not None, const int[::1] lengths not None,
):
    """The control variate of each [game, seat]. Its mean is 0 whatever the unknown seats do.

    The `known` seats play `strategy`; for the others it is only a guess. A *stage* is the list of
    the unknown seats' slots so far, and a *group* holds the nodes of one stage and one information
    set. Given the stage, each node's probability is known exactly. So the estimate that starts at
    the root's value, and gains each unknown action's advantage within its group, is unbiased, and
    the control variate is the return minus it. A forfeited game ends at an unknown seat's turn.
    """
    cdef double[:, ::1] values = node_values(tree, strategy)
    cdef Py_ssize_t size = values.shape[0], seats = tree.num_players
    if <Py_ssize_t>known.size() != seats:
        raise ValueError("expected a flag for each seat")
    cdef double[::1] weights = np.ones(size)
    cdef int[::1] stages = np.zeros(size, np.int32)
    # One stage follows each of a group's actions. The first of them is the group's number.
    cdef unordered_map[uint64_t, int] groups
    cdef pair[uint64_t, int] entry
    cdef vector[int] group_nodes
    cdef vector[double] group_weights = [0], totals = [0] * seats
    cdef Py_ssize_t number, k, seat, group, game, at = 0
    cdef double value
    cdef const Node* node
    for number in range(size):
        node = tree.nodes + number
        if node.player < 0 or known[node.player]:
            for k in range(node.count):
                weights[node.first + k] = weights[number] * probs(tree, node, &strategy[0])[k]
                stages[node.first + k] = stages[number]
            continue
        entry.first = <uint64_t>stages[number] << 32 | node.index
        entry.second = group_weights.size()
        found = groups.insert(entry)
        group = dereference(found.first).second
        if found.second:
            group_nodes.push_back(number)
            group_weights.resize(group + node.count)
            totals.resize((group + node.count) * seats)
        group_weights[group] += weights[number]
        for k in range(node.count):
            weights[node.first + k] = weights[number]
            stages[node.first + k] = group + k
            for seat in range(seats):
                totals[(group + k) * seats + seat] += weights[number] * values[node.first + k, seat]

    cdef double[:, ::1] estimates = np.empty((group_weights.size(), seats))
    cdef double[:, ::1] expected = np.zeros((group_weights.size(), seats))  # of each group
    estimates[0] = values[0]
    for number in group_nodes:
        node = tree.nodes + number
        group = stages[node.first]
        for seat in range(seats):
            for k in range(node.count):
                totals[(group + k) * seats + seat] /= group_weights[group] or 1
                value = totals[(group + k) * seats + seat]
                expected[group, seat] += strategy[node.index + k] * value
            for k in range(node.count):
                estimates[group + k, seat] = estimates[stages[number], seat] + (
                    totals[(group + k) * seats + seat] - expected[group, seat]
                )

    cdef double[:, ::1] out = np.zeros((lengths.shape[0], seats))
    for game in range(lengths.shape[0]):
        if not 0 <= lengths[game] <= moves.shape[0] - at:
            raise ValueError("the games' lengths do not fit their moves")
        number = 0
        for k in range(at, at + lengths[game]):
            number = child(tree, tree.nodes + number, moves[k])
        at += lengths[game]
        node = tree.nodes + number
        if node.player != TERMINAL and (node.player == CHANCE or known[node.player]):
            raise ValueError("a game ends where no unknown seat is to act")
        for seat in range(seats):
            value = expected[stages[node.first], seat] if node.count else values[number, seat]
            out[game, seat] = value - estimates[stages[number], seat]
    return np.asarray(out)


cdef Py_ssize_t child(FlatTree tree, const Node* node, int move) except -1:
    cdef const int* moves = tree.outcomes if node.player == CHANCE else tree.actions
    cdef Py_ssize_t k
    for k in range(node.count):
        if moves[node.index + k] == move:
            return node.first + k
    raise ValueError(f"the move {move} is not in the tree")
