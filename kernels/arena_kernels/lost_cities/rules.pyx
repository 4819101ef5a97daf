"""One round of Lost Cities. Chance deals each card as it is needed, so no deck order is stored."""
from collections import namedtuple

from libc.string cimport memcpy

from arena_kernels.bits cimport highest_bit, lowest_bit
from arena_kernels.draws cimport next_below
from arena_kernels.games.rules cimport CHANCE, TERMINAL, Rules

from arena_kernels.errors import whole_number

cdef enum:
    CARD_SIGNAL = 256  # signals below this are actions
    SHARED_FEATURES = 10

COLOUR_NAMES = ("yellow", "blue", "white", "green", "red", "purple")
LostCitiesView = namedtuple(
    "LostCitiesView",
    "phase hand expeditions discards deck_size known_opponent_cards scores turn",
    module=__name__,
)
cdef float BITS[512][9]  # each number's, the lowest first
BITS = [[number >> k & 1 for k in range(9)] for number in range(512)]


cdef class LostCitiesRules(Rules):
    def __cinit__(self, *, colours, highest, wagers, hand_size, cost, bonus, max_turns):
        cdef int numbers, rank
        self.colours = whole_number("colours", colours, 2, MAX_COLOURS)
        self.ranks = whole_number("highest", highest, 2, 10)
        self.wagers = whole_number("wagers", wagers, 0, 3)
        cards = self.colours * (self.wagers + self.ranks - 1)
        self.hand_size = whole_number("hand_size", hand_size, 1, min(8, (cards - 1) // 2))
        self.cost = whole_number("cost", cost, 1, 100)
        self.bonus = whole_number("bonus", bonus, 0, 100)
        self.max_turns = whole_number("max_turns", max_turns, 1, 10_000)
        self.first_deck_size = cards - 2 * self.hand_size
        self.deck_action = 20 * self.colours
        self.num_players = 2
        self.num_actions = self.deck_action + 1 + self.colours
        self.num_outcomes = 10 * self.colours
        self.colour_features = 6 * (self.wagers + self.ranks - 1) + self.ranks + 10
        self.num_features = self.colours * self.colour_features + SHARED_FEATURES
        self.state_size = sizeof(Position)
        for numbers in range(512):
            for rank in range(1, 10):
                self.sums[numbers] += copies(numbers << 1, rank) * (rank + 1)
                self.sizes[numbers] += copies(numbers << 1, rank)

    cdef int total(self, Cards cards) noexcept nogil:
        return self.sums[(cards & NUMBERS) >> 1]

    cdef int size(self, Cards cards) noexcept nogil:
        return self.sizes[(cards & NUMBERS) >> 1] + copies(cards, 0)

    cdef int score(self, Cards expedition) noexcept nogil:
        if not expedition:
            return 0
        cdef int bonus = self.bonus if self.size(expedition) >= 8 else 0
        return (self.total(expedition) - self.cost) * (1 + copies(expedition, 0)) + bonus

    cdef int lead(self, const Position* position, int seat) noexcept nogil:
        cdef int colour, lead = 0
        for colour in range(self.colours):
            lead += self.score(position.played[seat][colour])
            lead -= self.score(position.played[1 - seat][colour])
        return lead

    cdef void start(self, void* state) noexcept nogil:
        cdef Position* at = <Position*>state
        cdef int colour
        for colour in range(self.colours):
            at.deck[colour] = self.wagers * WAGER + (1 << self.ranks) - 2
        at.deck_size = self.first_deck_size + 2 * self.hand_size
        at.blocked = -1

    cdef int player(self, const void* state) noexcept nogil:
        cdef const Position* at = <const Position*>state
        if at.phase == OVER:
            return TERMINAL
        return CHANCE if at.phase == DEALING or at.phase == REVEALING else at.player

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        cdef const Position* at = <const Position*>state
        cdef int colour, rank, held, count = 0
        if at.phase == DRAWING:
            actions[0] = self.deck_action
            for colour in range(self.colours):
                if at.piles[colour] and colour != at.blocked:
                    count += 1
                    actions[count] = self.deck_action + 1 + colour
            return count + 1
        for colour in range(self.colours):
            held = at.hands[at.player][colour] & NUMBERS | (at.hands[at.player][colour] >= WAGER)
            while held:
                rank, held = lowest_bit(held), held & held - 1
                actions[count] = 2 * (10 * colour + rank)
                count += playable(at.played[at.player][colour], rank)
                actions[count] = 2 * (10 * colour + rank) + 1
                count += 1
        return count

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        cdef const Position* at = <const Position*>state
        cdef int colour, rank, count = 0
        cdef double each = 1.0 / at.deck_size
        for colour in range(self.colours):
            for rank in range(self.ranks):
                outcomes[count] = 10 * colour + rank
                chances[count] = copies(at.deck[colour], rank) * each
                count += copies(at.deck[colour], rank) > 0
        return count

    cdef void place(self, Position* at, int action) noexcept nogil:
        cdef int colour = action // 20, rank = action % 20 // 2
        at.hands[at.player][colour] -= single(rank)
        if copies(at.known[at.player][colour], rank):
            at.known[at.player][colour] -= single(rank)
        if action & 1:
            at.piles[colour] = at.piles[colour] << 4 | (rank + 1)
            at.blocked = colour
        else:
            at.played[at.player][colour] += single(rank)
        at.turn += 1
        at.phase = OVER if at.turn == self.max_turns else DRAWING

    cdef void apply(self, void* state, int move) noexcept nogil:
        cdef Position* at = <Position*>state
        cdef int colour
        cdef Cards card
        if at.phase == PLACING:
            self.place(at, move)
            return
        if at.phase == DRAWING and move == self.deck_action:
            at.phase = REVEALING
            return
        if at.phase == DRAWING:
            colour = move - self.deck_action - 1
            card = single(top_rank(at.piles[colour]))
            at.piles[colour] >>= 4
            at.known[at.player][colour] += card
            at.takes[at.player] += 1
        else:
            colour = move // 10
            card = single(move % 10)
            at.deck[colour] -= card
            at.deck_size -= 1
        at.hands[at.player][colour] += card
        if at.phase == DEALING and at.deck_size > self.first_deck_size:
            at.player = at.deck_size <= self.first_deck_size + self.hand_size
        else:
            at.player = 1 - at.player
            at.blocked = -1
            at.phase = PLACING if at.deck_size else OVER

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef int lead = self.lead(<const Position*>state, 0)
        out[0] = lead
        out[1] = -lead

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        cdef const Position* at = <const Position*>state
        cdef int card, held, count = 0
        if at.phase == PLACING or at.phase == DRAWING:
            out[0] = move
            return 1
        if seat != at.player:
            return 0
        if at.phase == REVEALING:
            out[0] = CARD_SIGNAL + move
            return 1
        # The dealt hand is unordered: it is signalled all at once, sorted, at its last card.
        if at.deck_size == self.first_deck_size + (1 - seat) * self.hand_size + 1:
            for card in range(self.num_outcomes):
                held = copies(at.hands[seat][card // 10], card % 10) + (card == move)
                while held:
                    out[count] = CARD_SIGNAL + card
                    count += 1
                    held -= 1
        return count

    cdef void censor(self, void* state, int seat) noexcept nogil:
        cdef Position* at = <Position*>state
        cdef int colour
        for colour in range(self.colours):
            at.deck[colour] += at.hands[1 - seat][colour] - at.known[1 - seat][colour]
            at.hands[1 - seat][colour] = at.known[1 - seat][colour]

    cdef int random_card(self, const Position* at, uint64_t* stream) noexcept nogil:
        """Draw a card uniformly from `deck`, without removing it."""
        cdef int colour, rank = 0, place = 0
        for colour in range(self.colours):
            place += self.size(at.deck[colour])
        place, colour = next_below(stream, place), 0
        while place >= self.size(at.deck[colour]):
            place -= self.size(at.deck[colour])
            colour += 1
        while place >= copies(at.deck[colour], rank):
            place -= copies(at.deck[colour], rank)
            rank += 1
        return 10 * colour + rank

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        cdef Position* at = <Position*>state
        cdef int card, colour, hidden = self.hand_size
        for colour in range(self.colours):
            hidden -= self.size(at.hands[1 - seat][colour])
        for _ in range(hidden):
            card = self.random_card(at, stream)
            at.deck[card // 10] -= single(card % 10)
            at.hands[1 - seat][card // 10] += single(card % 10)

    cdef float* write_cards(self, Cards cards, float* out) noexcept nogil:
        """Copies of a constant size are quick. What a small deck leaves over is zeros."""
        memcpy(out, BITS[(1 << copies(cards, 0)) - 1], 4 * sizeof(float))
        memcpy(out + self.wagers, BITS[(cards & NUMBERS) >> 1], sizeof(BITS[0]))
        return out + self.wagers + self.ranks - 1

    cdef void encode(self, const Position* at, int seat, int colour, float* out) noexcept nogil:
        """Six sets of cards, the pile's top card, then summaries in units of the opening cost."""
        cdef Cards mine = at.played[seat][colour], theirs = at.played[1 - seat][colour]
        cdef Cards piled = 0, usable, to_come
        cdef Cards higher = 0xFFFF  # the cards that may still be played
        cdef uint64_t pile = at.piles[colour]
        cdef int top = top_rank(pile)
        cdef float unit = 1.0 / self.cost
        while pile:
            piled += single(top_rank(pile))
            pile >>= 4
        if mine & NUMBERS:
            higher = NUMBERS & -2 << highest_bit(mine & NUMBERS)
        usable, to_come = at.hands[seat][colour] & higher, at.deck[colour] & higher
        out = self.write_cards(at.hands[seat][colour], out)
        out = self.write_cards(mine, out)
        out = self.write_cards(theirs, out)
        out = self.write_cards(at.known[1 - seat][colour], out)
        out = self.write_cards(at.known[seat][colour], out)
        out = self.write_cards(piled, out)
        if top >= 0:
            out[top] = 1
        out += self.ranks
        out[0] = colour == at.blocked
        out[1] = mine != 0
        out[2] = theirs != 0
        out[3] = top >= 0 and playable(mine, top)
        out[4] = top >= 0 and playable(theirs, top)
        out[5] = 0.5 * unit * self.score(mine)
        out[6] = 0.5 * unit * self.score(theirs)
        out[7] = unit * self.total(mine + usable)
        out[8] = 0.5 * unit * self.total(to_come)
        out[9] = 0.25 * self.size(usable)

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        cdef const Position* at = <const Position*>state
        cdef int colour, k, turns_left = min(at.deck_size, self.max_turns - at.turn)
        for colour in range(self.colours):
            self.encode(at, seat, colour, out + colour * self.colour_features)
        out += self.colours * self.colour_features
        out[0] = at.phase == DRAWING
        out[1] = seat
        out[2] = <float>at.deck_size / self.first_deck_size
        out[3] = <float>at.turn / self.max_turns
        out[4] = 0.2 * self.lead(at, seat) / self.cost
        out[5] = at.deck_size & 1
        for k in range(4):
            out[6 + k] = turns_left <= k + 1

    cdef list values(self, Cards cards):
        return [value(rank) for rank in range(self.ranks) for _ in range(copies(cards, rank))]

    cdef tuple pairs(self, const Cards* cards):
        return tuple([(c, number) for c in range(self.colours) for number in self.values(cards[c])])

    cdef object view(self, const void* state, int seat):
        cdef const Position* at = <const Position*>state
        cdef int c, s
        return LostCitiesView(
            "draw" if at.phase == DRAWING else "card",
            self.pairs(at.hands[seat]),
            tuple([
                tuple([tuple(self.values(at.played[s][c])) for c in range(self.colours)])
                for s in range(2)
            ]),
            tuple([pile_values(at.piles[c]) for c in range(self.colours)]),
            at.deck_size,
            self.pairs(at.known[1 - seat]),
            tuple([
                sum([self.score(at.played[s][c]) for c in range(self.colours)]) for s in range(2)
            ]),
            at.turn,
        )

    cdef str token(self, int signal):
        if signal >= CARD_SIGNAL:
            return card_token(signal - CARD_SIGNAL)
        if signal < self.deck_action:
            return "+-"[signal & 1] + card_token(signal >> 1)
        if signal == self.deck_action:
            return "<deck"
        return "<" + COLOUR_NAMES[signal - self.deck_action - 1][0]


cdef int value(int rank) noexcept:
    return rank + 1 if rank else 0


cdef str card_token(int card):
    return f"{COLOUR_NAMES[card // 10][0]}{value(card % 10)}"


cdef tuple pile_values(uint64_t pile):
    return pile_values(pile >> 4) + (value(top_rank(pile)),) if pile else ()
