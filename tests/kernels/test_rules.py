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
}


@pytest.mark.parametrize("spec", PEERS)
def test_playouts_agree_with_open_spiel_step_by_step(spec):
    game, peer, rng = arena.load_game(spec), pyspiel.load_game(PEERS[spec]), random.Random(0)
    assert (game.min_return, game.max_return) == (peer.min_utility(), peer.max_utility())
    keys = set()
    for _ in range(300):
        state, theirs = game.initial_state(), peer.new_initial_state()
        while not theirs.is_terminal():
            seat = theirs.current_player()
            assert state.current_player() == seat
            if theirs.is_chance_node():
                assert state.chance_outcomes() == theirs.chance_outcomes()
            else:
                assert list(state.legal_actions()) == theirs.legal_actions()
                keys.add((state.key(seat), (seat, theirs.information_state_string())))
            theirs.apply_action(advance(state, rng))
        assert state.current_player() == arena.TERMINAL
        assert state.returns() == pytest.approx(theirs.returns())
    assert len(keys) == len(dict(keys)) == len({key for _, key in keys})


@pytest.mark.parametrize(
    ("spec", "one", "other"),
    [
        ("kuhn_poker", [0, 2, 1], [1, 2, 1]),
        ("leduc_poker", [0, 5, 1, 1, 2, 2], [3, 5, 1, 1, 2, 2]),
        ("liars_dice", [0, 2, 4], [5, 2, 4]),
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
