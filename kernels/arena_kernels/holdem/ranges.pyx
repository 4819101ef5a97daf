"""What a seat would see, and how it would fare, with each of the hands that it might hold.

`moves` are a hand's public moves: the actions and the board's cards, in order. A hand is a row of
two cards' numbers. These serve any rules that first deal two cards to each seat.
"""
import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.draws cimport next_below
from arena_kernels.compiled.game_struct cimport GameStruct
from arena_kernels.compiled.observations cimport observation_of
from arena_kernels.games.rules cimport CHANCE, MAX_SIGNALS, MAX_WORDS, TERMINAL, Rules
from arena_kernels.holdem.hands cimport Cards, card, strength
from arena_kernels.holdem.rules cimport Hand, HoldemRules


cdef void start(Rules rules, uint64_t* state) noexcept:
    memset(state, 0, MAX_WORDS * sizeof(uint64_t))
    rules.start(state)


cdef int replay(Rules rules, vector[int]& moves, uint64_t* state) except -3:
    """Check the moves and make them, with any hole cards. Returns who is next."""
    cdef vector[int] legal = vector[int](rules.num_actions)
    cdef int k, move, player
    cdef bint is_possible
    start(rules, state)
    for k in range(2 * rules.num_players):
        rules.apply(state, k % 2)
    for move in moves:
        player = rules.player(state)
        is_possible = player == CHANCE and 0 <= move < rules.num_outcomes
        for k in range(rules.legal(state, legal.data()) if player >= 0 else 0):
            is_possible |= legal[k] == move
        if not is_possible:
            raise ValueError(f"the move {move} cannot be made there")
        rules.apply(state, move)
    return rules.player(state)


cdef int check_hands(const int[:, ::1] hands, int deck) except -1:
    cdef Py_ssize_t row
    if hands.shape[1] != 2:
        raise ValueError("a hand has two cards")
    for row in range(hands.shape[0]):
        if not (0 <= hands[row, 0] < deck and 0 <= hands[row, 1] < deck):
            raise ValueError("a hand has a card that is not in the deck")


def player_after(Rules rules not None, vector[int] moves):
    cdef uint64_t state[MAX_WORDS]
    return replay(rules, moves, state)


def totals_after(HoldemRules rules not None, vector[int] moves):
    """For each legal action, the chips that the seat to act would then have put in."""
    cdef uint64_t state[MAX_WORDS]
    cdef vector[int] legal = vector[int](rules.num_actions)
    legal.resize(0 if replay(rules, moves, state) < 0 else rules.legal(state, legal.data()))
    return {action: rules.total_after(<Hand*>state, action) for action in legal}


def observations_after(
    Rules rules not None, observation_type, vector[int] moves, const int[:, ::1] hands not None
):
    """The observations of the seat to act, one for each hand."""
    cdef uint64_t state[MAX_WORDS]
    cdef int seat = replay(rules, moves, state), dealt = 2 * rules.num_players, move, count
    cdef vector[int] signals = vector[int](MAX_SIGNALS * (dealt + moves.size()))
    cdef Py_ssize_t row, k
    if seat == CHANCE or seat == TERMINAL:
        raise ValueError("nobody is to act after these moves")
    check_hands(hands, rules.num_outcomes)
    cdef GameStruct filled = GameStruct(rules)
    found = []
    for row in range(hands.shape[0]):
        start(rules, state)
        count = 0
        for k in range(dealt + <Py_ssize_t>moves.size()):
            move = hands[row, k % 2] if k < dealt else moves[k - dealt]  # the others' are erased
            count += rules.signals(state, move, seat, &signals[count])
            rules.apply(state, move)
        rules.censor(state, seat)
        found.append(observation_of(filled, observation_type, state, signals.data(), count))
    return found


def showdowns(
    int ranks, int suits, vector[int] hole, vector[int] board, int to_come,
    const int[:, ::1] hands not None, int runouts, uint64_t seed,
):
    """The hole's share of the pot against each hand, on some draws of the cards `to_come`.

    Returns the shares, and 1 where the hand has none of the cards drawn. Both are [runouts, hands],
    and 0 elsewhere. A card's number is its rank times `suits`, plus its suit.
    """
    cdef int deck = ranks * suits, number, own, theirs, left = 0
    cdef Cards cards[52]
    cdef Cards rest[52]
    cdef Cards mine = 0, shown = 0, full, other
    cdef Py_ssize_t runout, row, k
    if not (0 < ranks <= 13 and 0 < suits <= 4 and hole.size() == 2):
        raise ValueError("expected two cards of a deck of up to 13 ranks and 4 suits")
    if not 0 <= to_come <= min(5, deck - 2) - <int>board.size():
        raise ValueError("a board has up to five cards")
    check_hands(hands, deck)
    for number in range(deck):
        cards[number] = card(number // suits * 4 + number % suits)
        for k in hole:
            mine |= cards[number] * (k == number)
        for k in board:
            shown |= cards[number] * (k == number)
        if not cards[number] & (mine | shown):
            rest[left] = cards[number]
            left += 1
    results = np.zeros((2, runouts, hands.shape[0]), np.float32)
    cdef float[:, :, ::1] out = results
    for runout in range(runouts):
        full = shown
        k = runout % left  # the first card goes through the deck in turn, which lessens the error
        for _ in range(to_come):
            while full & rest[k]:
                k = next_below(&seed, left)
            full |= rest[k]
        own = strength(mine | full)
        for row in range(hands.shape[0]):
            other = cards[hands[row, 0]] | cards[hands[row, 1]]
            if not other & (mine | full):
                theirs = strength(other | full)
                out[0, runout, row] = 0.5 * ((own > theirs) + (own >= theirs))
                out[1, runout, row] = 1
    return results[0], results[1]
