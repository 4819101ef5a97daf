# Samples the opponent's hidden cards from each card's odds of being held, given their number.
from libc.stdint cimport uint64_t

from arena_kernels.draws cimport next_uniform
from arena_kernels.lost_cities.rules cimport LostCitiesRules, Position, copies, single

cdef struct Belief:
    int count, hidden  # the unseen cards, and how many of them are in the hand
    int cards[72]
    double odds[72]
    double ways[73][9]  # [k][n]: the product of odds, summed over all sets of n cards from k on


cdef inline void set_belief(
    Belief* belief, LostCitiesRules rules, const Position* seen, const double* odds
) noexcept nogil:
    """`seen` is censored for its mover, and `odds` is indexed by card."""
    cdef int card, k, n
    belief.count = 0
    for card in range(10 * rules.colours):
        for _ in range(copies(seen.deck[card // 10], card % 10)):
            belief.cards[belief.count], belief.odds[belief.count] = card, odds[card]
            belief.count += 1
    belief.hidden = belief.count - seen.deck_size
    for n in range(belief.hidden + 1):
        belief.ways[belief.count][n] = n == 0
    for k in reversed(range(belief.count)):
        belief.ways[k][0] = 1
        for n in range(1, belief.hidden + 1):
            belief.ways[k][n] = belief.ways[k + 1][n] + belief.odds[k] * belief.ways[k + 1][n - 1]


cdef inline void deal_hidden(const Belief* belief, Position* at, uint64_t* stream) noexcept nogil:
    cdef int k, card, n = belief.hidden
    for k in range(belief.count):
        if n and next_uniform(stream) * belief.ways[k][n] >= belief.ways[k + 1][n]:
            card, n = belief.cards[k], n - 1
            at.deck[card // 10] -= single(card % 10)
            at.hands[1 - at.player][card // 10] += single(card % 10)
