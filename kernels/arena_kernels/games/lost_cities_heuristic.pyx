"""A greedy Lost Cities player: it values each colour by the score it can expect to end with."""
import numpy as np

from libc.math cimport INFINITY, lrintf
from libc.string cimport memset

from arena_kernels.games.lost_cities cimport (
    DRAWING, PLACING, Cards, LostCitiesRules, Position, copies, playable, single,
    top_rank)

cdef double CARDS_USED = 0.62  # of the playable cards still to be drawn, the share that gets played
cdef double GIFT = 0.5  # the weight of what a discard is worth to the opponent
cdef double TEMPO = 1.5  # playing is worth this much more than discarding
cdef double TAKE = 4.0  # a pile's card must be worth this much more than the deck's unknown one


cdef double prospect(
    LostCitiesRules rules, Cards played, Cards held, Cards unseen, double chance
) noexcept nogil:
    """The score of a colour, if each playable unseen card arrives with probability `chance`."""
    cdef int rank
    cdef double points = rules.total(played), size = rules.size(played), count
    for rank in range(1, rules.ranks):
        if playable(played, rank):
            count = copies(held, rank) + chance * copies(unseen, rank)
            points += count * (rank + 1)
            size += count
    points = (points - rules.cost) * (1 + copies(played, 0))
    points += rules.bonus * min(max((size - 6) / 3, 0.0), 1.0)
    return points if played else max(points, 0.0)


cdef int choose(LostCitiesRules rules, const Position* at) noexcept nogil:
    """`at` is censored for the player to move."""
    cdef int me = at.player, colour, rank, unseen = 0, waiting = 0, action, best = rules.deck_action
    cdef int turns = (min(at.deck_size, rules.max_turns - at.turn) + 1) // 2
    cdef Cards hand, mine, theirs, card
    cdef double before, gain, most = TAKE if at.phase == DRAWING else -INFINITY
    for colour in range(rules.colours):
        unseen += rules.size(at.deck[colour])
        mine = at.played[me][colour]
        for rank in range(1, rules.ranks):
            if mine and playable(mine, rank):
                waiting += copies(at.hands[me][colour], rank)
    cdef double chance = CARDS_USED * max(turns - 0.5 * waiting - 1, 0.0) / max(unseen, 1)

    for colour in range(rules.colours):
        hand, mine, theirs = at.hands[me][colour], at.played[me][colour], at.played[1 - me][colour]
        before = prospect(rules, mine, hand, at.deck[colour], chance)
        if at.phase == DRAWING:
            # It takes only cards that an open expedition can use, and never in the second half of
            # the turns allowed, so it cannot stall.
            rank = top_rank(at.piles[colour])
            if rank > 0 and mine and colour != at.blocked and 2 * at.turn < rules.max_turns:
                gain = prospect(rules, mine, hand + single(rank), at.deck[colour], chance) - before
                if gain > most:
                    most, best = gain, rules.deck_action + 1 + colour
            continue
        for rank in range(rules.ranks):
            if not copies(hand, rank):
                continue
            card, action = single(rank), 2 * (10 * colour + rank)
            if playable(mine, rank):
                if turns <= waiting or turns == 1:  # no time for more: bank the points
                    gain = rules.score(mine + card) - rules.score(mine)
                else:
                    gain = prospect(rules, mine + card, hand - card, at.deck[colour], chance)
                    gain += TEMPO - before
                if gain > most:
                    most, best = gain, action
            gain = prospect(rules, mine, hand - card, at.deck[colour], chance) - before
            if playable(theirs, rank):
                gain -= GIFT * (rank + 1) * ((1 + copies(theirs, 0)) if theirs else 0.3)
            if gain > most:
                most, best = gain, action + 1
    return best


cdef Cards read_cards(LostCitiesRules rules, const float* features, int which) noexcept nogil:
    cdef Cards cards = 0
    cdef int k, width = rules.wagers + rules.ranks - 1
    for k in range(width):
        if features[which * width + k]:
            cards += single(max(k - rules.wagers + 1, 0))
    return cards


cdef void read_position(LostCitiesRules rules, const float* features, Position* at) noexcept nogil:
    """Undo `LostCitiesRules.features`, as seat 0, and with only the top card of each pile."""
    cdef int colour, rank, tops = 6 * (rules.wagers + rules.ranks - 1)
    memset(at, 0, sizeof(Position))
    rules.start(at)
    for colour in range(rules.colours):
        at.hands[0][colour] = read_cards(rules, features, 0)
        at.played[0][colour] = read_cards(rules, features, 1)
        at.played[1][colour] = read_cards(rules, features, 2)
        at.hands[1][colour] = at.known[1][colour] = read_cards(rules, features, 3)
        at.deck[colour] -= read_cards(rules, features, 5)
        at.deck[colour] -= at.hands[0][colour] + at.hands[1][colour]
        at.deck[colour] -= at.played[0][colour] + at.played[1][colour]
        for rank in range(rules.ranks):
            if features[tops + rank]:
                at.piles[colour] = rank + 1
        if features[tops + rules.ranks]:
            at.blocked = colour
        features += rules.colour_features
    at.phase = DRAWING if features[0] else PLACING
    at.deck_size = lrintf(features[2] * rules.first_deck_size)
    at.turn = lrintf(features[3] * rules.max_turns)


def choose_actions(LostCitiesRules rules not None, const float[:, ::1] features not None):
    """[B, F] -> [B]. Working from the features, it can use nothing that a seat may not know."""
    if features.shape[1] != rules.num_features:
        raise ValueError(f"expected {rules.num_features} features, not {features.shape[1]}")
    cdef Py_ssize_t[::1] actions = np.empty(features.shape[0], np.intp)
    cdef Position position
    cdef Py_ssize_t row
    for row in range(features.shape[0]):
        read_position(rules, &features[row, 0], &position)
        actions[row] = choose(rules, &position)
    return np.asarray(actions)
