"""Passes over each seat's own tree of sequences, its treeplex, one part at a time.

No pass needs the GIL. Those that go up take the part's `values`, which `multiply` has filled, and
add what reaches the seat's trunk to `above`: the empty sequence, and then the trunk's slots.
"""
import numpy as np

from libc.math cimport fabs
from libc.string cimport memset
from libcpp.algorithm cimport upper_bound

cdef enum:
    STRIDE = 32

cdef struct Upward:
    # Where a part's values are. Both pointers are indexed by slot.
    double* values
    double* trunk
    double* root
    Py_ssize_t first


cdef inline double* place_of(const Upward* up, Py_ssize_t slot) noexcept nogil:
    return up.values + slot if slot >= up.first else up.trunk + slot if slot else up.root


cdef class Treeplex:
    def __cinit__(self, Factorisation game not None):
        cdef Py_ssize_t infoset, part, slot = 1
        cdef int seat
        if game.num_slots >= 2**31:
            raise ValueError("there are too many slots to number")
        if game.seat_parts.empty():
            game.build()
        self.game, self.scratch_size, self.summary_size = game, game.scratch_size, game.summary_size
        self.num_infosets, self.num_slots = game.num_infosets, game.num_slots
        self.kinds = np.empty(self.num_infosets + 1, np.uint16)
        self.parents = np.empty(self.num_infosets + 1, np.intc)
        self.seat_starts = tuple([game.part_infosets[part] for part in game.seat_parts])
        self.parts = []
        for seat in range(len(self.seat_starts) - 1):
            own = range(game.seat_parts[seat], game.seat_parts[seat + 1])
            self.parts.append([(game.part_slots[part], game.part_slots[part + 1]) for part in own])
            for part in range(len(own)):
                game.describe(seat, part, &self.kinds[0], &self.parents[0])
        for infoset in range(self.num_infosets):
            if infoset % STRIDE == 0:
                self.sampled_slots.push_back(slot)
            slot += game.widths[self.kinds[infoset]]
        self.sampled_slots.push_back(slot)

    cdef int check(self, const double[::1] per_slot) except -1:
        if per_slot.shape[0] != self.num_slots:
            raise ValueError(f"expected {self.num_slots} slots, not {per_slot.shape[0]}")

    cdef Py_ssize_t number_of(self, int seat, Py_ssize_t part) except -1:
        cdef Py_ssize_t seats = self.game.seat_parts.size() - 1
        if 0 <= seat < seats and 0 <= part:
            if part < self.game.seat_parts[seat + 1] - self.game.seat_parts[seat]:
                return self.game.seat_parts[seat] + part
        raise ValueError(f"seat {seat} has no part {part}")

    cdef Py_ssize_t slot_of(self, Py_ssize_t infoset) except -1:
        """Its first slot. One past the last information set gives the number of slots."""
        if not 0 <= infoset <= self.num_infosets:
            raise ValueError(f"there is no information set {infoset}")
        cdef Py_ssize_t k, slot = self.sampled_slots[infoset // STRIDE]
        for k in range(infoset - infoset % STRIDE, infoset):
            slot += self.game.widths[self.kinds[k]]
        return slot

    def first_slots(self, const Py_ssize_t[::1] infosets not None):
        cdef Py_ssize_t[::1] slots = np.empty(infosets.shape[0], np.intp)
        cdef Py_ssize_t row
        for row in range(infosets.shape[0]):
            slots[row] = self.slot_of(infosets[row])
        return np.asarray(slots)

    def infosets_of(self, const Py_ssize_t[::1] slots not None):
        """The information set of each slot, and -1 for the empty sequence."""
        cdef Py_ssize_t[::1] infosets = np.full(slots.shape[0], -1, np.intp)
        cdef const int* sampled = self.sampled_slots.data()
        cdef Py_ssize_t row, infoset, slot
        for row in range(slots.shape[0]):
            if not 0 <= slots[row] < self.num_slots:
                raise ValueError(f"there is no slot {slots[row]}")
            if slots[row] == 0:
                continue
            infoset = (
                upper_bound(sampled, sampled + self.sampled_slots.size(), slots[row]) - sampled
            )
            slot, infoset = sampled[infoset - 1], (infoset - 1) * STRIDE
            while slot + self.game.widths[self.kinds[infoset]] <= slots[row]:
                slot += self.game.widths[self.kinds[infoset]]
                infoset += 1
            infosets[row] = infoset
        return np.asarray(infosets)

    def parent_slots(self, infosets):
        return np.asarray(self.parents)[:self.num_infosets][infosets]

    def legal(self, infosets):
        """[B] -> [B, A]."""
        return self.game.legal.take(np.asarray(self.kinds)[:self.num_infosets][infosets], axis=0)

    def is_strategy(self, const double[::1] per_slot not None):
        cdef Py_ssize_t infoset, slot = 1
        cdef const int* widths = self.game.widths.data()
        cdef double total
        self.check(per_slot)
        cdef bint valid = per_slot[0] == 1
        for infoset in range(self.num_infosets):
            total = 0
            for _ in range(widths[self.kinds[infoset]]):
                valid &= per_slot[slot] >= 0
                total += per_slot[slot]
                slot += 1
            valid &= fabs(total - 1) < 1e-12
        return valid

    def normalise(
        self, int seat, Py_ssize_t part, const double[::1] weights not None,
        double[::1] strategy not None,
    ):
        """Play in proportion to the positive weights, or uniformly where there is none."""
        cdef Py_ssize_t infoset, count, number = self.number_of(seat, part)
        cdef Py_ssize_t slot = self.game.part_slots[number]
        self.check(weights)
        self.check(strategy)
        with nogil:
            for infoset in range(
                self.game.part_infosets[number], self.game.part_infosets[number + 1]
            ):
                count = self.game.widths[self.kinds[infoset]]
                regret_match(&weights[slot], NULL, count, &strategy[slot])
                slot += count

    def descend(
        self, int seat, Py_ssize_t part, const double[::1] given not None,
        double[::1] reach not None, bint are_regrets, const double[::1] predictions=None,
    ):
        """Fill in each slot's reach: the product of its seat's probabilities on the way to it.

        `given` is a strategy, or else regrets, to which `predictions` are added before matching.
        """
        cdef Py_ssize_t infoset, k, count, number = self.number_of(seat, part)
        cdef Py_ssize_t slot = self.game.part_slots[number]
        cdef const double* predicted = NULL
        cdef const int* widths = self.game.widths.data()
        cdef double before
        self.check(given)
        self.check(reach)
        if predictions is not None:
            self.check(predictions)
            predicted = &predictions[0]
        with nogil:
            for infoset in range(
                self.game.part_infosets[number], self.game.part_infosets[number + 1]
            ):
                count, before = widths[self.kinds[infoset]], reach[self.parents[infoset]]
                if not are_regrets or before == 0:
                    for k in range(slot, slot + count):
                        reach[k] = before * given[k] if before else 0
                else:
                    regret_match(
                        &given[slot], predicted + slot if predicted else NULL, count, &reach[slot]
                    )
                    for k in range(slot, slot + count):
                        reach[k] *= before
                slot += count

    def summarise(
        self, int seat, Py_ssize_t part, const double[::1] reach not None,
        double[::1] summary not None, double[::1] scratch not None,
    ):
        """Where `summary_size` is not 0, `multiply` takes this in place of the reach."""
        self.number_of(seat, part)
        self.check(reach)
        if not 0 < summary.shape[0] == self.summary_size or scratch.shape[0] <= self.scratch_size:
            raise ValueError("the summary or the scratch space has the wrong size")
        with nogil:
            self.game.summarise(seat, part, &reach[0], &summary[0], &scratch[0])

    def multiply(
        self, int seat, Py_ssize_t part, const double[::1] reach not None,
        double[::1] values not None, double[::1] above not None, double[::1] scratch not None,
    ):
        """Set `values` to the payoffs of the games that end after each of the part's slots."""
        cdef Upward up = upward(self, seat, part, values, above)
        if (
            reach.shape[0] != (self.summary_size or self.num_slots)
            or scratch.shape[0] <= self.scratch_size
        ):
            raise ValueError("the reach or the scratch space has the wrong size")
        with nogil:
            memset(up.values + up.first, 0, values.shape[0] * sizeof(double))
            above[0] += self.game.multiply(seat, part, &reach[0], up.values, &scratch[0])

    def expect(
        self, int seat, Py_ssize_t part, double[::1] values not None, double[::1] above not None,
        const double[::1] strategy not None,
    ):
        """Make `values` the counterfactual values of going on with `strategy`."""
        cdef Upward up = upward(self, seat, part, values, above)
        cdef Py_ssize_t infoset, k, count, number = self.number_of(seat, part)
        cdef Py_ssize_t slot = self.game.part_slots[number + 1]
        cdef const int* widths = self.game.widths.data()
        cdef double mean
        self.check(strategy)
        with nogil:
            for infoset in reversed(
                range(self.game.part_infosets[number], self.game.part_infosets[number + 1])
            ):
                count, mean = widths[self.kinds[infoset]], 0
                slot -= count
                for k in range(slot, slot + count):
                    mean += strategy[k] * up.values[k]
                place_of(&up, self.parents[infoset])[0] += mean

    def weigh(
        self, int seat, Py_ssize_t part, const double[::1] values not None,
        const double[::1] reach not None, double[::1] out not None,
    ):
        """Write the part's `values` to `out`, times the seat's reach of their information sets."""
        cdef Py_ssize_t infoset, number = self.number_of(seat, part)
        cdef Py_ssize_t slot = self.game.part_slots[number], first = slot
        self.check(reach)
        self.check(out)
        if values.shape[0] != self.game.part_slots[number + 1] - first:
            raise ValueError("expected a value for each of the part's slots")
        with nogil:
            for infoset in range(
                self.game.part_infosets[number], self.game.part_infosets[number + 1]
            ):
                for _ in range(self.game.widths[self.kinds[infoset]]):
                    out[slot] = reach[self.parents[infoset]] * values[slot - first]
                    slot += 1

    def respond(
        self, int seat, Py_ssize_t part, double[::1] values not None, double[::1] above not None,
        double[::1] response=None,
    ):
        """The same for the best actions, which are marked in `response` if it is given."""
        cdef Upward up = upward(self, seat, part, values, above)
        cdef Py_ssize_t infoset, k, count, number = self.number_of(seat, part)
        cdef Py_ssize_t slot = self.game.part_slots[number + 1]
        cdef const int* widths = self.game.widths.data()
        cdef bint marking = response is not None
        cdef double best
        if marking:
            self.check(response)
        with nogil:
            for infoset in reversed(
                range(self.game.part_infosets[number], self.game.part_infosets[number + 1])
            ):
                count = widths[self.kinds[infoset]]
                slot -= count
                best = up.values[slot]
                for k in range(slot + 1, slot + count):
                    best = max(best, up.values[k])
                place_of(&up, self.parents[infoset])[0] += best
                if marking:
                    k = slot
                    while k < slot + count - 1 and up.values[k] != best:
                        k += 1
                    response[k] = 1

    def update(
        self, int seat, Py_ssize_t part, double[::1] values not None, double[::1] above not None,
        const double[::1] reach not None, double[::1] regrets not None,
        double[::1] average not None, double[::1] predictions, double keep_positive,
        double keep_negative, double weight,
    ):
        """A seat's share of a CFR iteration, as `KernelSet.update_regrets` describes it.

        `predictions`, if given, become this iteration's regrets (Farina et al. 2021).
        """
        cdef Upward up = upward(self, seat, part, values, above)
        cdef Py_ssize_t infoset, k, count, number = self.number_of(seat, part)
        cdef Py_ssize_t slot = self.game.part_slots[number + 1]
        cdef const int* widths = self.game.widths.data()
        cdef size_t widest = max(list(self.game.widths), default=1)
        cdef vector[double] strategy = vector[double](widest)
        cdef double* predicted = NULL
        cdef double[2] keep = [keep_negative, keep_positive]
        cdef double mean, regret
        self.check(reach)
        self.check(regrets)
        self.check(average)
        if predictions is not None:
            self.check(predictions)
            predicted = &predictions[0]
        with nogil:
            for infoset in reversed(
                range(self.game.part_infosets[number], self.game.part_infosets[number + 1])
            ):
                count, mean = widths[self.kinds[infoset]], 0
                slot -= count
                regret_match(
                    &regrets[slot], predicted + slot if predicted else NULL, count, strategy.data()
                )
                for k in range(count):
                    mean += strategy[k] * up.values[slot + k]
                place_of(&up, self.parents[infoset])[0] += mean
                for k in range(slot, slot + count):
                    average[k] += weight * reach[k]
                    if predicted:
                        predicted[k] = up.values[k] - mean
                    regret = regrets[k] + (up.values[k] - mean)
                    regrets[k] = regret * keep[regret > 0]


cdef Upward upward(
    Treeplex plex, int seat, Py_ssize_t part, double[::1] values, double[::1] above
) except *:
    cdef Py_ssize_t number = plex.number_of(seat, part), trunk = number - part
    cdef const Py_ssize_t* slots = plex.game.part_slots.data()
    if values.shape[0] != slots[number + 1] - slots[number]:
        raise ValueError("expected a value for each of the part's slots")
    if above.shape[0] != 1 + slots[trunk + 1] - slots[trunk]:
        raise ValueError("expected a value for the empty sequence and each of the trunk's slots")
    cdef double* first = &values[0] if values.shape[0] else &above[0]
    return Upward(first - slots[number], &above[0] + 1 - slots[trunk], &above[0], slots[number])
