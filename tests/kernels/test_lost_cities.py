"""The compiled rules against the rule book, played with plain lists."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

import arena
from helpers import advance

SEEDS = st.integers(0, 2**32)
DECK = 100


def card(number):
    colour, rank = divmod(number, 10)
    return colour, rank + 1 if rank else 0


def score(values):
    return (sum(values) - 20) * (1 + values.count(0)) + 20 * (len(values) >= 8) if values else 0


def playout(seed, game):
    """The moves of a random game that plays low cards first, so that expeditions grow long."""
    rng, state, moves = random.Random(seed), game.initial_state(), []
    while state.current_player() != arena.TERMINAL:
        plays = [a for a in state.legal_actions() if a < 20 * game.colours and a % 2 == 0]
        if plays and rng.random() < 0.7:
            moves.append(min(plays, key=lambda action: action % 20))
            state.apply(moves[-1])
        else:
            moves.append(advance(state, rng))
    return moves


@given(SEEDS, st.sampled_from([2, 5, 6]))
def test_a_game_follows_the_rule_book_and_conserves_its_cards(seed, colours):
    game = arena.load_game(f"lost_cities(colours={colours})")
    state, moves, deck_action = game.initial_state(), iter(playout(seed, game)), 20 * colours
    deck = Counter({number: 1 if number % 10 else 3 for number in range(10 * colours)})
    hands, known = [Counter(), Counter()], [Counter(), Counter()]
    played = [[[] for _ in range(colours)] for _ in range(2)]
    piles = [[] for _ in range(colours)]

    def make(legal):
        assert state.legal_actions() == tuple(sorted(legal))
        state.apply(move := next(moves))
        return move

    def deal(seat):
        chances = {number: count / deck.total() for number, count in (+deck).items()}
        assert dict(state.chance_outcomes()) == pytest.approx(chances)
        state.apply(number := next(moves))
        deck[number] -= 1
        hands[seat][number] += 1

    for seat in [0] * 8 + [1] * 8:
        deal(seat)
    seat = 0
    while deck.total():
        view = state.view(seat)
        assert (state.current_player(), view.phase, view.deck_size) == (seat, "card", deck.total())
        assert list(view.hand) == sorted(map(card, hands[seat].elements()))
        assert list(view.known_opponent_cards) == sorted(map(card, known[1 - seat].elements()))
        assert [list(map(list, rows)) for rows in view.expeditions] == played
        assert [list(pile) for pile in view.discards] == [[card(n)[1] for n in p] for p in piles]
        held = list(+hands[seat])
        fits = [n for n in held if card(n)[1] >= max(played[seat][n // 10], default=0)]
        number, discarded = divmod(make([2 * n for n in fits] + [2 * n + 1 for n in held]), 2)
        hands[seat][number] -= 1
        known[seat] -= Counter([number])
        if discarded:
            piles[number // 10].append(number)
        else:
            played[seat][number // 10].append(card(number)[1])
        assert state.view(seat).phase == "draw"
        open_piles = [
            c for c in range(colours) if piles[c] and not (discarded and c == number // 10)
        ]
        source = make([deck_action] + [deck_action + 1 + c for c in open_piles]) - deck_action - 1
        if source < 0:
            deal(seat)
        else:
            hands[seat][piles[source][-1]] += 1
            known[seat][piles[source].pop()] += 1
        seat = 1 - seat
    lead = sum(map(score, played[0])) - sum(map(score, played[1]))
    assert (state.current_player(), state.returns()) == (arena.TERMINAL, (lead, -lead))


def replay(game, moves):
    state = game.initial_state()
    for move in moves:
        state.apply(move)
    return state


def fields(obs):
    return obs.key, obs.view, obs.legal_actions, obs.legal.tolist(), obs.features.tolist()


@given(SEEDS, st.integers(20, 100))
def test_no_observation_depends_on_a_hidden_card(seed, length):
    """Swap the last card that seat 1 drew, and has not played, for one still in the deck."""
    game = arena.load_game("lost_cities")
    moves = playout(seed, game)
    drawn = [
        k
        for k in range(17, length)
        if moves[k - 1] == DECK and replay(game, moves[: k - 1]).current_player() == 1
    ]
    place = drawn[-1] if drawn else 15
    end = place + 1
    while replay(game, moves[:end]).current_player() == 0:
        end += 1
    other = next(n for n, _ in replay(game, moves[:place]).chance_outcomes() if n != moves[place])
    real, swapped = (
        replay(game, moves[:end]),
        replay(game, [*moves[:place], other, *moves[place + 1 : end]]),
    )
    assert fields(real.observe(0)) == fields(swapped.observe(0))
    assert real.key(1) != swapped.key(1)


def test_the_dealt_hand_is_unordered():
    game = arena.load_game("lost_cities")
    hand = [0, 0, 5, 12, 29, 31, 40, 44]
    assert fields(replay(game, hand).observe(0)) == fields(replay(game, hand[::-1]).observe(0))


@given(SEEDS)
def test_features_treat_the_colours_alike(seed):
    game = arena.load_game("lost_cities")
    state, turned = game.initial_state(), game.initial_state()
    for move in playout(seed, game)[:90]:
        if state.current_player() == arena.CHANCE:
            turned.apply((move + 10) % 50)
        elif move < DECK:
            turned.apply((move + 20) % DECK)
        else:
            turned.apply(DECK if move == DECK else DECK + 1 + (move - DECK) % 5)
        state.apply(move)
    width = game.rules.colour_features
    expected = state.features(0)
    expected[: 5 * width] = np.roll(expected[: 5 * width], width)
    assert turned.features(0).tolist() == expected.tolist()


def test_the_game_ends_when_the_card_of_the_last_turn_is_placed():
    state, rng = arena.load_game("lost_cities(max_turns=3)").initial_state(), random.Random(0)
    while state.current_player() != arena.TERMINAL:
        last = advance(state, rng)
    assert (state.view(0).turn, len(state.view(0).hand), last < DECK) == (3, 7, True)
