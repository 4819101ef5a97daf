"""Kuhn poker for any number of players."""
from collections import namedtuple

from libc.stdint cimport int8_t, uint32_t, uint64_t

from arena_kernels.draws cimport unused_card
from arena_kernels.games.rules cimport CHANCE, TERMINAL, Rules

from arena_kernels.errors import whole_number

cdef enum:
    MAX_PLAYERS = 10
    CARD_SIGNAL = 2  # signals below this are actions

cdef struct Hand:
    uint32_t bets  # bit k: move k put a chip in
    int8_t cards[MAX_PLAYERS]
    int8_t dealt, moves
    int8_t first_bet  # the index of the first bet, which is also its seat, or -1

KuhnView = namedtuple("KuhnView", "card history pot", module=__name__)


cdef class KuhnRules(Rules):
    def __cinit__(self, players):
        self.num_players = whole_number("players", players, 2, MAX_PLAYERS)
        self.num_actions = 2
        self.num_outcomes = self.num_players + 1
        self.num_features = 6 * self.num_players - 1
        self.state_size = sizeof(Hand)

    cdef void start(self, void* state) noexcept nogil:
        (<Hand*>state).first_bet = -1

    cdef int player(self, const void* state) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        if hand.dealt < self.num_players:
            return CHANCE
        if hand.moves == self.num_players + max(hand.first_bet, 0):
            return TERMINAL
        return hand.moves % self.num_players

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        actions[0] = 0
        actions[1] = 1
        return 2

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int card, seat, count = 0, taken = 0
        for seat in range(hand.dealt):
            taken |= 1 << hand.cards[seat]
        for card in range(self.num_outcomes):
            if not taken >> card & 1:
                outcomes[count] = card
                chances[count] = 1.0 / (self.num_outcomes - hand.dealt)
                count += 1
        return count

    cdef void apply(self, void* state, int move) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        if hand.dealt < self.num_players:
            hand.cards[hand.dealt] = move
            hand.dealt += 1
            return
        if move and hand.first_bet < 0:
            hand.first_bet = hand.moves
        hand.bets |= move << hand.moves
        hand.moves += 1

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int seat, bet, pot = 0, winner = -1
        cdef bint over = self.player(state) == TERMINAL
        for seat in range(self.num_players):
            bet = (hand.bets >> seat | hand.bets >> (seat + self.num_players)) & 1
            out[seat] = -1 - bet if over else 0
            pot += 1 + bet
            if (bet or not hand.bets) and (winner < 0 or hand.cards[seat] > hand.cards[winner]):
                winner = seat
        if over:
            out[winner] += pot

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        if hand.dealt < self.num_players:
            out[0] = CARD_SIGNAL + move
            return hand.dealt == seat
        out[0] = move
        return 1

    cdef void censor(self, void* state, int seat) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef int other
        for other in range(self.num_players):
            if other != seat or other >= hand.dealt:
                hand.cards[other] = -1

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef uint64_t taken = 1 << hand.cards[seat]
        cdef int other
        for other in range(self.num_players):
            if other != seat:
                hand.cards[other] = unused_card(stream, self.num_outcomes, &taken)

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        """One-hot: the seat, its card, and each move so far."""
        cdef const Hand* hand = <const Hand*>state
        cdef int move
        out[seat] = 1
        if hand.cards[seat] >= 0:
            out[self.num_players + hand.cards[seat]] = 1
        for move in range(hand.moves):
            out[2 * self.num_players + 1 + 2 * move + (hand.bets >> move & 1)] = 1

    cdef object view(self, const void* state, int seat):
        cdef const Hand* hand = <const Hand*>state
        history = tuple([hand.bets >> move & 1 for move in range(hand.moves)])
        card = hand.cards[seat] if hand.cards[seat] >= 0 else None
        return KuhnView(card, history, self.num_players + sum(history))

    cdef str token(self, int signal):
        return "pb"[signal] if signal < CARD_SIGNAL else str(signal - CARD_SIGNAL)
