"""Exact values, best responses and full-width CFR, as passes over a tree's sequence form.

The sequence form is from von Stengel (1996), "Efficient Computation of Behavior Strategies".
Internally, slots are renumbered within each seat's range, as `layers.pxd` describes.
"""
import numpy as np

cimport cython
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.exact.flat_tree cimport FlatTree
from arena_kernels.exact.layers cimport Layer, add_regrets, best_respond, match_regrets, realise
from arena_kernels.exact.sparse_product cimport SparseMatrix, multiply, sparse_matrix
from arena_kernels.simd_dispatch cimport simd_void


@cython.final
@cython.internal
cdef class Seat:
    cdef Py_ssize_t first, end  # its slots
    cdef vector[Layer] layers  # parents first
    cdef SparseMatrix payoffs  # times chance's reach: [its last slot, the others' last slots]
    cdef bint two_player  # if so, a column of `payoffs` is the opponent's slot
    cdef const int[:, ::1] others  # if not, it stands for these slots: [column, other seat]


@cython.final
@cython.internal
cdef class Workspace:
    """The scratch arrays of one call, so that threads can share a `SequenceForm`."""

    cdef vector[double] strategy, plan, values, reaches, one, two


@cython.final
cdef class SequenceForm:
    cdef FlatTree tree
    cdef list seats
    cdef int[::1] places  # each of the tree's slots, in our numbering
    cdef int[::1] parents
    cdef Py_ssize_t largest_layer, most_columns

    def __cinit__(self, FlatTree tree not None):
        self.tree = tree
        self.seats = [Seat() for _ in range(tree.num_players)]
        self.lay_out()
        arrays = tree.arrays
        for number in range(tree.num_players):
            weights = arrays["payoffs"][:, number] * arrays["reaches"]
            paying = np.flatnonzero(weights)
            slots = np.asarray(self.places).take(arrays["terminal_slots"].take(paying, axis=0))
            self.build_payoffs(self.seats[number], number, slots, weights.take(paying))

    cdef int lay_out(self) except -1:
        cdef FlatTree tree = self.tree
        cdef Py_ssize_t infoset, slot, k, action, count = tree.seat_starts[tree.num_players]
        cdef int[::1] depths = np.zeros(tree.num_slots, np.intc)
        cdef long long[::1] kinds = np.empty(count, np.longlong)
        for infoset in range(count):
            for slot in range(tree.starts[infoset], tree.starts[infoset + 1]):
                depths[slot] = depths[tree.parents[infoset]] + 1
            kinds[infoset] = (<long long>depths[slot] << 32) + slot - tree.starts[infoset]

        self.places = np.zeros(tree.num_slots, np.intc)
        self.parents = np.empty(count, np.intc)
        cdef const Py_ssize_t[::1] members
        cdef Layer layer = Layer(1, 0, 0, NULL)
        cdef Seat seat
        cdef Py_ssize_t done = 0
        for number, seat in enumerate(self.seats):
            own = np.asarray(kinds)[done:tree.seat_starts[number + 1]]
            order = np.argsort(own, kind="stable")
            groups = np.split(done + order, np.flatnonzero(np.diff(own[order])) + 1)
            seat.first = layer.first
            for members in groups if len(own) else ():
                layer.size, layer.parents = members.shape[0], &self.parents[done]
                layer.actions = tree.starts[members[0] + 1] - tree.starts[members[0]]
                for k in range(layer.size):
                    self.parents[done + k] = self.places[tree.parents[members[k]]]
                    for action in range(layer.actions):
                        slot = tree.starts[members[k]] + action
                        self.places[slot] = layer.first + action * layer.size + k
                seat.layers.push_back(layer)
                self.largest_layer = max(self.largest_layer, layer.size)
                layer.first += layer.actions * layer.size
                done += layer.size
            seat.end = layer.first

    cdef int build_payoffs(self, Seat seat, int number, slots, weights) except -1:
        """`slots` is [terminal, seat]."""
        cdef int size = self.tree.num_slots, width = size
        seat.two_player = self.tree.num_players == 2
        if seat.two_player:
            columns = slots[:, 1 - number]
        else:
            others, columns = np.delete(slots, number, axis=1), np.zeros(len(slots), np.intc)
            firsts = columns[:1]
            for each in others.T:
                firsts, columns = number_pairs(columns, len(firsts), each, size)
            seat.others = np.ascontiguousarray(others[firsts])
            width = len(firsts)
            self.most_columns = max(self.most_columns, width)
        seat.payoffs = sparse_matrix(slots[:, number], columns, weights, size + 1, width, size)

    cdef Workspace new_workspace(self):
        cdef Workspace work = Workspace()
        work.strategy.resize(self.tree.num_slots)
        work.plan.resize(self.tree.num_slots, 1)
        work.values.resize(self.tree.num_slots + 1)
        work.reaches.resize(self.most_columns)
        work.one.resize(self.largest_layer)
        work.two.resize(self.largest_layer)
        return work

    cdef int permute_in(self, const double[::1] theirs, vector[double]& ours) except -1:
        cdef Py_ssize_t slot
        self.tree.check(theirs)
        ours.resize(theirs.shape[0])
        for slot in range(theirs.shape[0]):
            ours[self.places[slot]] = theirs[slot]

    cdef void permute_out(self, const vector[double]& ours, double[::1] theirs) noexcept:
        cdef Py_ssize_t slot
        for slot in range(theirs.shape[0]):
            theirs[slot] = ours[self.places[slot]]

    cdef Workspace workspace_for(self, const double[::1] strategy):
        cdef Workspace work = self.new_workspace()
        self.permute_in(strategy, work.strategy)
        for seat in self.seats:
            plan(seat, work)
        return work

    def expected_returns(self, const double[::1] strategy not None):
        cdef Workspace work = self.workspace_for(strategy)
        cdef Py_ssize_t slot
        cdef double total
        cdef Seat seat
        returns = []
        for seat in self.seats:
            terminal_values(seat, work)
            total = work.values[0]
            for slot in range(seat.first, seat.end):
                total += work.plan[slot] * work.values[slot]
            returns.append(total)
        return np.array(returns)

    def best_responses(self, const double[::1] strategy not None):
        cdef Workspace work = self.workspace_for(strategy)
        cdef Py_ssize_t k
        cdef Seat seat
        returns, response = [], np.empty(self.tree.num_slots)
        work.strategy.assign(self.tree.num_slots, 0)
        work.strategy[0] = 1
        for seat in self.seats:
            terminal_values(seat, work)
            for k in reversed(range(<Py_ssize_t>seat.layers.size())):
                best_respond(seat.layers[k], work.values.data(), work.strategy.data())
            returns.append(work.values[0])
        self.permute_out(work.strategy, response)
        return np.array(returns), response

    def update_regrets(
        self, double[::1] regrets not None, double[::1] average not None,
        const double[:, ::1] schedule not None,
    ):
        cdef Workspace work = self.new_workspace()
        cdef vector[double] own_regrets, own_average
        cdef vector[void*] seats
        cdef Py_ssize_t iteration, k
        cdef Seat seat
        if schedule.shape[1] != 3:
            raise ValueError("a schedule has three numbers an iteration")
        self.permute_in(regrets, own_regrets)
        self.permute_in(average, own_average)
        for seat in self.seats:
            seats.push_back(<void*>seat)
            for k in range(<Py_ssize_t>seat.layers.size()):
                match_regrets(
                    seat.layers[k], own_regrets.data(), work.strategy.data(), work.one.data(),
                    work.two.data(),
                )
            plan(seat, work)
        with nogil:
            for iteration in range(schedule.shape[0]):
                for k in range(<Py_ssize_t>seats.size()):
                    update(
                        <Seat>seats[k], work, own_regrets.data(), own_average.data(),
                        &schedule[iteration, 0],
                    )
        self.permute_out(own_regrets, regrets)
        self.permute_out(own_average, average)


cdef simd_void update(
    Seat seat, Workspace work, double* regrets, double* average, const double* step
) noexcept nogil:
    cdef const double* reach = work.plan.data()
    cdef double* strategy = work.strategy.data()
    cdef double* values = work.values.data()
    cdef double weight = step[2]
    cdef Py_ssize_t k
    for k in range(seat.first, seat.end):
        average[k] += weight * reach[k]
    terminal_values(seat, work)
    for k in reversed(range(<Py_ssize_t>seat.layers.size())):
        add_regrets(seat.layers[k], strategy, values, regrets, step[0], step[1], work.one.data())
        match_regrets(seat.layers[k], regrets, strategy, work.one.data(), work.two.data())
    plan(seat, work)


cdef void terminal_values(Seat seat, Workspace work) noexcept nogil:
    """Each slot's counterfactual payoff from the games in which it is the seat's last slot."""
    cdef const double* reaches = work.plan.data()
    cdef Py_ssize_t column, other
    cdef double product
    if not seat.two_player:
        for column in range(seat.others.shape[0]):
            product = 1
            for other in range(seat.others.shape[1]):
                product *= reaches[seat.others[column, other]]
            work.reaches[column] = product
        reaches = work.reaches.data()
    work.values[0] = 0
    memset(work.values.data() + seat.first, 0, (seat.end - seat.first) * sizeof(double))
    multiply(seat.payoffs, reaches, work.values.data())


cdef void plan(Seat seat, Workspace work) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(<Py_ssize_t>seat.layers.size()):
        realise(seat.layers[k], work.strategy.data(), work.plan.data(), work.one.data())


cdef int[::1] counting_sort(const int[::1] order, const int[:] keys, Py_ssize_t limit):
    """`order`, sorted stably by its entries' keys, which are below `limit`."""
    cdef int[::1] places = np.zeros(limit + 1, np.intc), result = np.empty(len(order), np.intc)
    cdef Py_ssize_t k
    for k in range(len(order)):
        places[keys[k] + 1] += 1
    for k in range(limit):
        places[k + 1] += places[k]
    for k in range(len(order)):
        result[places[keys[order[k]]]] = order[k]
        places[keys[order[k]]] += 1
    return result


cdef tuple number_pairs(const int[:] major, Py_ssize_t majors, const int[:] minor, int minors):
    """Where each distinct pair first comes, in sorted order, and each pair's number among those."""
    cdef Py_ssize_t k, at, last = 0, count = 0, size = len(major)
    cdef int[::1] order = counting_sort(np.arange(size, dtype=np.intc), minor, minors)
    order = counting_sort(order, major, majors)
    cdef int[::1] firsts = np.empty(size, np.intc), numbers = np.empty(size, np.intc)
    for k in range(size):
        at = order[k]
        if k == 0 or major[at] != major[last] or minor[at] != minor[last]:
            firsts[count], last = at, at
            count += 1
        numbers[at] = count - 1
    return np.asarray(firsts)[:count], np.asarray(numbers)
