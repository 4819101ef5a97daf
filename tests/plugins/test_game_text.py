"""The games' own text, which people and language models read."""

import random

import pytest

import arena
from arena_plugins.agents.llm.prompts import Menu
from helpers import advance


@pytest.mark.parametrize(
    "spec",
    ["kuhn_poker(players=3)", "leduc_poker", "liars_dice(sides=3)", "matching_pennies(rounds=3)"],
)
def test_each_information_set_has_a_text_of_its_own(games, spec):
    texts = [games(spec).describe_position(obs) for obs in games(spec).tree().batch()]
    assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    "spec",
    [
        *("leduc_poker(players=3)", "flop_holdem", "dark_hex", "lost_cities", "liars_dice(dice=2)"),
        *("n_player_matching_pennies", "openspiel:leduc_poker", "openspiel:connect_four"),
        *("holdem(betting=limit, players=3)", "holdem(bets=[0.5, 1, 'all_in'])"),
    ],
)
def test_every_game_has_rules_and_positions_and_named_actions(games, spec):
    game, rng = games(spec), random.Random(1)
    state = game.initial_state()
    assert "seats" in game.describe_rules()
    while (seat := state.current_player()) != arena.TERMINAL:
        if seat >= 0:
            obs = state.observe(seat)
            assert f"You are seat {seat}." in game.describe_position(obs)
            menu = Menu(game.describe_actions(obs))
            assert list(map(menu.read, menu.answers)) == list(range(len(obs.legal_actions)))
        advance(state, rng)


def test_the_text_of_a_round_of_betting_names_the_seats_that_acted(games):
    game, rng = games("leduc_poker(players=3)"), random.Random(0)
    for _ in range(100):
        state, acted = game.initial_state(), []
        while (seat := state.current_player()) != arena.TERMINAL:
            move = advance(state, rng)
            acted += [f"seat {seat} {game.action_name(move)}s"] if seat >= 0 else []
        rounds = game.describe_position(state.observe(0)).splitlines()[1:]
        assert ", ".join(line[9:-1] for line in rounds) == ", ".join(acted)
