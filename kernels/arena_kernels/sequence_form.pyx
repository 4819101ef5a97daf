"""Exact values, best responses and full-width CFR, as passes over a tree's sequence form.

A *strategy* holds each slot's probability at its information set. A *plan* holds, for each slot,
the product of the seat's own probabilities on the way there.
"""
import numpy as np

cimport cython
from libcpp.vector cimport vector

from arena_kernels.flat_tree cimport FlatTree
from arena_kernels.matching cimport match, positive


cdef struct Terms:
    # One seat's payoffs, weighted by chance. Row 0 is the empty sequence; the seat's slots follow.
    vector[int] row_starts
    vector[int] others  # [term, other seat] the slots that must be played too
    vector[double] weights


@cython.final
cdef class SequenceForm:
    cdef FlatTree tree
    cdef vector[Terms] terms

    def __cinit__(self, FlatTree tree not None):
        slots = tree.arrays["terminal_slots"]
        weights = tree.arrays["payoffs"] * tree.arrays["reaches"][:, None]
        self.tree = tree
        self.terms.resize(tree.num_players)
        by_all_slots = np.lexsort(slots.T)
        for seat in range(tree.num_players):
            order = by_all_slots[np.argsort(slots[by_all_slots, seat], kind="stable")]
            self.gather(seat, order, slots, weights)

    cdef int gather(
        self, int seat, const Py_ssize_t[::1] order, const int[:, ::1] slots,
        const double[:, ::1] weights,
    ) except -1:
        """Fill a seat's terms from the sorted terminals, merging those with the same slots."""
        cdef Terms* terms = &self.terms[seat]
        cdef Py_ssize_t k, other, terminal, row, players = slots.shape[1]
        cdef Py_ssize_t offset = self.first_slot(seat) - 1
        cdef bint same
        terms.row_starts.resize(self.first_slot(seat + 1) - offset + 1)
        for k in range(order.shape[0]):
            terminal = order[k]
            same = k > 0
            for other in range(players):
                same = same and slots[terminal, other] == slots[order[k - 1], other]
            if not same:
                row = slots[terminal, seat] - offset if slots[terminal, seat] else 0
                terms.row_starts[row + 1] += 1
                terms.weights.push_back(0)
                for other in range(players):
                    if other != seat:
                        terms.others.push_back(slots[terminal, other])
            terms.weights[terms.weights.size() - 1] += weights[terminal, seat]
        for row in range(1, <Py_ssize_t>terms.row_starts.size()):
            terms.row_starts[row] += terms.row_starts[row - 1]

    cdef inline Py_ssize_t first_slot(self, int seat) noexcept nogil:
        return self.tree.starts[self.tree.seat_starts[seat]]

    cdef void realise(self, int seat, const double* strategy, double* plan) noexcept nogil:
        cdef const int* starts = self.tree.starts
        cdef const int* parents = self.tree.parents
        cdef Py_ssize_t infoset, slot
        cdef double reach
        plan[0] = 1
        for infoset in range(self.tree.seat_starts[seat], self.tree.seat_starts[seat + 1]):
            reach = plan[parents[infoset]]
            for slot in range(starts[infoset], starts[infoset + 1]):
                plan[slot] = reach * strategy[slot]

    cdef void collect(self, int seat, const double* plan, double* values) noexcept nogil:
        """What each of a seat's slots is paid where it is the seat's last, given `plan`."""
        cdef const int* row_starts = self.terms[seat].row_starts.data()
        cdef const int* others = self.terms[seat].others.data()
        cdef const double* weights = self.terms[seat].weights.data()
        cdef Py_ssize_t row, term, other, width = self.tree.num_players - 1
        cdef Py_ssize_t offset = self.first_slot(seat) - 1
        cdef double total, product
        for row in range(self.first_slot(seat + 1) - offset):
            total = 0
            if width == 1:
                for term in range(row_starts[row], row_starts[row + 1]):
                    total += weights[term] * plan[others[term]]
            else:
                for term in range(row_starts[row], row_starts[row + 1]):
                    product = weights[term]
                    for other in range(width):
                        product *= plan[others[term * width + other]]
                    total += product
            values[offset + row if row else 0] = total

    cdef double[::1] plan_of(self, const double[::1] strategy):
        self.tree.check(strategy)
        cdef double[::1] plan = np.empty(self.tree.num_slots)
        for seat in range(self.tree.num_players):
            self.realise(seat, &strategy[0], &plan[0])
        return plan

    def expected_returns(self, const double[::1] strategy not None):
        cdef double[::1] plan = self.plan_of(strategy), values = np.empty(self.tree.num_slots)
        cdef Py_ssize_t slot
        cdef double total
        returns = np.empty(self.tree.num_players)
        for seat in range(self.tree.num_players):
            self.collect(seat, &plan[0], &values[0])
            total = values[0]
            for slot in range(self.first_slot(seat), self.first_slot(seat + 1)):
                total += plan[slot] * values[slot]
            returns[seat] = total
        return returns

    def best_responses(self, const double[::1] strategy not None):
        cdef double[::1] plan = self.plan_of(strategy), values = np.empty(self.tree.num_slots)
        cdef double[::1] response = np.zeros(self.tree.num_slots)
        cdef const int* starts = self.tree.starts
        cdef Py_ssize_t infoset, slot, best
        cdef int seat
        returns = np.empty(self.tree.num_players)
        response[0] = 1
        for seat in range(self.tree.num_players):
            self.collect(seat, &plan[0], &values[0])
            for infoset in reversed(
                range(self.tree.seat_starts[seat], self.tree.seat_starts[seat + 1])
            ):
                best = starts[infoset]
                for slot in range(best + 1, starts[infoset + 1]):
                    if values[slot] > values[best]:
                        best = slot
                response[best] = 1
                values[self.tree.parents[infoset]] += values[best]
            returns[seat] = values[0]
        return returns, np.asarray(response)

    def update_regrets(
        self, double[::1] regrets not None, double[::1] average not None,
        const double[:, ::1] schedule not None,
    ):
        cdef double[::1] strategy = np.empty(self.tree.num_slots)
        cdef double[::1] values = np.empty(self.tree.num_slots)
        cdef Py_ssize_t infoset, iteration, slot
        cdef int seat
        self.tree.check(regrets)
        self.tree.check(average)
        if schedule.shape[1] != 3:
            raise ValueError("a schedule has three numbers an iteration")
        for infoset in range(self.tree.seat_starts[self.tree.num_players]):
            slot = self.tree.starts[infoset]
            match(&regrets[slot], &strategy[slot], self.tree.starts[infoset + 1] - slot)
        cdef double[::1] plan = self.plan_of(strategy)
        with nogil:
            for iteration in range(schedule.shape[0]):
                for seat in range(self.tree.num_players):
                    for slot in range(self.first_slot(seat), self.first_slot(seat + 1)):
                        average[slot] += schedule[iteration, 2] * plan[slot]
                    self.collect(seat, &plan[0], &values[0])
                    self.regret(
                        seat, &values[0], &regrets[0], &strategy[0],
                        schedule[iteration, 0], schedule[iteration, 1],
                    )
                    self.realise(seat, &strategy[0], &plan[0])

    cdef void regret(
        self, int seat, double* values, double* regrets, double* strategy,
        double keep_positive, double keep_negative,
    ) noexcept nogil:
        cdef const int* starts = self.tree.starts
        cdef const int* parents = self.tree.parents
        cdef Py_ssize_t infoset, slot
        cdef double mean, regret
        cdef const int* seat_starts = self.tree.seat_starts
        for infoset in reversed(range(seat_starts[seat], seat_starts[seat + 1])):
            mean = 0
            for slot in range(starts[infoset], starts[infoset + 1]):
                mean += strategy[slot] * values[slot]
            values[parents[infoset]] += mean
            for slot in range(starts[infoset], starts[infoset + 1]):
                regret = regrets[slot] + (values[slot] - mean)
                regrets[slot] = keep_positive * positive(regret) - keep_negative * positive(-regret)
            slot = starts[infoset]
            match(&regrets[slot], &strategy[slot], starts[infoset + 1] - slot)
