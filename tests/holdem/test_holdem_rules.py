"""The rules and settings of hold'em, and the functions on hands."""

import json
import pickle
import random
from itertools import combinations

import numpy as np
import pytest

import arena
from arena_kernels.holdem.hands import count_categories
from arena_kernels.holdem.rules import CARD_NAMES
from arena_plugins.games.holdem import Holdem
from benchmarks import holdem_rules
from helpers import advance

FOLD, CALL = 0, 1


def after(spec, *moves):
    """A move is an action, or some cards."""
    state = arena.load_game(spec).initial_state()
    for move in moves:
        for each in map(CARD_NAMES.index, move.split()) if isinstance(move, str) else [move]:
            state.apply(each)
    return state


@pytest.mark.parametrize("spec", holdem_rules.TWINS)
def test_it_plays_as_open_spiel_does(spec):
    holdem_rules.against_openspiel(spec, hands=100, seed=0)


def test_side_pots_are_paid_as_in_pokerkit():
    assert holdem_rules.against_pokerkit(hands=30, seed=0)["side pots"] > 10


def test_the_seven_card_hands_have_the_known_counts():
    assert count_categories(7) == holdem_rules.SEVEN_CARDS


def test_each_pot_goes_to_the_best_hand_that_paid_for_it():
    spec, holes = "holdem(players=3, stack=[10, 30, 50])", "As Ah Ks Kh Qs Qh"
    state = after(spec, holes, 50, CALL, CALL, "2c 7d 9c Jd 3h")
    assert state.returns() == (3 * 10 - 10, 2 * 20 - 30, -30)


def test_a_short_all_in_does_not_reopen_the_betting():
    spec, holes = "holdem(players=4, stack=[14, 100, 100, 100])", "As Ah Ks Kh Qs Qh Js Jh"
    state = after(spec, holes, 10, FOLD, 14)
    assert state.view(1).min_raise == 14 + 8
    state.apply(CALL)
    assert (state.current_player(), state.legal_actions()) == (2, (FOLD, CALL))


def test_a_menus_bets_are_shares_of_the_pot_after_a_call():
    state = after("holdem(stack=14, bets=[0.5, 1, 3, 9, 'all_in'])", "As Ah Ks Kh")
    assert state.legal_actions() == (FOLD, CALL, 2, 3, 6)  # three pots is all in
    state.apply(3)
    assert state.view(1).spent == (2 + 4, 2)


@pytest.mark.parametrize(
    ("settings", "lowest", "highest"),
    [
        ("stack=6", -6, 6),
        ("players=3, stack=[3, 5, 9]", -5, 8),
        ("betting=limit", -48, 48),
        ("betting=limit, players=3, stack=[200, 8, 60]", -48, 56),
    ],
)
def test_the_bounds_are_reached_and_never_passed(settings, lowest, highest):
    game, rng, paid = arena.load_game(f"holdem({settings})"), random.Random(0), []
    for _ in range(60):
        state = game.initial_state()
        while (seat := state.current_player()) != arena.TERMINAL:
            state.apply(state.legal_actions()[-1]) if seat >= 0 else advance(state, rng)
        paid += state.returns()
    assert (min(paid), max(paid)) == (game.min_return, game.max_return) == (lowest, highest)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("stack=1", "a stack of 1 is below the big blind of 2"),
        ("blinds=[50, 100], stack=[500, 99]", "a stack of 99 is below the big blind of 100"),
        ("stack=[200]", "one for each of the 2 players"),
        ("stack=[]", "one for each of the 2 players"),
        *((f"stack={k}", "stack must be a whole") for k in ("200.0", "true", "'200'", 10**30, -5)),
        *((f"players={k}", "players must be a whole number from 2 to 9") for k in (1, 10, 2.0)),
        *((f"blinds={k}", "blinds must be a list") for k in (2, [], [1, 2, 4], "'1 2'")),
        *((f"blinds=[{k}, 2]", "a blind must be a whole") for k in (0.5, -1, True, 10**12)),
        ("blinds=[0, 0]", "more than 0"),
        *((f"players=3, blinds={k}", "from small to big") for k in ([2, 1], [0, 1, 2])),
        *((f"bets=[{k}]", "a bet must be") for k in (0, -1, True, "'pot'", "1e999", 10**50, [1])),
        *((f"bets={k}", "bets must be a list") for k in ([], 1, list(range(1, 40)))),
        ("bets=[1, 1.0]", "the same bet twice"),
        ("bets=['all_in', 1]", "from small to big"),
        ("betting=limit, bets=[1]", "bets are for no_limit"),
        *((f"betting={k}", 'betting must be "limit" or') for k in ("pot_limit", 1, [1])),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(arena.ArenaError, match=f"^holdem: .*{cause}"):
        arena.load_game(f"holdem({settings})")


@pytest.mark.parametrize(
    ("settings", "spec"),
    [
        ("betting='No-Limit', blinds=(1, 2), stack=[200, 200]", "holdem"),
        ("betting=nolimit, players=3, blinds=[1, 2, 0]", "holdem(players=3)"),
        ("bets=(0.5, 1.0, 'all-in')", "holdem(bets=[0.5, 1, 'all_in'])"),
        ("stack=(9, 8), betting=LIMIT", "holdem(betting='limit', stack=[9, 8])"),
    ],
)
def test_equal_settings_are_one_game(settings, spec):
    game = arena.load_game(f"holdem({settings})")
    copies = pickle.loads(pickle.dumps(game)), Holdem(**json.loads(json.dumps(game.parameters)))
    assert {game, arena.load_game(spec), *copies} == {game}
    assert {game.spec, game.loaded_from.address, *(each.spec for each in copies)} == {spec}


def test_seats_that_split_a_pot_are_no_team():
    assert arena.load_game("holdem(players=3)").teams == [[0], [1], [2]]


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["", "betting=limit, players=3", "players=5, bets=[1]"])
def test_it_passes_the_check_of_games(settings):
    arena.testing.check_game(arena.load_game(f"holdem({settings})"))


def test_nothing_tells_of_anothers_cards_before_a_showdown():
    game = arena.load_game("holdem")
    one, other = (after(game, f"As Ah {k}", 6, CALL, "2c 7d 9c", 20) for k in ("Ks Kh", "3c 4d"))
    for last in (None, FOLD):
        seen = []
        for state in (one, other):
            last is None or state.apply(last)
            obs = state.observe(0)
            shown = game.describe_position(obs), game.describe(obs.view), game.draw_view(obs.view)
            seen.append((obs.key, obs.view, obs.features.tolist(), obs._source.portable(), shown))
        assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("spec", "bet", "next_bet"),
    [("holdem", 6, 20), ("holdem(betting=limit)", 2, 2), ("holdem(bets=[0.5, 1, 2])", 4, 3)],
)
def test_a_sampled_state_keeps_what_the_seat_saw_and_deals_the_rest(spec, bet, next_bet):
    state = after(spec, "As Ah Ks Kh", bet, CALL, "2c 7d 9c", next_bet)
    obs, rng = state.observe(0), np.random.default_rng(0)
    samples = [state.game.sample_state(obs, rng) for _ in range(200)]
    assert {(k.key(0), k.view(0), k.legal_actions()) for k in samples} == {
        (obs.key, obs.view, obs.legal_actions)
    }
    dealt = {card for each in samples for card in each.view(1).hole}
    assert dealt == set(CARD_NAMES) - {"As", "Ah", "2c", "7d", "9c"}


def test_hands_are_ordered_as_in_pokerkit():
    from pokerkit import StandardHighHand

    rng = random.Random(0)
    for deck in [CARD_NAMES, CARD_NAMES[-20:], CARD_NAMES[::2]] * 40:
        cards = rng.sample(deck, 9)
        ours = [arena.hand_strength(each) for each in (cards[:7], cards[2:])]
        theirs = [StandardHighHand.from_game("".join(each)) for each in (cards[:7], cards[2:])]
        assert np.sign(ours[0] - ours[1]) == (theirs[0] > theirs[1]) - (theirs[0] < theirs[1])


def test_cards_may_be_written_as_people_do():
    assert arena.hand_strength("AsTd") == arena.hand_strength("as, 10♦")
    assert arena.hand_category(["5d", "4c", "3h", "2s", "As"]) == "straight"


def test_equity_is_exact_where_the_cards_can_be_counted():
    # Nine spades, less the two that pair the board, and the three other tens.
    assert arena.hand_equity("As Ks", "Qs Js 2d 7c", ["Qd Qc"]) == (9 - 2 + 3) / 44
    assert arena.hand_equity("2c 3d", "As Ks Qs Js Ts", against=3) == pytest.approx(1 / 4)
    hole, board = ["9h", "9d"], ["Qs", "Js", "2d", "7c", "7h"]
    own, rest = arena.hand_strength(hole + board), set(CARD_NAMES) - {*hole, *board}
    signs = [np.sign(own - arena.hand_strength([*k, *board])) for k in combinations(rest, 2)]
    assert arena.hand_equity(hole, board, samples=1) == pytest.approx((np.mean(signs) + 1) / 2)


def test_sampled_equity_repeats_with_its_seed_and_has_the_known_mean():
    drawn = [arena.hand_equity("As Ah", seed=seed) for seed in [0, *range(100)]]
    assert drawn[0] == drawn[1] != drawn[2]
    assert np.mean(drawn) == pytest.approx(0.852, abs=0.004)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("As Xs",), "'Xs' is no card"),
        (([0, 1],), "0 is no card"),
        ((None,), "hole must be cards"),
        (("As",), "hole must have 2 cards, not 1"),
        (("As Ks", "As 2c 3c"), "As is given twice"),
        (("As Ks", "2c 3c 4c 5c 6c 7c"), "board must have 0 to 5 cards"),
        (("As Ks", "", 9), "against must be a whole number from 1 to 8"),
        (("As Ks", "", []), "the number of opponents"),
        (("As Ks", "", ["2c 3c 4c"]), "an opponent must have 0 to 2 cards"),
    ],
)
def test_bad_cards_are_named(arguments, cause):
    with pytest.raises(arena.ArenaError, match=cause):
        arena.hand_equity(*arguments)
