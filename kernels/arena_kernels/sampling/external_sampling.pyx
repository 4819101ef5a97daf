"""External-sampling Monte Carlo CFR (Lanctot et al. 2009) on a tree's node table."""
cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_uniform, pick
from arena_kernels.exact.flat_tree cimport FlatTree, Node
from arena_kernels.games.rules cimport CHANCE, TERMINAL


cdef inline double positive(double value) noexcept nogil:
    """Exactly max(value, 0), in a form that compiles to no branch."""
    return 0.5 * (value + fabs(value))


cdef inline void match(const double* regrets, double* strategy, Py_ssize_t count) noexcept nogil:
    """Regret matching: play in proportion to positive regret, or uniformly where there is none."""
    cdef Py_ssize_t k
    cdef double total = 0, uniform
    for k in range(count):
        total += positive(regrets[k])
    uniform = total <= 0
    total += uniform * count
    for k in range(count):
        strategy[k] = (positive(regrets[k]) + uniform) / total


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

    # Nodes with two or three actions are the commonest. Passing those counts as constants has the
    # compiler unroll every loop over the actions.

    cdef inline double traverse(self, const Node* node, double* values) noexcept nogil:
        cdef const Node* nodes = self.tree.nodes
        cdef Py_ssize_t k
        while node.player != self.traverser:
            if node.player == TERMINAL:
                return self.tree.payoffs[node.index * self.tree.num_players + self.traverser]
            if node.player == CHANCE:
                k = pick(self.tree.chances + node.index, node.count, next_uniform(&self.stream))
            elif node.count == 2:
                k = self.sample(node.index, 2)
            elif node.count == 3:
                k = self.sample(node.index, 3)
            else:
                k = self.sample(node.index, node.count)
            node = nodes + node.first + k
        return self.expand(node, values)

    cdef inline Py_ssize_t sample(self, Py_ssize_t slot, Py_ssize_t count) noexcept nogil:
        """Another seat's move."""
        cdef Py_ssize_t k = pick(&self.strategy[slot], count, next_uniform(&self.stream))
        self.steps += 1
        if self.tree.num_players == 2:
            self.add_to_average(slot, count)
        return k

    cdef double expand(self, const Node* node, double* values) noexcept nogil:
        """Try each of the traverser's actions."""
        cdef const Node* children = self.tree.nodes + node.first
        cdef Py_ssize_t k, count = node.count
        self.steps += count
        values[0] = self.traverse(children, values + count)
        if count > 1:
            values[1] = self.traverse(children + 1, values + count)
        if count == 2:
            return self.update(node.index, values, 2)
        for k in range(2, count):
            values[k] = self.traverse(children + k, values + count)
        if count == 3:
            return self.update(node.index, values, 3)
        return self.update(node.index, values, count)

    cdef inline double update(
        self, Py_ssize_t slot, const double* values, Py_ssize_t count
    ) noexcept nogil:
        """Add to an information set's regrets, and return its value."""
        cdef double* regrets = &self.regrets[slot]
        cdef double* strategy = &self.strategy[slot]
        cdef double mean = 0, floor = self.floor
        cdef Py_ssize_t k
        for k in range(count):
            mean += strategy[k] * values[k]
        for k in range(count):
            regrets[k] = max(regrets[k] + values[k] - mean, floor)
        match(regrets, strategy, count)
        return mean

    cdef inline void add_to_average(self, Py_ssize_t slot, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(count):
            self.average[slot + k] += self.weight * self.strategy[slot + k]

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
                self.add_to_average(node.index, node.count)
                k = pick(&self.strategy[node.index], node.count, draw)
            else:
                k = <Py_ssize_t>(draw * node.count)
            node = self.tree.nodes + node.first + k
