"""Information-set Monte Carlo tree search (Cowling, Powley and Whitehouse 2012)."""
from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport uint64_t
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_below, next_uniform
from arena_kernels.rules cimport TERMINAL
from arena_kernels.states cimport States

cdef enum:
    MAX_MOVES = 200  # in one simulation; a longer game counts with what has been earned

cdef struct Edge:
    int action, seat
    Py_ssize_t visits
    double total

cdef struct Branch:
    Py_ssize_t first, count, visits


def search(States worlds not None, Py_ssize_t simulations, uint64_t seed, double exploration):
    """The most visited action. Each reset of `worlds` is a state that the searcher may be in.

    Every seat has a node for each of its information sets, and chooses there by UCB1. The bonus is
    `exploration` times the spread of the returns so far, so it suits a game of any scale.
    """
    cdef unordered_map[Py_ssize_t, Branch] branches
    cdef vector[Edge] edges
    cdef vector[Py_ssize_t] path
    cdef vector[double] returns = [0] * worlds.num_players
    cdef Py_ssize_t simulation, information, count, k, root = 0
    cdef uint64_t stream
    cdef double total = 0, squares = 0, spread = 1
    cdef Branch* branch
    cdef bint in_tree
    cdef int seat
    if simulations < 1:
        raise ValueError("a search needs a simulation")
    worlds.reserve(1)
    for simulation in range(simulations):
        stream, in_tree = derive(seed, 2 * simulation), True
        worlds.reset(0, derive(seed, 2 * simulation + 1))
        path.clear()
        for _ in range(MAX_MOVES):
            seat = worlds.settle(0, &stream)
            if seat == TERMINAL:
                break
            count = worlds.legal(0)
            if not in_tree:
                worlds.apply(0, worlds.moves[next_below(&stream, count)])
                continue
            information = worlds.information(0, seat)
            root = information if path.empty() else root
            branch = &branches[information]
            if branch.count == 0:
                branch.first, branch.count, in_tree = edges.size(), count, False
                for k in range(count):
                    edges.push_back(Edge(worlds.moves[k], seat, 0, 0))
            k = select(&edges[branch.first], branch, exploration * spread, next_uniform(&stream))
            if branch.count != count or edges[branch.first + k].action != worlds.moves[k]:
                raise ValueError("one information set has different legal actions")
            branch.visits += 1
            path.push_back(branch.first + k)
            worlds.apply(0, worlds.moves[k])
        if path.empty():
            raise ValueError("a sampled state has nobody to act")
        worlds.returns(0, returns.data())
        for k in path:
            edges[k].visits += 1
            edges[k].total += returns[edges[k].seat]
        total += returns[edges[path[0]].seat]
        squares += returns[edges[path[0]].seat] ** 2
        spread = sqrt(max(squares - total * total / (simulation + 1), 0.0) / (simulation + 1)) or 1
    branch = &branches[root]
    tried = [edges[k] for k in range(branch.first, branch.first + branch.count)]
    return max([(edge["visits"], edge["total"], edge["action"]) for edge in tried])[2]


cdef Py_ssize_t select(const Edge* edges, const Branch* branch, double bonus, double draw) noexcept:
    """Untried actions come first, from a random place on."""
    cdef Py_ssize_t step, k, best = 0, start = <Py_ssize_t>(draw * branch.count)
    cdef double score, most = -INFINITY, doubt = log(max(branch.visits, 1))
    for step in range(branch.count):
        k = (start + step) % branch.count
        if edges[k].visits == 0:
            return k
        score = edges[k].total / edges[k].visits + bonus * sqrt(doubt / edges[k].visits)
        if score > most:
            most, best = score, k
    return best
