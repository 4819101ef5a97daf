"""Values at the nodes of a compiled tree: how much luck a game had, and what each action earns."""
import numpy as np

from cython.operator cimport dereference
from libc.stdint cimport uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from arena_kernels.flat_tree cimport FlatTree, Node
from arena_kernels.rules cimport CHANCE, TERMINAL


cdef inline const double* odds(FlatTree tree, const Node* node, const double* strategy) noexcept:
    return (tree.chances if node.player == CHANCE else strategy) + node.index


cdef double[:, ::1] node_values(FlatTree tree, const double[::1] strategy):
    """Each seat's expected return from each node on. A child always comes after its parent."""
    tree.check(strategy)
    cdef double[:, ::1] values = np.zeros((len(tree.arrays["nodes"]), tree.num_players))
    cdef Py_ssize_t number, k, seat
    cdef const Node* node
    cdef const double* chances
    for number in reversed(range(values.shape[0])):
        node = tree.nodes + number
        if node.player == TERMINAL:
            for seat in range(tree.num_players):
                values[number, seat] = tree.payoffs[node.index * tree.num_players + seat]
            continue
        chances = odds(tree, node, &strategy[0])
        for k in range(node.count):
            for seat in range(tree.num_players):
                values[number, seat] += chances[k] * values[node.first + k, seat]
    return values


def action_values(FlatTree tree not None, const double[::1] strategy not None):
    """For each slot: the chance of reaching its information set, times its seat's return then."""
    cdef double[:, ::1] values = node_values(tree, strategy)
    cdef double[::1] reach = np.ones(values.shape[0]), totals = np.zeros(tree.num_slots)
    cdef Py_ssize_t number, k
    cdef const Node* node
    for number in range(values.shape[0]):
        node = tree.nodes + number
        for k in range(node.count):
            reach[node.first + k] = reach[number] * odds(tree, node, &strategy[0])[k]
            if node.player != CHANCE:
                totals[node.index + k] += reach[number] * values[node.first + k, node.player]
    return np.asarray(totals)


def luck(
    FlatTree tree not None, const double[::1] strategy not None, vector[bint] known,
    const int[::1] moves not None, const int[::1] lengths not None,
):
    """AIVAT's correction for some games: [game, seat], with a mean of 0 whatever unknown seats do.

    The `known` seats play `strategy`; for the others it is only a guess. A *stage* is the list of
    the unknown seats' slots so far, and a *group* holds the nodes of one stage and one information
    set. Given the stage, the odds of each node are known exactly. So the estimate that starts at
    the root's value, and gains each unknown action's advantage within its group, is unbiased, and
    the luck is all the rest. A game that a fault cut short ends at an unknown seat's turn.
    """
    cdef double[:, ::1] values = node_values(tree, strategy)
    cdef Py_ssize_t size = values.shape[0], seats = tree.num_players
    if <Py_ssize_t>known.size() != seats:
        raise ValueError("expected a flag for each seat")
    cdef double[::1] weights = np.ones(size)
    cdef int[::1] stages = np.zeros(size, np.int32)
    # A group is named by the first of the stages that follow it, one for each action.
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
                weights[node.first + k] = weights[number] * odds(tree, node, &strategy[0])[k]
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
