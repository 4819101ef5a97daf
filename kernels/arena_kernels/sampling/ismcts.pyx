"""ISMCTS: Cowling, Powley and Whitehouse (2012), "Information Set Monte Carlo Tree Search"."""
from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_below, next_uniform
from arena_kernels.games.rules cimport TERMINAL
from arena_kernels.games.states cimport States

cdef enum:
    MAX_MOVES = 200  # in one simulation; a longer game is scored by its returns so far

cdef struct Edge:
    int action, seat
    Py_ssize_t visits
    double total

cdef struct Infoset:
    Py_ssize_t first, count, visits


def search(States states not None, Py_ssize_t simulations, uint64_t seed, double exploration):
    """The most visited action. Each reset of `states` must sample a determinization.

    Every seat has a node for each of its information sets, and chooses there by UCB1. The bonus is
    `exploration` times the standard deviation of the returns so far, so it suits any scale.
    """
    cdef unordered_map[Py_ssize_t, Infoset] nodes
    cdef vector[Edge] edges
    cdef vector[Py_ssize_t] path
    cdef vector[double] returns = [0] * states.num_players
    cdef Py_ssize_t simulation, information, count, k, root = 0
    cdef uint64_t stream
    cdef double total = 0, squares = 0, std = 1
    cdef Infoset* node
    cdef bint in_tree
    cdef int seat
    if simulations < 1:
        raise ValueError("a search needs a simulation")
    states.reserve(1)
    for simulation in range(simulations):
        stream, in_tree = derive(seed, 2 * simulation), True
        states.reset(0, derive(seed, 2 * simulation + 1))
        path.clear()
        for _ in range(MAX_MOVES):
            seat = states.settle(0, &stream)
            if seat == TERMINAL:
                break
            count = states.legal(0)
            if not in_tree:
                states.apply(0, states.moves[next_below(&stream, count)])
                continue
            information = states.information(0, seat)
            root = information if path.empty() else root
            node = &nodes[information]
            if node.count == 0:
                node.first, node.count, in_tree = edges.size(), count, False
                for k in range(count):
                    edges.push_back(Edge(states.moves[k], seat, 0, 0))
            k = select(&edges[node.first], node, exploration * std, next_uniform(&stream))
            if node.count != count or edges[node.first + k].action != states.moves[k]:
                raise ValueError("one information set has different legal actions")
            node.visits += 1
            path.push_back(node.first + k)
            states.apply(0, states.moves[k])
        if path.empty():
            raise ValueError("a sampled state has nobody to act")
        states.returns(0, returns.data())
        for k in path:
            edges[k].visits += 1
            edges[k].total += returns[edges[k].seat]
        total += returns[edges[path[0]].seat]
        squares += returns[edges[path[0]].seat] ** 2
        std = sqrt(max(squares - total * total / (simulation + 1), 0.0) / (simulation + 1)) or 1
    node = &nodes[root]
    tried = [edges[k] for k in range(node.first, node.first + node.count)]
    return max([(edge["visits"], edge["total"], edge["action"]) for edge in tried])[2]


cdef Py_ssize_t select(const Edge* edges, const Infoset* node, double bonus, double draw) noexcept:
    """UCB1. Untried actions come first, scanning from a random offset."""
    cdef Py_ssize_t step, k, best = 0, start = <Py_ssize_t>(draw * node.count)
    cdef double score, most = -INFINITY, log_visits = log(max(node.visits, 1))
    for step in range(node.count):
        k = (start + step) % node.count
        if edges[k].visits == 0:
            return k
        score = edges[k].total / edges[k].visits + bonus * sqrt(log_visits / edges[k].visits)
        if score > most:
            most, best = score, k
    return best
