"""Liar's dice for two players with one die each. The highest face is wild."""
from collections import namedtuple

from libc.stdint cimport int8_t, uint64_t

from arena_kernels.draws cimport next_below
from arena_kernels.games.rules cimport CHANCE, TERMINAL, Rules

from arena_kernels.errors import whole_number

cdef struct Round:
    uint64_t bids  # a bit for each bid made
    int8_t dice[2]  # face - 1, or -1
    int8_t last_bid, player, caller

LiarsDiceView = namedtuple("LiarsDiceView", "die bids", module=__name__)


cdef class LiarsDiceRules(Rules):
    cdef int sides, call

    def __cinit__(self, sides):
        self.sides = whole_number("sides", sides, 2, 30)
        self.call = 2 * self.sides
        self.num_players = 2
        self.num_actions = self.call + 1
        self.num_outcomes = self.sides
        self.num_features = 2 + self.sides + 2 * self.call
        self.state_size = sizeof(Round)

    cdef void start(self, void* state) noexcept nogil:
        cdef Round* game = <Round*>state
        game.dice[0] = game.dice[1] = game.last_bid = -1
        game.player = CHANCE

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
        if game.dice[0] < 0:
            game.dice[0] = move
        elif game.dice[1] < 0:
            game.dice[1] = move
            game.player = 0
        elif move == self.call:
            game.caller = game.player
            game.player = TERMINAL
        else:
            game.bids |= 1ULL << move
            game.last_bid = move
            game.player = 1 - game.player

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        cdef const Round* game = <const Round*>state
        cdef int seat, showing = 0
        out[0] = out[1] = 0
        if game.player != TERMINAL:
            return
        for seat in range(2):
            showing += game.dice[seat] in (game.last_bid % self.sides, self.sides - 1)
        out[game.caller] = -1 if showing > game.last_bid // self.sides else 1
        out[1 - game.caller] = -out[game.caller]

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        cdef const Round* game = <const Round*>state
        if game.player == CHANCE:
            out[0] = self.num_actions + move
            return seat == (game.dice[0] >= 0)
        out[0] = move
        return 1

    cdef void censor(self, void* state, int seat) noexcept nogil:
        (<Round*>state).dice[1 - seat] = -1

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        (<Round*>state).dice[1 - seat] = next_below(stream, self.sides)

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        """One-hot seat and die, then the bids that seat 0 made, then those of seat 1."""
        cdef const Round* game = <const Round*>state
        cdef int bid, bidder = 0
        out[seat] = 1
        if game.dice[seat] >= 0:
            out[2 + game.dice[seat]] = 1
        for bid in range(self.call):
            if game.bids >> bid & 1:
                out[2 + self.sides + bidder * self.call + bid] = 1
                bidder = 1 - bidder

    cdef object view(self, const void* state, int seat):
        cdef const Round* game = <const Round*>state
        cdef int bid
        bids = [self.quantity_and_face(bid) for bid in range(self.call) if game.bids >> bid & 1]
        return LiarsDiceView(game.dice[seat] + 1 or None, tuple(bids))

    cdef tuple quantity_and_face(self, int bid):
        return bid // self.sides + 1, bid % self.sides + 1

    cdef str token(self, int signal):
        if signal > self.call:
            return str(signal - self.call)
        return "liar" if signal == self.call else "{}x{}".format(*self.quantity_and_face(signal))
