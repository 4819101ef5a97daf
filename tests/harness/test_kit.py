"""Rollouts, values and networks, against games whose figures can be worked out by hand."""

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.python import policy as openspiel_policy
from open_spiel.python.algorithms import action_value

import arena
from helpers import Boxed, random_strategy

ROCK, PAPER = 0, 1


def uniform(turn):
    return turn.legal / turn.legal.sum(axis=1, keepdims=True)


def playing(action):
    return lambda turn: np.eye(3)[[action] * len(turn.episodes)]


def test_rewards_of_skipped_steps_go_to_the_kept_step_before(games):
    """Paper against rock earns 1 a round. Seat 0 keeps rounds 0 and 3 of 5."""

    def paper(turn):
        turn.keep(np.isin(rounds := np.rint(turn.features[:, 2] * 5), (0, 3)))
        turn.record(round=rounds)
        return playing(PAPER)(turn)

    episodes = arena.Episodes(games("rock_paper_scissors(rounds=5)"), 2)
    steps = episodes.play({0: paper, 1: playing(ROCK)}, 0)[0]
    assert steps.rewards.tolist() == [3, 3, 2, 2]
    assert steps.returns.tolist() == [5, 5, 2, 2]
    assert steps.next.tolist() == [2, 3, -1, -1]
    assert steps.extras["round"].tolist() == [0, 0, 3, 3]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["states", "tree", "black box", "opponent"])
def test_uniform_rollouts_of_kuhn_earn_an_eighth(kind, games):
    game = Boxed() if kind == "black box" else games("kuhn_poker")
    options = {"tree": {"use_tree": True}, "opponent": {"opponent": "random"}}.get(kind, {})
    count = 4_000 if kind == "black box" else 20_000
    actors = {0: uniform} if kind == "opponent" else uniform
    steps = arena.Episodes(game, count, **options).play(actors, 0)[0]
    assert steps.rewards.sum() / count == pytest.approx(1 / 8, abs=5 / count**0.5)
    assert len(steps) / count == pytest.approx(1.25, abs=0.03)  # it acts again after check, bet
    assert set(steps.probabilities) == {0.5}


def test_rollouts_follow_from_the_seed_and_the_number(games):
    def actions(seed, *numbers):
        episodes = arena.Episodes(games("leduc_poker"), 50, seed=seed)
        return [episodes.play(uniform, number)[0].actions.tolist() for number in numbers][-1]

    assert actions(1, 0, 7) == actions(1, 7) != actions(1, 8)
    assert actions(1, 7) != actions(2, 7)


@pytest.mark.parametrize(
    ("actors", "cause"),
    [
        (lambda turn: np.ones((1, 9)), "must give the shape"),
        (lambda turn: turn.legal * np.nan, "probabilities of seat 0"),
        ({0: uniform}, "needs an actor"),
    ],
)
def test_a_careless_actor_is_refused(actors, cause, games):
    with pytest.raises(arena.ArenaError, match=cause):
        arena.Episodes(games("leduc_poker"), 5).play(actors, 0)


def test_action_values_are_openspiels(games):
    inner, tree = pyspiel.load_game("kuhn_poker"), games("openspiel:kuhn_poker").tree()
    strategy, table = random_strategy(tree, 3), openspiel_policy.TabularPolicy(inner)
    for (_, key), infoset in tree.infosets.items():
        table.policy_for_key(key)[:] = strategy[tree.starts[infoset] : tree.starts[infoset + 1]]
    theirs = action_value.TreeWalkCalculator(inner)([table, table], table)
    values, weighted = tree.action_values(strategy), tree.counterfactual_values(strategy)
    plan = tree.realization_plan(strategy)
    for (_, key), infoset in tree.infosets.items():
        own, row = slice(*tree.starts[infoset : infoset + 2]), table.state_lookup[key]
        expected = np.array(theirs.action_values[row])
        assert values[own] == pytest.approx(expected)
        assert weighted[own] == pytest.approx(expected * theirs.counterfactual_reach_probs[row])
        assert plan[own].sum() == pytest.approx(theirs.player_reach_probs[row])


@pytest.mark.slow
def test_a_network_and_its_optimiser_go_on_alike_from_their_arrays():
    def made(seed):
        torch.manual_seed(seed)
        network = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
        return {"network": network, "adam": torch.optim.Adam(network.parameters(), lr=0.1)}

    def step(parts):
        parts["adam"].zero_grad()
        (outputs := parts["network"](torch.eye(3))).exp().sum().backward()
        parts["adam"].step()
        return outputs.tolist()

    step(first := made(0))
    second = arena.load_weights(made(1), arena.weights_of(first))
    assert [step(first), step(first)] == [step(second), step(second)]


def test_a_network_policy_is_frozen_and_masks_illegal_actions(games):
    game = games("leduc_poker")
    network = torch.nn.Linear(game.num_features, 4)
    for parameter in network.parameters():
        torch.nn.init.zeros_(parameter)
    policy = arena.NetworkPolicy(network)
    network.bias.data[0] = 100
    assert arena.exploitability(game, policy).nash_conv == pytest.approx(4.747222222)
