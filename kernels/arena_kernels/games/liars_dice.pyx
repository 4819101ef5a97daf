"""Liar's dice for two players. The highest face is wild, and a seat's dice are unordered."""
from collections import namedtuple

from arena_kernels.bits cimport lowest_bit
from arena_kernels.draws cimport next_below
from arena_kernels.games.rules cimport CHANCE, TERMINAL

from arena_kernels.errors import whole_number

LiarsDiceView = namedtuple("LiarsDiceView", "die bids", module=__name__)
LiarsDiceHandView = namedtuple("LiarsDiceHandView", "dice bids", module=__name__)


cdef class LiarsDiceRules(Rules):
    def __cinit__(self, sides, dice=1):
        self.sides = whole_number("sides", sides, 2, 30)
        self.dice = whole_number("dice", dice, 1, 30 // self.sides)  # a word holds all the bids
        self.call = 2 * self.dice * self.sides
        self.num_players = 2
        self.num_actions = self.call + 1
        self.num_outcomes = self.sides
        self.num_features = 2 + self.dice * self.sides + 2 * self.call
        self.state_size = sizeof(Round)

    cdef void start(self, void* state) noexcept nogil:
        cdef Round* game = <Round*>state
        game.last_bid, game.player = -1, CHANCE

    cdef void roll(self, int8_t* hand, int rolled, int face) noexcept nogil:
        while rolled and hand[rolled - 1] > face:
            hand[rolled] = hand[rolled - 1]
            rolled -= 1
        hand[rolled] = face

    cdef int showing(self, const int8_t* hand, int bid) noexcept nogil:
        cdef int k, count = 0
        for k in range(self.dice):
            count += hand[k] == bid % self.sides + 1 or hand[k] == self.sides
        return count

    cdef int player(self, const void* state) noexcept nogil:
        return (<const Round*>state).player

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        cdef int lowest = (<const Round*>state).last_bid + 1
        cdef int k, count = self.call - lowest + (lowest > 0)
        for k in range(count):
            actions[k] = lowest + k
        return count

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        cdef int face
        for face in range(self.sides):
            outcomes[face] = face
            chances[face] = 1.0 / self.sides
        return self.sides

    cdef void apply(self, void* state, int move) noexcept nogil:
        cdef Round* game = <Round*>state
        if game.player == CHANCE:
            self.roll(game.hands[game.rolled // self.dice], game.rolled % self.dice, move + 1)
            game.rolled += 1
            game.player = 0 if game.rolled == 2 * self.dice else CHANCE
        elif move == self.call:
            game.caller = game.player
            game.player = TERMINAL
        else:
            game.bids |= 1ULL << move
            game.last_bid = move
            game.player = 1 - game.player

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef const Round* game = <const Round*>state
        cdef int showing
        out[0] = out[1] = 0
        if game.player != TERMINAL:
            return
        showing = self.showing(game.hands[0], game.last_bid)
        showing += self.showing(game.hands[1], game.last_bid)
        out[game.caller] = -1 if showing > game.last_bid // self.sides else 1
        out[1 - game.caller] = -out[game.caller]

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        """A seat sees its dice together, once the last is rolled."""
        cdef Round game = (<const Round*>state)[0]
        cdef int k
        if game.player != CHANCE:
            out[0] = move
            return 1
        if game.rolled + 1 != (seat + 1) * self.dice:
            return 0
        self.apply(&game, move)
        for k in range(self.dice):
            out[k] = self.call + game.hands[seat][k]
        return self.dice

    cdef void censor(self, void* state, int seat) noexcept nogil:
        cdef int k
        for k in range(self.dice):
            (<Round*>state).hands[1 - seat][k] = 0

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        cdef int k
        for k in range(self.dice):
            self.roll((<Round*>state).hands[1 - seat], k, 1 + next_below(stream, self.sides))

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        """One-hot seat and dice, then the bids that seat 0 made, then those of seat 1."""
        cdef const Round* game = <const Round*>state
        cdef uint64_t bids = game.bids
        cdef int k, bidder = 0
        out[seat] = 1
        for k in range(self.dice):
            if game.hands[seat][k]:
                out[1 + k * self.sides + game.hands[seat][k]] = 1
        while bids:
            out[2 + self.dice * self.sides + bidder * self.call + lowest_bit(bids)] = 1
            bids, bidder = bids & bids - 1, 1 - bidder

    cdef object view(self, const void* state, int seat):
        cdef const Round* game = <const Round*>state
        cdef int k, bid
        bids = [self.quantity_and_face(bid) for bid in range(self.call) if game.bids >> bid & 1]
        if self.dice == 1:
            return LiarsDiceView(game.hands[seat][0] or None, tuple(bids))
        dice = [game.hands[seat][k] for k in range(self.dice) if game.hands[seat][k]]
        return LiarsDiceHandView(tuple(dice), tuple(bids))

    cdef tuple quantity_and_face(self, int bid):
        return bid // self.sides + 1, bid % self.sides + 1

    cdef str token(self, int signal):
        if signal > self.call:
            return str(signal - self.call)
        return "liar" if signal == self.call else "{}x{}".format(*self.quantity_and_face(signal))
