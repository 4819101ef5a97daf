import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

import arena
from helpers import Nth, NthAgent, RandomAgent


@pytest.mark.parametrize(
    ("game", "opponents", "seat"),
    [
        ("leduc_poker", "random", 0),
        ("leduc_poker", RandomAgent, None),
        ("kuhn_poker(players=3)", ["random", RandomAgent], 2),
        ("lost_cities", "lost_cities_heuristic", 1),
        ("pettingzoo:classic/connect_four", "random", 1),
        ("openspiel:goofspiel(num_cards=3)", "random", 1),
    ],
)
def test_it_passes_gymnasiums_own_check(game, opponents, seat):
    env = arena.gym_env(game, opponents, seat=seat)
    check_env(env, skip_render_check=True)
    features, info = env.reset(seed=0)
    assert features in env.observation_space
    assert info["action_mask"].tolist() == env.action_masks().tolist()


def play(env, choose):
    env.reset()
    total, over = 0, False
    while not over:
        _, reward, over, _, _ = env.step(choose(env.action_masks().nonzero()[0]))
        total += reward
    return total


@pytest.mark.parametrize("seat", [0, 1])
def test_rewards_average_to_the_exact_return(seat):
    env = arena.gym_env("kuhn_poker", "random", seat=seat)
    env.reset(seed=0)
    totals = [play(env, max) for _ in range(2_000)]
    profile = [Nth(-1) if each == seat else "random" for each in (0, 1)]
    exact = arena.expected_returns("kuhn_poker", profile)[seat]
    assert np.mean(totals) == pytest.approx(exact, abs=3 * np.std(totals) / np.sqrt(2_000))


def test_rewards_along_the_way_are_counted_once():
    env = arena.gym_env("rock_paper_scissors(rounds=5)", NthAgent(0), seat=1)
    env.reset(seed=0)
    assert [env.step(1)[1:3] for _ in range(5)] == [(1, False)] * 4 + [(1, True)]


def test_an_illegal_action_forfeits():
    env = arena.gym_env("leduc_poker", "random")
    env.reset(seed=0)
    _, reward, over, _, info = env.step(0)
    assert (reward, over, info["illegal"]) == (-13, True, True)


def test_an_opponents_fault_is_an_error():
    with pytest.raises(arena.ArenaError, match="the opponent NthAgent: IndexError"):
        arena.gym_env("kuhn_poker", NthAgent(7), seat=1).reset()


def first_row(policy, game):
    return policy.probabilities(game.tree().batch())[0].tolist()


@pytest.mark.parametrize(
    ("output", "row", "expected"),
    [
        ("logits", [1000, -1000, -1000], [0, 0.5, 0.5]),
        ("probabilities", [0.6, 0.1, 0.3], [0, 0.25, 0.75]),
        ("values", [9, -2, -3], [0, 1, 0]),
    ],
)
def test_a_models_output_is_masked_first(output, row, expected, games):
    policy = arena.as_entrant(lambda features: [row] * len(features), output=output)
    assert first_row(policy, games("leduc_poker")) == pytest.approx(expected)


def test_a_torch_module_is_frozen_in_eval_mode(games):
    game = games("kuhn_poker")
    layer = torch.nn.Linear(game.num_features, 2)
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias.copy_(torch.tensor([1.0, 3.0]).log())
        policy = arena.as_entrant(torch.nn.Sequential(layer, torch.nn.Dropout()), output="logits")
        layer.bias.zero_()
    assert first_row(policy, game) == pytest.approx([0.25, 0.75])
    assert layer.training


def test_a_function_of_an_observation_is_an_agent(games):
    agent = arena.as_entrant(lambda obs: obs.legal_actions[-1], output="action")
    found, exact = (arena.exploitability(games("kuhn_poker"), each) for each in (agent, Nth(-1)))
    assert found.nash_conv == pytest.approx(exact.nash_conv)


@pytest.mark.parametrize("output", ["logits", "probabilities", "values"])
def test_nan_is_refused(output, games):
    policy = arena.as_entrant(lambda features: [[np.nan, 1]] * len(features), output=output)
    with pytest.raises(arena.ArenaError, match="NaN"):
        arena.exploitability(games("kuhn_poker"), policy)
