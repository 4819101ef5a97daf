"""Liar's dice, as the product of the bidding and each seat's hand.

A node of the bidding is the set of the bids so far, and has an information set for each hand. A
call's payoff depends on a hand only through its number of matching dice, so the opponent's hands
are summed by that number first.
"""
from collections import Counter
from itertools import combinations_with_replacement
from math import comb, factorial, prod

import numpy as np

cimport cython
from libc.stdint cimport int8_t, uint16_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from arena_kernels.bits cimport count_bits, highest_bit, lowest_bit
from arena_kernels.factored.factorisation cimport Factorisation
from arena_kernels.games.liars_dice cimport MAX_DICE, LiarsDiceRules, Round

cdef enum:
    TRUNK_BIDS = 4  # the trunk has the nodes with only these lowest bids, and each leads to a part


@cython.final
cdef class DiceFactorisation(Factorisation):
    """An information set's kind is 1 + its last bid."""

    cdef LiarsDiceRules game
    cdef int bids, hands
    cdef vector[int8_t] faces  # [hand, die]
    cdef vector[int8_t] showing  # [face, hand]
    cdef vector[double] chances  # [hand]
    cdef vector[int] nodes  # the bids of each, in the order of their information sets
    cdef vector[int] first_slots  # by a node's bids

    def __cinit__(self, LiarsDiceRules rules not None):
        self.rules = self.game = rules
        self.bids, self.hands = rules.call, comb(rules.sides + rules.dice - 1, rules.dice)
        nodes = 2 ** <object>self.bids
        # Each node but the first follows one bid, and allows one call.
        self.num_infosets, self.num_slots = nodes * self.hands, 1 + 2 * (nodes - 1) * self.hands

    cdef int build(self) except -1:
        cdef int seat, face, hand, low, sides = self.game.sides, dice = self.game.dice
        Factorisation.build(self)
        actions, kinds = np.arange(self.bids + 1), np.arange(self.bids + 1)[:, None]
        self.legal = (actions >= kinds) & ((actions < self.bids) | (kinds > 0))
        self.widths = self.legal.sum(axis=1).tolist()
        for faces in combinations_with_replacement(range(1, sides + 1), dice):
            for face in faces:
                self.faces.push_back(face)
            orders = factorial(dice) // prod(map(factorial, Counter(faces).values()))
            self.chances.push_back(orders / <object>sides ** <object>dice)
        for face in range(sides):
            for hand in range(self.hands):
                self.showing.push_back(self.game.showing(&self.faces[hand * dice], face))
        self.first_slots.resize(1 << self.bids)
        for seat in range(2):
            self.add_part(seat, 0, 1 << TRUNK_BIDS, 1)
            for low in range(1 << TRUNK_BIDS):
                self.add_part(seat, low + (1 << TRUNK_BIDS), 1 << self.bids, 1 << TRUNK_BIDS)
            self.seat_parts.push_back(self.part_slots.size() - 1)

    cdef void add_part(self, int seat, int node, int stop, int step) noexcept:
        cdef Py_ssize_t before = self.nodes.size(), slots = 0
        while node < stop:
            if count_bits(node) % 2 == seat:
                self.nodes.push_back(node)
                self.first_slots[node] = self.part_slots.back() + slots
                slots += self.hands * self.width(node)
            node += step
        self.end_part((self.nodes.size() - before) * self.hands, slots)

    cdef inline int width(self, int node) noexcept nogil:
        return self.widths[1 + highest_bit(node)]

    cdef inline Py_ssize_t slot_before(self, int node, int* stride) noexcept nogil:
        """The slot of a node's last bid, for the first hand, and the step to the next hand's."""
        cdef int bid = highest_bit(node), before = node ^ 1 << bid
        stride[0] = self.width(before)
        return self.first_slots[before] + bid - 1 - highest_bit(before)

    cdef void describe(
        self, int seat, Py_ssize_t part, uint16_t* kinds, int* parents
    ) noexcept nogil:
        cdef Py_ssize_t number, hand, parent, own = self.seat_parts[seat] + part
        cdef int node, stride
        for number in range(
            self.part_infosets[own] // self.hands, self.part_infosets[own + 1] // self.hands
        ):
            node, parent, stride = self.nodes[number], 0, 0
            if count_bits(node) > 1:
                parent = self.slot_before(node ^ 1 << highest_bit(node), &stride)
            for hand in range(self.hands):
                kinds[number * self.hands + hand] = 1 + highest_bit(node)
                parents[number * self.hands + hand] = parent + hand * stride

    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* reach, double* values, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t number, theirs, own = self.seat_parts[seat] + part
        cdef int node, last, bid, width, stride
        cdef double* slots
        for number in range(
            self.part_infosets[own] // self.hands, self.part_infosets[own + 1] // self.hands
        ):
            node = self.nodes[number]
            last, width = highest_bit(node), self.width(node)
            slots = values + self.first_slots[node]
            for bid in range(last + 1, self.bids):  # the opponent calls our bid
                stride = self.widths[1 + bid]
                theirs = self.first_slots[node | 1 << bid] + stride - 1
                self.settle(bid, 1, reach + theirs, stride, slots + bid - last - 1, width)
            if node:  # we call the opponent's
                theirs = self.slot_before(node, &stride)
                self.settle(last, -1, reach + theirs, stride, slots + width - 1, width)
        return 0

    cdef inline void settle(
        self, int bid, double sign, const double* reach, int their_stride, double* values,
        int stride,
    ) noexcept nogil:
        """A true bid pays `sign`, and a false one its opposite."""
        cdef const int8_t* showing = &self.showing[bid % self.game.sides * self.hands]
        cdef int needed = bid // self.game.sides + 1, dice = self.game.dice, own, theirs
        cdef double sums[MAX_DICE + 1]
        cdef double payoffs[MAX_DICE + 1]
        cdef Py_ssize_t hand
        for own in range(dice + 1):
            sums[own] = payoffs[own] = 0
        for hand in range(self.hands):
            sums[showing[hand]] += self.chances[hand] * reach[hand * their_stride]
        for own in range(dice + 1):
            for theirs in range(dice + 1):
                payoffs[own] += sums[theirs] * (sign if own + theirs >= needed else -sign)
        for hand in range(self.hands):
            values[hand * stride] = self.chances[hand] * payoffs[showing[hand]]

    cdef void state_of(self, Py_ssize_t infoset, void* state) noexcept nogil:
        cdef Round* game = <Round*>state
        cdef int dice = self.game.dice
        game.bids, game.rolled = self.nodes[infoset // self.hands], 2 * dice
        game.last_bid, game.player = highest_bit(game.bids), count_bits(game.bids) % 2
        memcpy(game.hands[game.player], &self.faces[infoset % self.hands * dice], dice)

    cdef int signals_of(self, const void* state, int* out) noexcept nogil:
        cdef const Round* game = <const Round*>state
        cdef int count, bids = game.bids
        for count in range(self.game.dice):
            out[count] = self.bids + game.hands[game.player][count]
        count = self.game.dice
        while bids:
            out[count], bids, count = lowest_bit(bids), bids & bids - 1, count + 1
        return count

    cdef Py_ssize_t first_slot(self, const void* state) noexcept nogil:
        cdef const Round* game = <const Round*>state
        cdef int hand = 0, dice = self.game.dice
        while memcmp(game.hands[game.player], &self.faces[hand * dice], dice):
            hand += 1
        return self.first_slots[game.bids] + hand * self.width(game.bids)
