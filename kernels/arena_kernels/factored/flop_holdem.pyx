"""Flop hold'em, as the product of the betting, the board and each seat's hole cards.

On each board, the hands are sorted by strength, so one pass sums the reach of all the opponent's
weaker hands. Sums for each card then take out the hands that share one with ours (Johanson et al.
2011). Only one board and one hand are worked on for each class of the suits' permutations.

In a round, a seat has one decision for each number of raises so far. A *line* is one of the seven
ways to end the first round with a call. A hand's slots on a board are by line, then by decision.
"""
from math import comb

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int16_t, uint16_t
from libc.string cimport memset
from libcpp.algorithm cimport sort
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from arena_kernels.factored.factorisation cimport Factorisation
from arena_kernels.games.flop_holdem cimport (
    BET,
    CALL,
    FOLD,
    MAX_RAISES,
    RAISE,
    Cards,
    FlopHoldemRules,
    Hand,
    canonicalise,
    round_actions,
    strength,
)
from arena_kernels.simd_dispatch cimport simd_void

cdef enum:
    DECISIONS = 1 + MAX_RAISES
    LINES = 7
    ROUND_SLOTS = 10  # of a seat in a round; seat 0 has one more before the flop, to fold at once
    HAND_SLOTS = LINES * ROUND_SLOTS
    HAND_INFOSETS = LINES * DECISIONS
    BOARD_PARTS = 64
    MAX_CARDS = 52

cdef enum:
    OPENING, FACING, CAPPED  # the kinds of information set

cdef struct Holding:
    int16_t number  # its class on this board, from 0
    int8_t cards[2]
    int8_t count  # of the hands in its class if it stands for them, and otherwise 0
    bint ends_tie  # whether the next hand is stronger

cdef struct Term:
    # A way for the game to end, by each seat's last slot among a hand's.
    int own, theirs
    bint showdown
    double payoff


cdef inline int first_of(int raises, bint blind) noexcept nogil:
    """A decision's first slot in its round. With `blind`, the first decision can be a fold."""
    return 3 * raises - (raises > 0 and not blind)


cdef inline int slot_of(int raises, int action, bint blind) noexcept nogil:
    return first_of(raises, blind) + action - (raises == 0 and not blind)


cdef inline int line_of(int opened_with_call, int raises) noexcept nogil:
    return 2 * raises - opened_with_call if raises else 0


cdef int last_slot(int place, int calls, int raises, int ending, bint blind) noexcept nogil:
    """The last slot of the seat in `place`, in a round that ends so; -1 if it never moved."""
    blind &= place == 0
    if (calls + raises) % 2 == place:
        return slot_of(raises, ending, blind)
    return slot_of(raises - 1, RAISE, blind) if raises else slot_of(0, CALL, blind) if calls else -1


cdef simd_void add_hand(
    double* total, double* by_card, const Holding* hand, const double* reach
) noexcept nogil:
    cdef double* one = by_card + hand.cards[0] * HAND_SLOTS
    cdef double* other = by_card + hand.cards[1] * HAND_SLOTS
    cdef Py_ssize_t k
    for k in range(HAND_SLOTS):
        total[k] += reach[k]
    for k in range(HAND_SLOTS):
        one[k] += reach[k]
    for k in range(HAND_SLOTS):
        other[k] += reach[k]


cdef simd_void without_cards(
    double* out, const double* start, const double* total, const double* by_card,
    const Holding* hand,
) noexcept nogil:
    cdef const double* one = by_card + hand.cards[0] * HAND_SLOTS
    cdef const double* other = by_card + hand.cards[1] * HAND_SLOTS
    cdef Py_ssize_t k
    for k in range(HAND_SLOTS):
        out[k] = start[k] + (total[k] - one[k] - other[k])


@cython.final
cdef class FlopFactorisation(Factorisation):
    """A seat's trunk is the first round, and each other part has some boards."""

    cdef FlopHoldemRules game
    cdef int cards
    cdef double deal_chance  # of two given hands and a given board
    cdef vector[Cards] holes  # every pair of cards
    cdef vector[int] hole_classes  # of each of those
    cdef vector[Cards] class_holes  # a canonical pair for each class
    cdef unordered_map[Cards, int] hole_numbers, board_numbers
    cdef vector[Cards] boards
    cdef vector[int] board_counts  # of the boards that each stands for
    cdef vector[int] board_starts  # into the classes of a hand and a board
    cdef vector[int16_t] classes  # [board, hole]
    cdef vector[Cards] class_hands
    cdef vector[int] class_boards, class_parents  # each one's board, and its hole cards' class
    cdef vector[Holding] holdings  # [board, the hands by strength]
    cdef vector[Term] terms[2]
    cdef Py_ssize_t[2] first_infosets, first_slots, flop_infosets, flop_slots

    def __cinit__(self, FlopHoldemRules rules not None):
        cdef int seat
        self.rules = self.game = rules
        self.cards = rules.num_outcomes
        deals = comb(self.cards, 2) * comb(self.cards - 2, 2) * comb(self.cards - 4, 3)
        self.deal_chance = 1 / deals
        self.list_holes()
        self.list_boards()
        for seat in range(2):
            self.first_infosets[seat], self.first_slots[seat] = self.num_infosets, self.num_slots
            self.num_infosets += self.class_holes.size() * DECISIONS
            self.num_slots += self.class_holes.size() * (ROUND_SLOTS + 1 - seat)
            self.flop_infosets[seat], self.flop_slots[seat] = self.num_infosets, self.num_slots
            self.num_infosets += self.class_hands.size() * HAND_INFOSETS
            self.num_slots += self.class_hands.size() * HAND_SLOTS

    cdef int list_holes(self) except -1:
        cdef int one, other
        cdef Cards hole, no_board = 0
        classes = {}
        for one in range(self.cards):
            for other in range(one):
                hole = self.game.card(one) | self.game.card(other)
                self.hole_numbers[hole] = self.holes.size()
                self.holes.push_back(hole)
                canonicalise(&hole, &no_board)
                self.hole_classes.push_back(classes.setdefault(hole, len(classes)))
        self.class_holes = list(classes)

    cdef int list_boards(self) except -1:
        cdef unordered_map[Cards, int] seen
        cdef Py_ssize_t number, hole
        cdef int card
        cdef Cards board, hand
        for hole in range(<Py_ssize_t>self.holes.size()):
            for card in range(self.cards):
                board, hand = self.holes[hole] | self.game.card(card), 0
                if self.game.card(card) > self.holes[hole]:  # so that each board comes up once
                    canonicalise(&board, &hand)
                    if not self.board_numbers.count(board):
                        self.board_numbers[board] = self.boards.size()
                        self.boards.push_back(board)
                        self.board_counts.push_back(0)
                    self.board_counts[self.board_numbers[board]] += 1
        self.classes.resize(self.boards.size() * self.holes.size(), -1)
        for number in range(<Py_ssize_t>self.boards.size()):
            self.board_starts.push_back(self.class_hands.size())
            seen.clear()
            for hole in range(<Py_ssize_t>self.holes.size()):
                board, hand = self.boards[number], self.holes[hole]
                if not board & hand:
                    canonicalise(&board, &hand)
                    if not seen.count(hand):
                        seen[hand] = self.class_hands.size() - self.board_starts.back()
                        self.class_hands.push_back(hand)
                        self.class_boards.push_back(number)
                        self.class_parents.push_back(self.hole_classes[hole])
                    self.classes[number * self.holes.size() + hole] = seen[hand]
        self.board_starts.push_back(self.class_hands.size())

    cdef int build(self) except -1:
        cdef Py_ssize_t number, size
        cdef int seat, part
        Factorisation.build(self)
        self.legal = np.array([[0, 1, 1], [1, 1, 1], [1, 1, 0]], np.bool_)
        self.widths = [2, 3, 2]
        for number in range(<Py_ssize_t>self.boards.size()):
            self.sort_hands(number)
        for seat in range(2):
            self.list_terms(seat)
            size = self.class_holes.size()
            self.end_part(size * DECISIONS, size * (ROUND_SLOTS + 1 - seat))
            for part in range(BOARD_PARTS):
                size = self.first_class(part + 1) - self.first_class(part)
                self.end_part(size * HAND_INFOSETS, size * HAND_SLOTS)
            self.seat_parts.push_back(self.part_slots.size() - 1)

    cdef inline Py_ssize_t first_board(self, Py_ssize_t part) noexcept nogil:
        return part * self.boards.size() // BOARD_PARTS

    cdef inline Py_ssize_t first_class(self, Py_ssize_t part) noexcept nogil:
        return self.board_starts[self.first_board(part)]

    cdef void sort_hands(self, Py_ssize_t board) noexcept:
        cdef const int16_t* classes = &self.classes[board * self.holes.size()]
        cdef vector[int] counts = vector[int](self.holes.size())
        cdef vector[pair[int, int]] order
        cdef int hole, k
        cdef int cards[2]
        cdef Holding hand
        for hole in range(<int>self.holes.size()):
            if classes[hole] >= 0:
                counts[classes[hole]] += 1
                k = strength(self.holes[hole] | self.boards[board])
                order.push_back(pair[int, int](k, hole))
        sort(order.begin(), order.end())
        for k in range(<int>order.size()):
            self.game.numbers(self.holes[order[k].second], cards)
            hand.cards[0], hand.cards[1], hand.number = cards[0], cards[1], classes[order[k].second]
            hand.count, counts[hand.number] = counts[hand.number], 0
            hand.ends_tie = k + 1 == <int>order.size() or order[k + 1].first != order[k].first
            self.holdings.push_back(hand)

    cdef void list_terms(self, int seat) noexcept:
        """Those of the flop, where seat 1 is in the first place."""
        cdef int line, calls, raises, ending, place = 1 - seat
        cdef Term term
        for line in range(LINES):
            for calls in range(2):
                for raises in range(1 - calls, DECISIONS):
                    for ending in range(FOLD if raises else CALL, RAISE):
                        term.own = last_slot(place, calls, raises, ending, False)
                        term.theirs = last_slot(1 - place, calls, raises, ending, False)
                        term.own += line * ROUND_SLOTS
                        term.theirs += line * ROUND_SLOTS
                        term.showdown = ending == CALL
                        term.payoff = BET * ((line + 1) // 2 + raises + term.showdown)
                        if ending == FOLD and (calls + raises) % 2 == place:
                            term.payoff = -term.payoff
                        self.terms[seat].push_back(term)

    cdef inline Py_ssize_t first_round_slot(self, int seat, int hole_class) noexcept nogil:
        return self.first_slots[seat] + hole_class * (ROUND_SLOTS + 1 - seat)

    cdef void describe(
        self, int seat, Py_ssize_t part, uint16_t* kinds, int* parents
    ) noexcept nogil:
        cdef Py_ssize_t number, hand, infoset = self.part_infosets[self.seat_parts[seat] + part]
        cdef int line, parent
        if part == 0:
            for number in range(<Py_ssize_t>self.class_holes.size()):
                describe_round(
                    seat, seat == 0, 0, self.first_round_slot(seat, number),
                    kinds + infoset + number * DECISIONS, parents + infoset + number * DECISIONS,
                )
            return
        for hand in range(self.first_class(part - 1), self.first_class(part)):
            for line in range(LINES):
                parent = self.first_round_slot(seat, self.class_parents[hand]) + last_slot(
                    seat, line % 2 or line == 0, (line + 1) // 2, CALL, True
                )
                describe_round(
                    1 - seat, False, parent,
                    self.flop_slots[seat] + hand * HAND_SLOTS + line * ROUND_SLOTS,
                    kinds + infoset, parents + infoset,
                )
                infoset += DECISIONS

    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* reach, double* values, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t board
        if part == 0:
            return self.first_round_folds(seat, reach, values)
        for board in range(self.first_board(part - 1), self.first_board(part)):
            self.multiply_board(
                seat, board,
                reach + self.flop_slots[1 - seat] + self.board_starts[board] * HAND_SLOTS,
                values + self.flop_slots[seat] + self.board_starts[board] * HAND_SLOTS,
            )
        return 0

    cdef double first_round_folds(
        self, int seat, const double* reach, double* values
    ) noexcept nogil:
        cdef Py_ssize_t one, other, count = self.holes.size(), size = self.class_holes.size()
        cdef vector[double] chances = vector[double](size * size)  # of each pair of classes
        cdef double payoff, total, unmoved = 0
        cdef int calls, raises, own, theirs
        for one in range(count):
            for other in range(count):
                if not self.holes[one] & self.holes[other]:
                    chances[self.hole_classes[one] * size + self.hole_classes[other]] += 1
        for calls in range(2):
            for raises in range(calls, DECISIONS):
                own = last_slot(seat, calls, raises, FOLD, True)
                theirs = last_slot(1 - seat, calls, raises, FOLD, True)
                payoff = BET * raises or BET // 2
                payoff *= -1 if (calls + raises) % 2 == seat else 1
                payoff /= count * ((self.cards - 2) * (self.cards - 3) // 2)
                for one in range(size):
                    total = 0
                    for other in range(size):
                        total += chances[one * size + other] * (
                            reach[self.first_round_slot(1 - seat, other) + theirs]
                            if theirs >= 0 else 1
                        )
                    if own >= 0:
                        values[self.first_round_slot(seat, one) + own] += payoff * total
                    else:
                        unmoved += payoff * total
        return unmoved

    cdef void multiply_board(
        self, int seat, Py_ssize_t board, const double* reach, double* values
    ) noexcept nogil:
        cdef Py_ssize_t k, j, tie = 0, count = self.holdings.size() // self.boards.size()
        cdef const Holding* hands = &self.holdings[board * count]
        cdef double[HAND_SLOTS] total, weaker, zeros, met, margin
        cdef double[MAX_CARDS * HAND_SLOTS] by_card, weaker_by_card
        cdef double weight
        cdef double* own
        cdef const double* same
        cdef Term term
        for k in range(HAND_SLOTS):
            total[k] = weaker[k] = zeros[k] = 0
        memset(by_card, 0, sizeof(by_card))
        memset(weaker_by_card, 0, sizeof(weaker_by_card))
        for k in range(count):
            add_hand(total, by_card, hands + k, reach + hands[k].number * HAND_SLOTS)
        for k in range(count):
            if hands[k].count:  # its values hold the strictly weaker hands until its tie is added
                own = values + hands[k].number * HAND_SLOTS
                without_cards(own, zeros, weaker, weaker_by_card, hands + k)
            if not hands[k].ends_tie:
                continue
            for j in range(tie, k + 1):
                add_hand(weaker, weaker_by_card, hands + j, reach + hands[j].number * HAND_SLOTS)
            for tie in range(tie, k + 1):
                if not hands[tie].count:
                    continue
                # Our own hand is taken out with both of its cards, so it is added back once.
                own = values + hands[tie].number * HAND_SLOTS
                same = reach + hands[tie].number * HAND_SLOTS
                without_cards(met, same, total, by_card, hands + tie)
                without_cards(margin, own, weaker, weaker_by_card, hands + tie)
                for j in range(HAND_SLOTS):  # the weaker hands, less the stronger
                    margin[j] += same[j] - met[j]
                    own[j] = 0
                weight = self.deal_chance * self.board_counts[board] * hands[tie].count
                for term in self.terms[seat]:
                    own[term.own] += weight * term.payoff * (
                        margin[term.theirs] if term.showdown else met[term.theirs]
                    )
            tie = k + 1

    cdef void state_of(self, Py_ssize_t infoset, void* state) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef int line, seat = infoset >= self.first_infosets[1]
        cdef int round = infoset >= self.flop_infosets[seat]
        cdef Py_ssize_t number = infoset - (
            self.flop_infosets[seat] if round else self.first_infosets[seat]
        )
        hand.player, hand.round, hand.dealt, hand.folder = seat, round, 4 + 3 * round, -1
        hand.raises[round] = number % DECISIONS
        hand.opened_with_call[round] = (seat + round + hand.raises[round]) % 2
        if not round:
            hand.holes[seat] = self.class_holes[number // DECISIONS]
            return
        line, number = number // DECISIONS % LINES, number // HAND_INFOSETS
        hand.raises[0], hand.opened_with_call[0] = (line + 1) // 2, line % 2 or line == 0
        hand.holes[seat] = self.class_hands[number]
        hand.board = self.boards[self.class_boards[number]]
        canonicalise(&hand.holes[seat], &hand.board)

    cdef int signals_of(self, const void* state, int* out) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int count = self.game.card_signals(hand.holes[hand.player], out)
        count += round_actions(hand, 0, out + count)
        if hand.round:
            out[count] = CALL
            count += 1 + self.game.card_signals(hand.board, out + count + 1)
            count += round_actions(hand, 1, out + count)
        return count

    cdef Py_ssize_t first_slot(self, const void* state) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int seat = hand.player
        cdef Cards board = hand.board, hole = hand.holes[seat]
        canonicalise(&board, &hole)
        cdef Py_ssize_t number = self.hole_numbers[hole]
        if not hand.round:
            number = self.first_round_slot(seat, self.hole_classes[number])
            return number + first_of(hand.raises[0], seat == 0)
        cdef Py_ssize_t flop = self.board_numbers[board]
        number = self.board_starts[flop] + self.classes[flop * self.holes.size() + number]
        number = number * LINES + line_of(hand.opened_with_call[0], hand.raises[0])
        return self.flop_slots[seat] + number * ROUND_SLOTS + first_of(hand.raises[1], False)


cdef void describe_round(
    int place, bint blind, int parent, int first, uint16_t* kinds, int* parents
) noexcept nogil:
    """The four decisions of the seat in `place`."""
    kinds[0], kinds[1], kinds[2], kinds[3] = FACING if blind else OPENING, FACING, FACING, CAPPED
    parents[0], parents[1] = parent, parent if place else first + slot_of(0, CALL, blind)
    parents[2], parents[3] = first + slot_of(0, RAISE, blind), first + slot_of(1, RAISE, blind)
