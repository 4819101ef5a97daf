# A Lost Cities position, 144 bytes. Rank 0 is a wager, and rank r > 0 the number r + 1.
from libc.stdint cimport int8_t, uint16_t, uint64_t

from arena_kernels.games.rules cimport Rules

cdef enum:
    MAX_COLOURS = 6
    NUMBERS = 0x3FE
    WAGER = 0x1000
    DEALING = 0
    PLACING = 1
    DRAWING = 2
    REVEALING = 3  # the player chose the deck, and chance now says which card that is
    OVER = 4

# Some cards of one colour: bit r for each number, and the count of wagers from bit 12 up.
# Disjoint sets add and subtract as integers.
ctypedef uint16_t Cards

cdef struct Position:
    uint64_t piles[MAX_COLOURS]  # rank + 1 in four bits a card, the top card lowest
    Cards hands[2][MAX_COLOURS]
    Cards known[2][MAX_COLOURS]  # the part of each hand that was seen taken from a pile
    Cards played[2][MAX_COLOURS]
    Cards deck[MAX_COLOURS]  # once censored, this holds the opponent's unknown cards too
    uint16_t turn
    uint16_t takes[2]  # the cards that each seat has taken from piles
    int8_t deck_size, phase, player
    int8_t blocked  # the pile just discarded to, or -1


cdef inline Cards single(int rank) noexcept nogil:
    return 1 << rank if rank else WAGER


cdef inline int copies(Cards cards, int rank) noexcept nogil:
    return cards >> rank & 1 if rank else cards >> 12


cdef inline bint playable(Cards expedition, int rank) noexcept nogil:
    return (expedition & NUMBERS) >> rank == 0


cdef inline int top_rank(uint64_t pile) noexcept nogil:
    """-1 for an empty pile."""
    return <int>(pile & 15) - 1


cdef class LostCitiesRules(Rules):
    cdef readonly int colours, ranks, wagers, hand_size, cost, bonus, max_turns
    cdef readonly int colour_features  # each colour's block; the shared features come last
    cdef int deck_action, first_deck_size
    cdef int8_t sums[512]
    cdef int8_t sizes[512]

    cdef int total(self, Cards cards) noexcept nogil
    cdef int size(self, Cards cards) noexcept nogil
    cdef int score(self, Cards expedition) noexcept nogil
    cdef int lead(self, const Position* position, int seat) noexcept nogil
    cdef void place(self, Position* position, int action) noexcept nogil
    cdef int random_card(self, const Position* at, uint64_t* stream) noexcept nogil
    cdef float* write_cards(self, Cards cards, float* out) noexcept nogil
    cdef void encode(self, const Position* at, int seat, int colour, float* out) noexcept nogil
    cdef list values(self, Cards cards)
    cdef tuple pairs(self, const Cards* cards)
