"""Expected returns at the nodes of a compiled tree, and of each action."""
import numpy as np

from arena_kernels.games.rules cimport CHANCE, TERMINAL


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
        chances = probs(tree, node, &strategy[0])
        for k in range(node.count):
            for seat in range(tree.num_players):
                values[number, seat] += chances[k] * values[node.first + k, seat]
    return values


def action_values(FlatTree tree not None, const double[::1] strategy not None):
    """For each slot: its information set's reach probability, times the action's value there."""
    cdef double[:, ::1] values = node_values(tree, strategy)
    cdef double[::1] reach = np.ones(values.shape[0]), totals = np.zeros(tree.num_slots)
    cdef Py_ssize_t number, k
    cdef const Node* node
    for number in range(values.shape[0]):
        node = tree.nodes + number
        for k in range(node.count):
            reach[node.first + k] = reach[number] * probs(tree, node, &strategy[0])[k]
            if node.player != CHANCE:
                totals[node.index + k] += reach[number] * values[node.first + k, node.player]
    return np.asarray(totals)
