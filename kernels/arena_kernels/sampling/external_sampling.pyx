"""External-sampling Monte Carlo CFR (Lanctot et al. 2009) on a tree's node table."""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_uniform, pick
from arena_kernels.exact.flat_tree cimport FlatTree, Node
from arena_kernels.exact.layers cimport positive
from arena_kernels.games.rules cimport CHANCE, TERMINAL


cdef inline void match(const double* regrets, double* strategy, Py_ssize_t count) noexcept nogil:
    """Regret matching: play in proportion to positive regret, or uniformly where there is none."""
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(count):
        total += positive(regrets[k])
    if total > 0:
        for k in range(count):
            strategy[k] = positive(regrets[k]) / total
    else:
        for k in range(count):
            strategy[k] = 1.0 / count


@cython.final
cdef class ExternalSampling:
    """Updates `regrets` and `average` in place. Nothing else may write to them meanwhile."""

    cdef FlatTree tree
    cdef double[::1] regrets, average
    cdef vector[double] strategy, stack
    cdef uint64_t stream
    cdef double floor, weight
    cdef bint linear
    cdef int traverser
    cdef readonly uint64_t steps  # the decisions so far

    def __cinit__(
        self, FlatTree tree not None, double[::1] regrets not None, double[::1] average not None,
        *, bint floor_regrets, bint linear_averaging,
    ):
        cdef Py_ssize_t infoset, slot
        tree.check(regrets)
        tree.check(average)
        self.tree = tree
        self.regrets = regrets
        self.average = average
        self.floor = 0 if floor_regrets else -INFINITY
        self.linear = linear_averaging
        self.stack.resize((tree.depth + 1) * tree.max_children + 1)
        self.strategy.resize(tree.num_slots)
        for infoset in range(tree.seat_starts[tree.num_players]):
            slot = tree.starts[infoset]
            match(&regrets[slot], &self.strategy[slot], tree.starts[infoset + 1] - slot)

    def run(self, uint64_t seed, uint64_t done, uint64_t count):
        """Iterations done + 1 to done + count, each one traversal for each seat."""
        cdef uint64_t iteration
        cdef int seat
        with nogil:
            for iteration in range(done + 1, done + count + 1):
                self.stream = derive(seed, iteration)
                self.weight = iteration if self.linear else 1
                for seat in range(self.tree.num_players):
                    self.traverser = seat
                    if self.tree.num_players != 2:
                        self.average_own_play()
                    self.traverse(self.tree.nodes, self.stack.data())

    cdef double traverse(self, const Node* node, double* values) noexcept nogil:
        cdef const Node* nodes = self.tree.nodes
        cdef const double* chances
        cdef Py_ssize_t k
        while node.player != self.traverser:
            if node.player == TERMINAL:
                return self.tree.payoffs[node.index * self.tree.num_players + self.traverser]
            if node.player == CHANCE:
                chances = self.tree.chances + node.index
            else:
                chances = &self.strategy[node.index]
                self.steps += 1
                if self.tree.num_players == 2:
                    self.add_to_average(node)
            node = nodes + node.first + pick(chances, node.count, next_uniform(&self.stream))

        cdef double* regrets = &self.regrets[node.index]
        cdef double* strategy = &self.strategy[node.index]
        cdef double mean = 0
        self.steps += node.count
        for k in range(node.count):
            values[k] = self.traverse(nodes + node.first + k, values + node.count)
            mean += strategy[k] * values[k]
        for k in range(node.count):
            regrets[k] = max(regrets[k] + values[k] - mean, self.floor)
        match(regrets, strategy, node.count)
        return mean

    cdef inline void add_to_average(self, const Node* node) noexcept nogil:
        cdef Py_ssize_t slot
        for slot in range(node.index, node.index + node.count):
            self.average[slot] += self.weight * self.strategy[slot]

    cdef void average_own_play(self) noexcept nogil:
        """Play one game with the other seats uniform, recording the traverser's strategy.

        This visits an information set in proportion to the seat's own reach. Averaging at opponent
        nodes does so only with two players: a third player's changing reach would bias it.
        """
        cdef const Node* node = self.tree.nodes
        cdef Py_ssize_t k
        cdef double draw
        while node.player != TERMINAL:
            draw = next_uniform(&self.stream)
            self.steps += node.player != CHANCE
            if node.player == self.traverser:
                self.add_to_average(node)
                k = pick(&self.strategy[node.index], node.count, draw)
            else:
                k = <Py_ssize_t>(draw * node.count)
            node = self.tree.nodes + node.first + k
