import numpy as np
import pytest

import arena
from helpers import random_strategy


@pytest.mark.parametrize(
    ("trainer", "most"), [("cfr_plus", 0.001), ("dcfr", 0.001), ("mccfr", 0.04), ("rtcfr", 0.1)]
)
def test_each_trainer_learns_leduc_at_its_defaults(games, trainer, most):
    assert arena.exploitability(games("leduc_poker"), trainer).exploitability < most


def test_dcfr_agrees_with_open_spiel(games):
    import pyspiel
    from open_spiel.python.algorithms import discounted_cfr, exploitability

    peer = pyspiel.load_game("kuhn_poker")
    solver = discounted_cfr.DCFRSolver(peer)
    for _ in range(20):
        solver.evaluate_and_update_policy()
    expected = exploitability.nash_conv(peer, solver.average_policy())
    assert arena.exploitability(
        games("kuhn_poker"), "dcfr(iterations=20)"
    ).nash_conv == pytest.approx(expected)


@pytest.mark.parametrize("players", [2, 3])
def test_mccfr_averages_by_own_reach(games, players):
    """Freeze play at one strategy, then another, with regrets too large for updates to move."""
    game = games(f"kuhn_poker(players={players})")
    tree, learner = game.tree(), arena.load_trainer("mccfr", game)
    reach = np.zeros(tree.num_slots)
    for seed in (1, 2):
        strategy = tree.normalised(random_strategy(tree, seed) + 0.1)
        learner.restore({"regrets": 1e15 * strategy, "average": learner.state()["average"]})
        learner.advance(1_000_000)
        reach[1:] += strategy[1:] * np.repeat(strategy[tree.parents], np.diff(tree.starts))
    np.testing.assert_allclose(tree.strategy(learner.policy()), tree.normalised(reach), atol=0.02)


@pytest.mark.parametrize(("rounds", "gamma"), [(4, 0.03), (5, 0.015), (20, 0.001875)])
def test_rtcfr_is_mccfr_plus_perturbed_once(games, rounds, gamma):
    game = games("leduc_poker")
    policy = arena.train("rtcfr", game, seed=3, config={"rounds": rounds, "iters_per_round": 100})
    plain = arena.train(
        "mccfr(floor_regrets=True, linear_averaging=True)", game, seed=3, iterations=100 * rounds
    )
    batch = game.tree().batch()
    counts = batch.legal.sum(axis=1, keepdims=True)
    expected = ((1 - gamma * counts) * plain.probabilities(batch) + gamma) * batch.legal
    np.testing.assert_allclose(policy.probabilities(batch), expected)
    assert policy.probabilities(batch)[batch.legal].min() == pytest.approx(gamma)


def test_unvisited_information_sets_are_uniform(games):
    batch = games("leduc_poker").tree().batch()
    rows = arena.train("rtcfr(rounds=1, iters_per_round=1)", games("leduc_poker")).probabilities(
        batch
    )
    uniform = np.isclose(rows, batch.legal / batch.legal.sum(axis=1, keepdims=True)).all(axis=1)
    assert uniform.mean() > 0.95


@pytest.mark.parametrize("key", ["rounds", "iters_per_round", "anneal_every"])
@pytest.mark.parametrize("count", [0, -1])
def test_rtcfr_refuses_counts_below_one(key, count):
    with pytest.raises(arena.ArenaError, match=f"{key} = {count}"):
        arena.train("rtcfr", "kuhn_poker", config={key: count})


def test_pcfr_plus_follows_the_papers_recurrence_on_a_matrix_game(tmp_path):
    """Farina et al. 2021, algorithm 5, with alternating updates and quadratic averaging."""
    payoffs = np.array([[5.0, -1, 0], [0, 1, -2], [-3, 0, 4]])
    cells = " ".join(f"{value} {-value}" for value in payoffs.T.ravel())
    (tmp_path / "m.nfg").write_text(f'NFG 1 R "m" {{ "A" "B" }} {{ 3 3 }}\n\n{cells}\n')
    regrets, last, average = np.zeros((3, 2, 3))

    def current(seat):
        weights = np.maximum(regrets[seat] + last[seat], 0)
        return weights / weights.sum() if weights.any() else np.full(3, 1 / 3)

    for t in range(1, 21):
        for seat, matrix in enumerate((payoffs, -payoffs.T)):
            values, own = matrix @ current(1 - seat), current(seat)
            average[seat] += t**2 * own
            last[seat] = values - own @ values
            regrets[seat] = np.maximum(regrets[seat] + last[seat], 0)
    game = arena.load_game('openspiel:nfg_game(filename="m.nfg")')
    found = arena.train("pcfr_plus", game, iterations=20).probabilities(game.tree().batch())
    np.testing.assert_allclose(found, average / average.sum(axis=1, keepdims=True))
