import copy
import logging
import tomllib

import numpy as np
import pytest

import arena
from arena.loading.recipes import make_recipe
from arena.loading.trainers import TrainerCode
from arena.support.registry import plugins
from arena_plugins.games.leduc_poker import LeducPoker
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


def defaults(trainer, game):
    """The settings and the length of a run for which the user gives none."""
    recipe = make_recipe(TrainerCode(trainer), {}, game)
    return recipe.config, recipe.iterations


def renamed(game):
    """The same rules, with another name, spec and class."""
    twin = copy.copy(game)
    names = {"name": "another", "spec": "another"}
    object.__setattr__(twin, "__class__", type("Another", (type(game),), names))
    vars(twin).update(names)
    return twin


@pytest.mark.parametrize("trainer", [each.name for each in plugins().all("trainer")])
@pytest.mark.parametrize(
    "spec",
    [
        "kuhn_poker",
        "leduc_poker",
        "lost_cities",
        pytest.param("lost_cities_mini", marks=pytest.mark.slow),
        "pettingzoo:classic/tictactoe",
    ],
)
def test_a_games_name_changes_nothing(games, trainer, spec):
    game = games(spec)
    if trainer == "lost_cities_td" and "lost_cities" not in spec:
        with pytest.raises(arena.ArenaError, match="Lost Cities only"):
            arena.load_trainer(trainer, renamed(game))
    else:
        assert defaults(trainer, renamed(game)) == defaults(trainer, game)


@pytest.mark.parametrize("trainer", [each.name for each in plugins().all("trainer")])
def test_no_built_in_preset_has_a_table_for_a_game(trainer):
    folder = TrainerCode(trainer).load().presets
    for path in folder.glob("*.toml") if folder else ():
        assert "games" not in tomllib.loads(path.read_text()), path


@pytest.mark.parametrize("trainer", ["deep_cfr", "nfsp", "mmd", "ppo"])
def test_compiled_rules_get_the_settings_of_the_same_rules_in_python(trainer):
    class InPython(LeducPoker):
        states = arena.TreeGame.states

    sizes = {"episodes", "traversals", "replay_capacity"}
    asked = {"use_tree": False} if trainer == "deep_cfr" else {}
    ours, theirs = (
        make_recipe(TrainerCode(trainer), asked, game).config.model_dump(include=sizes)
        for game in (LeducPoker(), InPython())
    )
    assert ours == pytest.approx(theirs, rel=0.1)  # the two draw different deals to measure


def test_a_third_partys_preset_may_have_a_table_for_a_game(tmp_path):
    class Mine(TrainerCode("dcfr").load()):
        presets = tmp_path

    (tmp_path / "mine.toml").write_text("gamma = 3\n[games.kuhn_poker]\ngamma = 4")
    for game, gamma in (("kuhn_poker", 4), ("leduc_poker", 3)):
        assert arena.load_trainer(Mine, game, preset="mine").config.gamma == gamma


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ("openspiel:leduc_poker", ("external", False, True)),
        ("flop_holdem", ("external", False, False)),
        ("phantom_tic_tac_toe", ("on_policy", False, False)),
        ("lost_cities", ("on_policy", False, False)),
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
        "sampling_mode=on_policy",
        "bootstrap=false",
        "store_strategy_on_traverser_nodes=true",
    ],
)
@pytest.mark.parametrize("game", ["liars_dice", "phantom_tic_tac_toe", "lost_cities"])
def test_the_choice_never_clashes_with_a_setting_of_the_users(games, settings, game):
    learner = arena.load_trainer(f"deep_cfr({settings}, use_tree=false)", games(game))
    name, value = settings.split("=")
    assert str(getattr(learner.config, name)).lower() == value


@pytest.mark.parametrize(
    "trainer",
    [
        "mmd(update=sarsa)",
        "mmd(update=ppo)",
        "mmd(magnet_rate=0.1)",
        "nfsp(best_response=sarsa)",
        "nfsp(best_response=dqn)",
        "nfsp(magnet_rate=0.1)",
        "nfsp(entropy=0)",
        "nfsp(mixing=step)",
        "mmd(shared_network=true, average_play=true)",
    ],
)
@pytest.mark.parametrize("game", ["kuhn_poker", "phantom_tic_tac_toe", "lost_cities"])
def test_any_learner_can_be_chosen_in_any_kind_of_game(games, trainer, game):
    learner = arena.load_trainer(trainer, games(game), config={"episodes": 8, "use_tree": False})
    losses = [each for name, each in learner.advance(2).items() if "loss" in name]
    assert np.isfinite(losses).all()


@pytest.mark.parametrize(("trainer", "setting"), [("mmd", "update"), ("nfsp", "best_response")])
@pytest.mark.parametrize(
    ("game", "asked", "expected"),
    [
        ("leduc_poker", {}, "traversals"),
        ("leduc_poker", {"episodes": 100}, "ppo"),
        ("kuhn_poker(players=3)", {}, "ppo"),
        ("pettingzoo:classic/tictactoe", {}, "ppo"),
        ("flop_holdem", {}, "ppo"),
        ("lost_cities", {}, "sarsa"),
    ],
)
def test_traversals_are_chosen_for_a_small_duel(games, trainer, setting, game, asked, expected):
    config = make_recipe(TrainerCode(trainer), asked, games(game)).config
    assert getattr(config, setting) == expected


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        ("kuhn_poker(players=3)", "of two seats"),
        ("pettingzoo:classic/tictactoe", "need an arena.TreeGame"),
        ("lost_cities", "too deep"),
    ],
)
def test_traversals_are_refused_where_they_cannot_run(games, game, cause):
    with pytest.raises(arena.ArenaError, match=f'{cause}.*update = "ppo"'):
        arena.load_trainer("mmd(update=traversals)", games(game))


class Unmarked(TwoSteps):
    """Every observation is new, and none says whose it is. Its bounds are NumPy's numbers."""

    min_return, max_return = np.float64([-3, 3])
    marked = False

    def initial_state(self):
        return UnmarkedState(self)


class Marked(Unmarked):
    marked = True


class UnmarkedState(TwoStepsState):
    noise = np.random.default_rng(0)

    def features(self, seat):
        return [seat * self.game.marked, *self.noise.random(2)]


@pytest.mark.parametrize("trainer", ["deep_cfr(sampling_mode=on_policy)", "nfsp", "mmd"])
def test_seats_share_a_network_only_if_a_feature_tells_them_apart(trainer):
    shared = [defaults_of(trainer, game).shared_network for game in (Unmarked(), Marked())]
    assert shared == [False, True]


def defaults_of(trainer, game):
    return arena.load_trainer(trainer, game, config={"use_tree": False}).config


@pytest.mark.parametrize("trainer", ["mmd", "nfsp(best_response=dqn, use_tree=false)"])
def test_a_games_bounds_may_be_numpys_numbers(trainer):
    metrics = arena.load_trainer(trainer, Unmarked(), preset="base").advance(1)
    assert np.isfinite([each for name, each in metrics.items() if "loss" in name]).all()


@pytest.mark.parametrize(
    ("trainer", "cause"),
    [
        ("mmd(epsilon=0.1)", "epsilon needs"),
        ("ppo(acting_share=0.1)", "acting_share is for"),
        ("nfsp(best_response=sarsa, magnet_rate=0.1)", "magnet_rate = 0"),
        ("deep_cfr(sampling_mode=on_policy, least_squares_samples=9)", "least_squares_samples = 0"),
        ("deep_cfr(shared_network=true)", "need sampling_mode"),
        ("nfsp(best_response=traversals, mixing=step)", 'need mixing = "episode"'),
        ("mmd(update=traversals, shared_network=true)", "need shared_network = false"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(trainer, cause):
    with pytest.raises(arena.ArenaError, match=cause):
        arena.load_trainer(trainer, "kuhn_poker")
