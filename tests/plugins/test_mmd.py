from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import softmax

import arena
from arena_plugins.trainers.neural.policy import NetworkPolicy
from helpers import Boxed, TwoSteps, TwoStepsState

PAYOFFS = np.array([[0.0, -1, 2], [1, 0, -1], [-2, 1, 0]])  # its equilibrium is ¼, ½, ¼


@dataclass(frozen=True)
class Matrix(TwoSteps):
    def initial_state(self):
        return MatrixState(self)


class MatrixState(TwoStepsState):
    def current_player(self):
        return (0, 1, arena.TERMINAL)[len(self.moves)]

    def legal_actions(self):
        return 0, 1, 2

    def returns(self):
        paid = PAYOFFS[self.moves] if len(self.moves) == 2 else 0
        return paid, -paid

    def key(self, seat):
        return "choose"

    def features(self, seat):
        return [seat == 0, seat == 1, 0]


def rows_after(iterations, **config):
    fixed = {"return_scale": 1, "log_barrier": 0, "exploration_decay_iterations": 10**6}
    fixed |= {"traversals": 100, "fit_steps": 4}
    config |= fixed | {"episodes": 300, "hidden": [16], "entropy": 1.0, "average_play": False}
    policy = arena.train("mmd", Matrix(), iterations=iterations, config=config)
    return policy.probabilities(Matrix().tree().batch())


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        {},
        {"shared_network": True},
        {"update": "sarsa", "proximal_weight": 2, "epsilon": 0.02, "acting_share": 0.01},
        {"update": "traversals", "proximal_weight": 4},
    ],
)
def test_a_fixed_magnet_gives_the_quantal_response_equilibrium(config):
    expected = np.full(3, 1 / 3)
    for _ in range(500):
        expected += 0.1 * (softmax(PAYOFFS @ expected) - expected)
    assert expected[0] > 0.36  # so it is neither uniform play nor the Nash equilibrium
    found = rows_after(150, magnet_rate=0, **config)
    np.testing.assert_allclose(found, [expected, expected], atol=0.025)


@pytest.mark.slow
@pytest.mark.parametrize("config", [{}, {"update": "traversals", "proximal_weight": 4}])
def test_a_moving_magnet_leads_on_to_the_nash_equilibrium(config):
    found = rows_after(250, magnet_rate=0.1, **config)
    np.testing.assert_allclose(found, [[0.25, 0.5, 0.25]] * 2, atol=0.04)


@pytest.mark.parametrize(
    ("trainer", "iterations", "share"), [("mmd", 100, 0.02), ("mmd(update=ppo)", 250, 0.2)]
)
def test_it_converges_on_kuhn(games, trainer, iterations, share):
    policy = arena.train(trainer, games("kuhn_poker"), iterations=iterations)
    assert arena.exploitability(games("kuhn_poker"), policy).exploitability < 0.458 * share


@pytest.mark.slow
def test_it_learns_a_black_box():
    policy = arena.train("mmd(episodes=48)", Boxed(), iterations=60)
    tree = arena.load_game("kuhn_poker").tree()
    rows = policy.probabilities(tree.batch())
    # Facing a bet, call with the highest card and fold the lowest.
    assert rows[tree.infosets[1, "p1 2 b"], 1] > 0.75 > 0.35 > rows[tree.infosets[1, "p1 0 b"], 1]


@pytest.mark.slow
@pytest.mark.parametrize("use_tree", [False, True])
def test_the_average_of_the_play_converges_with_no_magnet_at_all(use_tree):
    """The play cycles. One run's average depends on where it ends, so the median run is taken."""
    config = {"entropy": 0, "log_barrier": 0.05, "use_tree": use_tree, "hidden": [16]}
    config |= {"average_play": True, "average_power": 0}
    batch, gaps = Matrix().tree().batch(), []
    for seed in range(3):
        trainer, plays = arena.load_trainer("mmd", Matrix(), config=config, seed=seed), []
        networks = [learner.network for learner in trainer.learners]
        for _ in range(150):
            plays.append(NetworkPolicy(Matrix(), networks, None).probabilities(batch))
            trainer.advance(1)
        found = trainer.policy().probabilities(batch)
        np.testing.assert_allclose(found, np.mean(plays, axis=0), atol=0.05)
        assert np.abs(plays[-50:] - found).max() > 0.1
        gaps.append(np.abs(found - [0.25, 0.5, 0.25]).max())
    assert np.median(gaps) < 0.06
