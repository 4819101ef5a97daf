"""Flop hold'em: heads-up limit Texas hold'em that ends after the flop (Brown et al. 2019).

A seat sees its cards with the suits relabelled in a canonical order, so deals that differ only by a
permutation of the suits are one information set.
"""
from collections import namedtuple

from libcpp.algorithm cimport sort

from arena_kernels.bits cimport count_bits, lowest_bit
from arena_kernels.draws cimport next_below
from arena_kernels.games.rules cimport CHANCE, TERMINAL

from arena_kernels.errors import ArenaError, whole_number

FlopHoldemView = namedtuple("FlopHoldemView", "hole board history pot to_call", module=__name__)
RANK_NAMES, SUIT_LETTERS = "23456789TJQKA", "cdhs"

cdef enum:
    WHEEL = 0b1_0000_0000_1111  # the ace counts as low in this straight


cdef void canonicalise(Cards* first, Cards* second) noexcept nogil:
    cdef Cards suits[4]
    cdef int k
    for k in range(4):
        suits[k] = (first[0] >> 16 * k & 0xFFFF) << 16 | second[0] >> 16 * k & 0xFFFF
    sort(suits, suits + 4)
    first[0] = second[0] = 0
    for k in range(4):
        first[0] |= suits[3 - k] >> 16 << 16 * k
        second[0] |= (suits[3 - k] & 0xFFFF) << 16 * k


cdef int strength(Cards cards) noexcept nogil:
    """The category, then the ranks that make it, and then the other ranks."""
    cdef int k, suit, category, once = 0, twice = 0, thrice = 0, four = 0
    cdef bint flush = False
    for k in range(4):
        suit = cards >> 16 * k & 0xFFFF
        flush |= count_bits(suit) == 5
        four |= thrice & suit
        thrice |= twice & suit
        twice |= once & suit
        once |= suit
    cdef int main = four or thrice or twice
    if main:
        category = 7 if four else (6 if twice != thrice else 3) if thrice else count_bits(twice)
    elif once == WHEEL or once >> lowest_bit(once) == 0b11111:
        category, once = 8 if flush else 4, 0 if once == WHEEL else once
    else:
        category = 5 * flush
    return category << 26 | main << 13 | once


cdef int round_actions(const Hand* hand, int round, int* out) noexcept nogil:
    cdef int k, calls = hand.opened_with_call[round]
    for k in range(calls + hand.raises[round]):
        out[k] = CALL if k < calls else RAISE
    return calls + hand.raises[round]


cdef inline int owed(const Hand* hand) noexcept nogil:
    """By the seat that is to act, or that has folded."""
    if hand.raises[hand.round]:
        return BET
    return BET // 2 if hand.round == 0 and not hand.opened_with_call[0] else 0


cdef inline int stake(const Hand* hand) noexcept nogil:
    """The most that a seat has put in."""
    return BET * (1 + hand.raises[0] + hand.raises[1])


cdef class FlopHoldemRules(Rules):
    """A card's number is its rank times the number of suits, plus its suit."""

    def __cinit__(self, ranks, suits):
        self.ranks = whole_number("ranks", ranks, 2, 13)
        self.suits = whole_number("suits", suits, 1, 4)
        self.num_outcomes = self.ranks * self.suits
        if self.num_outcomes < 7:
            raise ArenaError(f"a deal takes 7 cards, and ranks × suits is {self.num_outcomes}")
        self.num_players, self.num_actions = 2, 3
        self.num_features = 2 + 2 * (self.num_outcomes + self.ranks + self.suits + 1 + MAX_RAISES)
        self.state_size = sizeof(Hand)

    cdef Cards card(self, int number) noexcept nogil:
        return <Cards>1 << 16 * (number % self.suits) + number // self.suits

    cdef int numbers(self, Cards cards, int* out) noexcept nogil:
        """In ascending order."""
        cdef int bit, count = 0
        while cards:
            bit, cards = lowest_bit(cards), cards & cards - 1
            out[count] = bit % 16 * self.suits + bit // 16
            count += 1
        sort(out, out + count)
        return count

    cdef int card_signals(self, Cards cards, int* out) noexcept nogil:
        cdef int k, count = self.numbers(cards, out)
        for k in range(count):
            out[k] += self.num_actions
        return count

    cdef void start(self, void* state) noexcept nogil:
        (<Hand*>state).player, (<Hand*>state).folder = CHANCE, -1

    cdef int player(self, const void* state) noexcept nogil:
        return (<const Hand*>state).player

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int action, count = 0
        for action in range(owed(hand) == 0, 2 + (hand.raises[hand.round] < MAX_RAISES)):
            actions[count] = action
            count += 1
        return count

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int number, count = 0
        for number in range(self.num_outcomes):
            if not self.card(number) & (hand.holes[0] | hand.holes[1] | hand.board):
                outcomes[count], chances[count] = number, 1.0 / (self.num_outcomes - hand.dealt)
                count += 1
        return count

    cdef void apply(self, void* state, int move) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef int round = hand.round
        if hand.player == CHANCE:
            if hand.dealt < 4:
                hand.holes[hand.dealt // 2] |= self.card(move)
            else:
                hand.board |= self.card(move)
            hand.dealt += 1
            if hand.dealt == 4 or hand.dealt == 7:
                hand.player = round  # seat 0 opens the first round, and seat 1 the second
        elif move == FOLD:
            hand.folder, hand.player = hand.player, TERMINAL
        elif move == RAISE or not (hand.opened_with_call[round] or hand.raises[round]):
            hand.raises[round] += move == RAISE
            hand.opened_with_call[round] |= move == CALL
            hand.player = 1 - hand.player
        else:
            hand.player, hand.round = TERMINAL if round else CHANCE, 1

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int lead, won = 0
        if hand.folder >= 0:
            won = (stake(hand) - owed(hand)) * (2 * hand.folder - 1)
        elif hand.player == TERMINAL:
            lead = strength(hand.holes[0] | hand.board) - strength(hand.holes[1] | hand.board)
            won = stake(hand) * ((lead > 0) - (lead < 0))
        out[0], out[1] = won, -won

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        """A seat sees its two cards together, and the flop's three."""
        cdef Hand hand = (<const Hand*>state)[0]
        if hand.player != CHANCE:
            out[0] = move
            return 1
        if hand.dealt != 2 * seat + 1 and hand.dealt != 6:
            return 0
        self.apply(&hand, move)
        self.censor(&hand, seat)
        return self.card_signals(hand.board or hand.holes[seat], out)

    cdef void censor(self, void* state, int seat) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        hand.holes[1 - seat] = 0
        canonicalise(&hand.holes[seat], &hand.board)

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef Cards seen = hand.holes[seat] | hand.board
        while count_bits(hand.holes[1 - seat]) < 2:
            hand.holes[1 - seat] |= self.card(next_below(stream, self.num_outcomes)) & ~seen

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        """The seat, its cards, the board, and each round's opening call and raises.

        Cards also count towards their rank and their suit, as in Brown et al. (2019).
        """
        cdef const Hand* hand = <const Hand*>state
        cdef int cards[3]
        cdef int k, round
        out[seat] = 1
        out += 2
        for round in range(2):
            for k in range(self.numbers(hand.board if round else hand.holes[seat], cards)):
                out[cards[k]] = 1
                out[self.num_outcomes + cards[k] // self.suits] += 1
                out[self.num_outcomes + self.ranks + cards[k] % self.suits] += 1
            out += self.num_outcomes + self.ranks + self.suits
        for round in range(2):
            out[round * (1 + MAX_RAISES)] = hand.opened_with_call[round]
            for k in range(hand.raises[round]):
                out[round * (1 + MAX_RAISES) + 1 + k] = 1

    cdef tuple listed(self, Cards cards):
        cdef int numbers[3]
        cdef int k, count = self.numbers(cards, numbers)
        return tuple([divmod(numbers[k], self.suits) for k in range(count)])

    cdef object view(self, const void* state, int seat):
        cdef const Hand* hand = <const Hand*>state
        cdef int actions[1 + MAX_RAISES]
        cdef int k, round, count, short_by = owed(hand)
        history = []
        for round in range(2):
            count = round_actions(hand, round, actions)
            moves = [actions[k] for k in range(count)]
            if round < hand.round or round == hand.round and hand.player == TERMINAL:
                moves.append(<int>FOLD if round == hand.round and hand.folder >= 0 else <int>CALL)
            history.append(tuple(moves))
        if hand.player == TERMINAL and hand.folder < 0:
            short_by = 0
        return FlopHoldemView(
            self.listed(hand.holes[seat]), self.listed(hand.board), tuple(history),
            2 * stake(hand) - short_by, short_by if hand.player == seat else 0,
        )

    cdef str token(self, int signal):
        if signal < self.num_actions:
            return ("f", "c", "r")[signal]
        rank, suit = divmod(signal - self.num_actions, self.suits)
        return RANK_NAMES[rank] + SUIT_LETTERS[suit]
