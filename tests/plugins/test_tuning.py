import logging

import numpy as np
import pytest

import arena
from arena_plugins.trainers.neural.game_profile import profile_of
from helpers import TwoSteps, TwoStepsState

TRAINERS = ["deep_cfr", "nfsp", "mmd"]


class InThousands(TwoSteps):
    """Its returns, and one of its features, are 1,024 times as large."""

    min_return, max_return = -3 * 1024, 3 * 1024

    def initial_state(self):
        return InThousandsState(self)


class InThousandsState(TwoStepsState):
    def returns(self):
        return [1024 * each for each in super().returns()]

    def features(self, seat):
        return [1024 * seat, *super().features(seat)[1:]]


def test_the_profile_of_a_game_that_can_be_counted_by_hand(caplog):
    with caplog.at_level(logging.INFO, "arena"):
        profile = profile_of(TwoSteps())
    assert (profile.length, profile.distinct, profile.novelty) == (3, 4, 0)
    assert profile.branching == pytest.approx(7 / 3)
    # A guess is right a third of the time, and then costs 1, 2 or 3 with odds of 1:2:1.
    assert profile.spread == pytest.approx(np.sqrt(2 / 3 + 18 / 12), rel=0.03)
    assert "3 decisions a game among 2.33 actions" in caplog.text


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_units_of_returns_and_features_do_not_matter(trainer):
    """The scales are given, as they are otherwise rounded to two figures."""
    chosen = arena.load_trainer(trainer, InThousands()).config
    assert (chosen.return_scale, chosen.scale_features) == (1500, True)
    plain = arena.train(trainer, TwoSteps(), iterations=2, config={"return_scale": 1})
    arena.train(trainer, InThousands(), iterations=2, config={"return_scale": 1024}, out="run")
    large = InThousands().tree().strategy(arena.load_agent("run", InThousands()))
    np.testing.assert_allclose(large, TwoSteps().tree().strategy(plain), atol=1e-5)
    assert np.abs(large - TwoSteps().tree().normalised(0 * large)).max() > 1e-3


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_games_name_changes_nothing(trainer):
    class Renamed(TwoSteps):
        name = "lost_cities"

    configs = [arena.load_trainer(trainer, game).config for game in (TwoSteps(), Renamed())]
    assert configs[0] == configs[1]


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ("openspiel:leduc_poker", ("external", False, True)),
        ("flop_holdem", ("external", False, False)),
        ("phantom_tic_tac_toe", ("outcome", False, False)),
        ("lost_cities", ("outcome", True, False)),
    ],
)
def test_deep_cfr_samples_by_the_cost_of_a_traversal(game, expected):
    config = arena.load_trainer("deep_cfr(use_tree=false)", game).config
    assert (config.sampling_mode, config.baseline, config.merge_samples) == expected


@pytest.mark.parametrize(
    "settings",
    [
        "baseline=true",
        "warm_start=false",
        "sampling_mode=outcome",
        "store_strategy_on_traverser_nodes=true",
    ],
)
def test_the_choice_never_clashes_with_a_setting_of_the_users(settings):
    learner = arena.load_trainer(f"deep_cfr({settings}, use_tree=false)", "liars_dice")
    name, value = settings.split("=")
    assert str(getattr(learner.config, name)).lower() == value
