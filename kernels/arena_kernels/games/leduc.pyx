"""Leduc poker for any number of players. Card c has rank c // 2 and suit c % 2."""
from collections import namedtuple

from libc.stdint cimport int8_t, uint16_t, uint64_t
from libc.string cimport memset

from arena_kernels.draws cimport unused_card
from arena_kernels.games.rules cimport CHANCE, TERMINAL, Rules

from arena_kernels.errors import whole_number

cdef enum:
    MAX_PLAYERS = 10
    FOLD = 0
    CALL = 1
    RAISE = 2
    CARD_SIGNAL = 3  # signals below this are actions

cdef struct Hand:
    uint64_t history[2]  # for each round, two bits a move
    uint16_t folded  # a bit for each seat
    int8_t cards[MAX_PLAYERS]
    int8_t paid[MAX_PLAYERS]
    int8_t moves[2]
    int8_t board, dealt, player, betting_round, stake, raises, remaining
    int8_t waiting  # seats that must still act in this round

LeducView = namedtuple(
    "LeducView", "rank suit board_rank board_suit history pot to_call paid folded", module=__name__
)


cdef class LeducRules(Rules):
    cdef int round_length

    def __cinit__(self, players):
        self.num_players = whole_number("players", players, 2, MAX_PLAYERS)
        self.num_actions = 3
        self.num_outcomes = 2 * (self.num_players + 1)
        self.round_length = 3 * self.num_players - 2
        self.num_features = 3 * self.num_players + 3 + 6 * self.round_length
        self.state_size = sizeof(Hand)

    cdef void start(self, void* state) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef int seat
        memset(hand.cards, -1, MAX_PLAYERS)
        for seat in range(self.num_players):
            hand.paid[seat] = 1
        hand.board = -1
        hand.player = CHANCE
        hand.stake = 1
        hand.remaining = self.num_players

    cdef int player(self, const void* state) noexcept nogil:
        return (<const Hand*>state).player

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int count = hand.paid[hand.player] < hand.stake
        actions[0] = FOLD
        actions[count] = CALL
        actions[count + 1] = RAISE
        return count + 1 + (hand.raises < 2)

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int card, seat, count = 0, taken = 0
        cdef double chance = 1.0 / (self.num_outcomes - hand.dealt)
        for seat in range(hand.dealt):
            taken |= 1 << hand.cards[seat]
        for card in range(self.num_outcomes):
            if not taken >> card & 1:
                outcomes[count] = card
                chances[count] = chance
                count += 1
        return count

    cdef void pass_turn(self, Hand* hand, int seat) noexcept nogil:
        """Give the turn to the first seat from `seat` on that has not folded."""
        while hand.folded >> (seat % self.num_players) & 1:
            seat += 1
        hand.player = seat % self.num_players

    cdef void deal(self, Hand* hand, int card) noexcept nogil:
        if hand.dealt < self.num_players:
            hand.cards[hand.dealt] = card
            hand.dealt += 1
        else:
            hand.board = card
            hand.betting_round = 1
            hand.raises = 0
        if hand.dealt == self.num_players:
            hand.waiting = hand.remaining
            self.pass_turn(hand, 0)

    cdef void apply(self, void* state, int move) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef int seat = hand.player, betting_round = hand.betting_round
        if seat == CHANCE:
            self.deal(hand, move)
            return
        hand.history[betting_round] |= <uint64_t>move << 2 * hand.moves[betting_round]
        hand.moves[betting_round] += 1
        if move == RAISE:
            hand.stake += 4 if betting_round else 2
            hand.raises += 1
            hand.waiting = hand.remaining
        if move == FOLD:
            hand.folded |= 1 << seat
            hand.remaining -= 1
        else:
            hand.paid[seat] = hand.stake
        hand.waiting -= 1
        if hand.waiting:
            self.pass_turn(hand, seat + 1)
        else:
            hand.player = TERMINAL if betting_round or hand.remaining == 1 else CHANCE

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        cdef int strength[MAX_PLAYERS]
        cdef int seat, rank, best = 0, winners = 0
        cdef double pot = 0
        for seat in range(self.num_players):
            out[seat] = 0
        if hand.player != TERMINAL:
            return
        for seat in range(self.num_players):
            rank = hand.cards[seat] >> 1
            strength[seat] = MAX_PLAYERS + 1 if rank == hand.board >> 1 else rank
            if hand.folded >> seat & 1:
                strength[seat] = -1
            best = max(best, strength[seat])
            pot += hand.paid[seat]
        for seat in range(self.num_players):
            winners += strength[seat] == best
        for seat in range(self.num_players):
            out[seat] = (pot / winners if strength[seat] == best else 0) - hand.paid[seat]

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        cdef const Hand* hand = <const Hand*>state
        out[0] = CARD_SIGNAL + move if hand.player == CHANCE else move
        return hand.dealt == seat or hand.dealt == self.num_players

    cdef void censor(self, void* state, int seat) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef int card = hand.cards[seat]
        memset(hand.cards, -1, MAX_PLAYERS)
        hand.cards[seat] = card

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        cdef Hand* hand = <Hand*>state
        cdef uint64_t taken = 1 << hand.cards[seat] | (1 << hand.board if hand.board >= 0 else 0)
        cdef int other
        for other in range(self.num_players):
            if other != seat:
                hand.cards[other] = unused_card(stream, self.num_outcomes, &taken)

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        """One-hot: the seat, its rank, the board's rank, a pair, and each move of each round.

        Suits never matter to the outcome, so they are left out.
        """
        cdef const Hand* hand = <const Hand*>state
        cdef int players = self.num_players, betting_round, move
        out[seat] = 1
        if hand.cards[seat] >= 0:
            out[players + (hand.cards[seat] >> 1)] = 1
        if hand.board >= 0:
            out[2 * players + 1 + (hand.board >> 1)] = 1
            out[3 * players + 2] = hand.board >> 1 == hand.cards[seat] >> 1
        out += 3 * players + 3
        for betting_round in range(2):
            for move in range(hand.moves[betting_round]):
                out[3 * move + (hand.history[betting_round] >> 2 * move & 3)] = 1
            out += 3 * self.round_length

    cdef object view(self, const void* state, int seat):
        cdef const Hand* hand = <const Hand*>state
        cdef int k, move
        history = tuple([
            tuple([hand.history[k] >> 2 * move & 3 for move in range(hand.moves[k])])
            for k in range(2)
        ])
        paid = tuple([hand.paid[k] for k in range(self.num_players)])
        folded = tuple([bool(hand.folded >> k & 1) for k in range(self.num_players)])
        return LeducView(
            *rank_and_suit(hand.cards[seat]), *rank_and_suit(hand.board),
            history, sum(paid), hand.stake - hand.paid[seat], paid, folded,
        )

    cdef str token(self, int signal):
        if signal < CARD_SIGNAL:
            return "fcr"[signal]
        rank, suit = rank_and_suit(signal - CARD_SIGNAL)
        return "3456789TJQK"[MAX_PLAYERS - self.num_players + rank] + "sh"[suit]


cdef tuple rank_and_suit(int card):
    return (card >> 1, card & 1) if card >= 0 else (None, None)
