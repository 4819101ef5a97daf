"""The compiled kernels against the plain NumPy ones."""

import numpy as np
import pytest

from arena.core.kernel_set import load_kernels
from helpers import random_strategy

GAMES = [
    "leduc_poker",
    "kuhn_poker(players=4)",
    "liars_dice(sides=3)",
    "matching_pennies(players=3, rounds=2)",
]


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("seed", range(2))
def test_values_and_responses_agree(games, game, seed):
    tree, compiled, plain = games(game).tree(), load_kernels("cython"), load_kernels("numpy")
    strategy = random_strategy(tree, seed)
    assert compiled.expected_returns(tree, strategy) == pytest.approx(
        plain.expected_returns(tree, strategy)
    )
    best, response = compiled.best_responses(tree, strategy)
    assert best == pytest.approx(plain.best_responses(tree, strategy)[0])
    strategy[tree.slots(1)] = response[tree.slots(1)]
    assert plain.expected_returns(tree, strategy)[1] == pytest.approx(best[1])


@pytest.mark.parametrize("game", GAMES)
def test_regret_updates_agree(games, game):
    tree, rng = games(game).tree(), np.random.default_rng(0)
    start, schedule = rng.normal(size=(2, tree.num_slots)), rng.random((3, 3))
    ends = []
    for name in ("cython", "numpy"):
        ends.append(start.copy())
        load_kernels(name).update_regrets(tree, *ends[-1], schedule)
    np.testing.assert_allclose(*ends, atol=1e-10)


def test_a_strategy_of_the_wrong_size_is_refused(games):
    with pytest.raises(ValueError, match="expected 25 slots"):
        load_kernels("cython").expected_returns(games("kuhn_poker").tree(), np.ones(3))
