import random

import numpy as np
import pyspiel
import pytest

import arena
from helpers import advance

PEERS = {
    **{f"kuhn_poker(players={n})": f"kuhn_poker(players={n})" for n in (2, 3, 10)},
    **{f"leduc_poker(players={n})": f"leduc_poker(players={n})" for n in (2, 3, 4, 10)},
    "liars_dice": "liars_dice",
    "liars_dice(sides=3)": "liars_dice(dice_sides=3)",
    "liars_dice(sides=5, dice=2)": "liars_dice(dice_sides=5,numdice=2)",
    "phantom_tic_tac_toe": "phantom_ttt",
    "phantom_tic_tac_toe(abrupt=true)": "phantom_ttt(gameversion=abrupt)",
    "dark_hex": "dark_hex(board_size=3)",
    "dark_hex(abrupt=true)": "dark_hex(board_size=3,gameversion=adh)",
}


def decisions_beside(game, peer, games):
    """Play both alike, and yield the two states at each decision."""
    rng = random.Random(0)
    for _ in range(games):
        state, theirs = game.initial_state(), peer.new_initial_state()
        while not theirs.is_terminal():
            seat = theirs.current_player()
            assert state.current_player() == seat
            if theirs.is_chance_node():
                assert state.chance_outcomes() == theirs.chance_outcomes()
            else:
                assert list(state.legal_actions()) == theirs.legal_actions()
                yield seat, state, theirs
            theirs.apply_action(advance(state, rng))
        assert state.current_player() == arena.TERMINAL
        assert state.returns() == pytest.approx(theirs.returns())


@pytest.mark.parametrize("spec", PEERS)
def test_playouts_agree_with_open_spiel_step_by_step(spec):
    """Dark hex's string counts the other seat's tries, so its tensor is the information state."""
    game, peer = arena.load_game(spec), pyspiel.load_game(PEERS[spec])
    assert (game.min_return, game.max_return) == (peer.min_utility(), peer.max_utility())
    known = "information_state_tensor" if "hex" in spec else "information_state_string"
    keys = {
        (state.key(seat), (seat, str(getattr(theirs, known)())))
        for seat, state, theirs in decisions_beside(game, peer, 300)
    }
    assert len(keys) == len(dict(keys)) == len({key for _, key in keys})


@pytest.mark.parametrize(("ranks", "suits"), [(13, 4), (13, 1), (4, 4), (6, 2)])
def test_flop_holdem_plays_as_open_spiels_and_keys_ignore_only_the_suits_names(ranks, suits):
    """Small decks make the rare hands common."""
    game, keys = arena.load_game(f"flop_holdem(ranks={ranks}, suits={suits})"), set()
    for seat, state, theirs in decisions_beside(
        game, arena.load_game(game.openspiel_twin).inner, 1500
    ):
        history = theirs.full_history()
        cards = [move.action for move in history if move.player == arena.CHANCE]
        groups = cards[2 * seat : 2 * seat + 2], cards[4:]
        by_suit = sorted(
            tuple(tuple(sorted(c // suits for c in group if c % suits == suit)) for group in groups)
            for suit in range(suits)
        )
        bets = tuple(move.action for move in history if move.player != arena.CHANCE)
        keys.add((state.key(seat), (*by_suit, bets)))
    assert len(keys) == len(dict(keys)) == len({key for _, key in keys})


@pytest.mark.parametrize(
    ("spec", "one", "other"),
    [
        ("kuhn_poker", [0, 2, 1], [1, 2, 1]),
        ("leduc_poker", [0, 5, 1, 1, 2, 2], [3, 5, 1, 1, 2, 2]),
        ("liars_dice", [0, 2, 4], [5, 2, 4]),
        ("liars_dice(dice=2)", [0, 1, 2, 3, 4], [5, 5, 3, 2, 4]),
        ("dark_hex", [0, 4, 1], [8, 4, 4, 2]),
        ("phantom_tic_tac_toe(abrupt=true)", [0, 4, 1], [8, 4, 4]),
        ("flop_holdem", [0, 1, 10, 20, 2], [50, 31, 20, 10, 2]),
        ("rock_paper_scissors(rounds=2)", [0, 1, 0], [0, 1, 2]),
    ],
)
def test_only_the_opponents_secret_differs(spec, one, other):
    seen = []
    for moves in (one, other):
        state = arena.load_game(spec).initial_state()
        for move in moves:
            state.apply(move)
        obs = state.observe(1)
        seen.append(
            (obs.key, obs.view, obs.legal_actions, obs.legal.tolist(), obs.features.tolist())
        )
        assert obs.features.dtype == np.float32
    assert seen[0] == seen[1]


def test_a_clone_is_independent_and_illegal_moves_are_refused():
    state = arena.load_game("kuhn_poker").initial_state()
    state.apply(0)
    state.clone().apply(1)
    assert state.chance_outcomes() == [(1, 0.5), (2, 0.5)]
    with pytest.raises(arena.ArenaError, match="not a legal move"):
        state.apply(0)
