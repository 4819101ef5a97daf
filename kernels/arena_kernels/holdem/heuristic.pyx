"""A rule-based player of hold'em: it sets its hand's equity against the pot's odds."""
import numpy as np

from libc.math cimport fabs, log, pow
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from arena_kernels.bits cimport count_bits
from arena_kernels.draws cimport derive
from arena_kernels.compiled.observations cimport state_seen
from arena_kernels.holdem.hands cimport Cards, card, draw_card, strength
from arena_kernels.holdem.rules cimport CALL, FOLD, Hand, HoldemRules, board_of, hole_of, pot_of

cdef enum:
    SHOWDOWNS = 100  # sampled for an equity after the flop
    SHOWDOWNS_BEFORE_FLOP = 10_000

cdef double BET = 0.75  # of the pot
cdef double before_flop[13][13]  # by the two ranks, the higher first if suited; 0 until needed


cdef double sampled_equity(Cards hole, Cards board, int showdowns) noexcept nogil:
    """Against one random hand. The cards seed the sample, so the same cards get the same figure."""
    cdef uint64_t stream = derive(derive(0, hole), board)
    cdef Cards taken, full, other
    cdef int own, theirs, halves = 0, missing = 5 - count_bits(board)
    for _ in range(showdowns):
        taken = hole | board
        for _ in range(missing):
            draw_card(&stream, &taken)
        full = taken & ~hole
        other = card(draw_card(&stream, &taken))
        other |= card(draw_card(&stream, &taken))
        own, theirs = strength(hole | full), strength(other | full)
        halves += (own > theirs) + (own >= theirs)
    return 0.5 * halves / showdowns


cdef double equity_of(const Hand* hand) noexcept nogil:
    if hand.round:
        return sampled_equity(hole_of(hand, hand.player), board_of(hand), SHOWDOWNS)
    cdef int first = hand.holes[hand.player][0], second = hand.holes[hand.player][1]
    cdef int high = first >> 2, low = second >> 2
    cdef bint is_suited = first & 3 == second & 3
    cdef double* known = &before_flop[high][low] if is_suited else &before_flop[low][high]
    if not known[0]:
        known[0] = sampled_equity(
            card(4 * high) | card(4 * low + (not is_suited)), 0, SHOWDOWNS_BEFORE_FLOP
        )
    return known[0]


cdef int usual_bet(HoldemRules rules, const Hand* hand, int pot, int* actions) noexcept nogil:
    """The legal raise that is nearest to `BET`, or CALL if there is none."""
    cdef int k, least, most, best = CALL, stake = hand.stakes[hand.round]
    cdef double gap, nearest = 1e9
    if not rules.raise_range(hand, &least, &most):
        return CALL
    if not (rules.is_limit or rules.num_bets):
        return min(max(stake + <int>(BET * pot), least), most)
    for k in range(rules.legal(hand, actions)):
        if actions[k] > CALL:
            gap = fabs(log((rules.total_after(hand, actions[k]) - stake) / (BET * pot)))
            if gap < nearest:
                best, nearest = actions[k], gap
    return best


cdef void decide(HoldemRules rules, const Hand* hand, int* actions, double* out) noexcept nogil:
    """Add each action's probability to `out`."""
    cdef int other, raises = 0, seat = hand.player, stake = hand.stakes[hand.round]
    cdef int owed = min(stake, rules.stacks[seat]) - hand.spent[seat]
    cdef int pot = pot_of(hand) + owed, rivals = rules.num_players - 1 - count_bits(hand.folded)
    for other in range(rules.num_players):
        raises += hand.raises[hand.round][other] * (other != seat)
    # Each rival and each raise makes a better hand likelier. Before the flop, most rivals fold.
    cdef double crowd = pow(rivals, 0.75 if hand.round else 0.35)
    cdef double wins = pow(equity_of(hand), crowd * (1 + 0.3 * min(raises, 3)))
    cdef int bet = usual_bet(rules, hand, pot, actions)
    cdef bint is_overbet = rules.total_after(hand, bet) - stake > 2 * pot
    cdef bint stays = wins * pot >= owed
    cdef double raising = 0
    if wins > (0.75 if is_overbet else 0.62 if hand.round or raises else 0.48):
        raising = 0.85  # for value, and the rest of the time it sets a trap
    elif bet > CALL and rivals == 1 and not is_overbet:
        raising = 0.2 * (wins < 0.35) if not owed else 0.05 * (raises < 2)  # a bluff
    out[bet] += raising
    out[CALL if stays else FOLD] += 1 - raising


def probabilities(HoldemRules rules not None, observations):
    """[B, A]."""
    rows = np.zeros((len(observations), rules.num_actions))
    cdef double[:, ::1] out = rows
    cdef vector[int] actions = vector[int](rules.num_actions)
    cdef Py_ssize_t row
    for row, observation in enumerate(observations):
        decide(rules, <const Hand*>state_seen(observation, rules), actions.data(), &out[row, 0])
    return rows
