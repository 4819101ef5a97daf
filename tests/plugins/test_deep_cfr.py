import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import arena
from arena import weights_of
from arena_kernels.learning.rows import RowLog
from arena_kernels.sampling.traversals import Traversals
from arena_plugins.trainers.deep_cfr.on_policy import ADVANTAGE_SCALE
from arena_plugins.trainers.neural.inputs import TreeInputs
from arena_plugins.trainers.neural.traversals import traverse
from helpers import Boxed, TwoSteps, TwoStepsState, random_strategy

TRAVERSER, OPPONENT = "store_strategy_on_traverser_nodes", "store_strategy_on_opponent_nodes"
EXTERNAL = {"sampling_mode": "external", TRAVERSER: False, OPPONENT: True}


class Frozen:
    """A trainer whose play is pinned to a random strategy, with the exact figures for that."""

    def __init__(self, game, config, monkeypatch):
        self.learner = learner = arena.load_trainer("deep_cfr", game, preset="base", config=config)
        self.tree = tree = game.tree()
        self.strategy = tree.normalised(random_strategy(tree, 0) + 0.2)
        table = tree.policy(self.strategy).probabilities(tree.batch()).astype(np.float32)
        self.rows = learner.inputs._row_at_slot[tree.starts[:-1]]
        self.tables = [np.zeros(each["legal"].shape, np.float32) for each in learner.inputs.tables]
        for seat, own in enumerate(self.tables):
            own[self.rows[tree.seats == seat]] = table[tree.seats == seat]
        self.answers = [lambda rows, own=own: own[rows["row"]] for own in self.tables]
        monkeypatch.setattr(learner, "strategies", lambda: self.answers)

    def regrets(self, seat):
        """Counterfactual regrets, from the plain kernels. Seat 0 is updated first."""
        assert seat == 0
        regrets = 1e-9 * self.strategy
        kernels = arena.load_trainer("cfr_plus", self.tree.game, kernels="numpy").kernels
        kernels.update_regrets(self.tree, regrets, np.zeros_like(regrets), np.ones((1, 3)))
        return regrets[self.tree.slots(seat)]

    def by_infoset(self, per_row, seat):
        return per_row[self.rows[self.tree.seats == seat]]

    def density(self, seat, own, others):
        """How often a seat meets each information set, if it plays own(σ) and they others(σ)."""
        found = np.zeros(len(self.tree.seats))

        def walk(state, reach):
            player = state.current_player()
            if player == arena.TERMINAL:
                return
            moves = state.chance_outcomes()
            if player != arena.CHANCE:
                infoset = self.tree.infosets[player, state.key(player)]
                found[infoset] += reach
                sigma = self.strategy[self.tree.starts[infoset] : self.tree.starts[infoset + 1]]
                moves = enumerate((own if player == seat else others)(sigma))
            for move, chance in moves:
                child = state.clone()
                child.apply(move)
                walk(child, reach * chance)

        walk(self.tree.game.initial_state(), 1)
        return found[self.tree.seats == seat]


@pytest.mark.parametrize("game", ["kuhn_poker", "kuhn_poker(players=3)"])
@pytest.mark.parametrize("config", [EXTERNAL, {}], ids=["external", "outcome"])
def test_regret_samples_average_to_the_counterfactual_regret(games, game, config, monkeypatch):
    frozen = Frozen(games(game), config | {"traversals": 300_000, "return_scale": 1}, monkeypatch)
    frozen.learner.collect(0, 1)
    means = frozen.by_infoset(frozen.learner.regret_memories[0].totals, 0) / 300_000
    np.testing.assert_allclose(means.ravel(), frozen.regrets(0), atol=0.008)


@pytest.mark.parametrize("config", [EXTERNAL, {}], ids=["external", "outcome"])
def test_even_draws_miss_the_counterfactual_regret_by_far_less(games, config, monkeypatch):
    """The traversals come in 50 batches, so the visits must be counted across them."""

    def error(even_draws):
        sizes = {"traversals": 400, "return_scale": 1, "even_draws": even_draws}
        frozen = Frozen(games("kuhn_poker"), config | sizes, monkeypatch)
        for _ in range(50):
            frozen.learner.collect(0, 1)
        means = frozen.by_infoset(frozen.learner.regret_memories[0].totals, 0) / 20_000
        return np.linalg.norm(means.ravel() - frozen.regrets(0))

    assert error(True) < min(error(False) / 4, 0.004)


def test_any_baseline_leaves_the_estimate_unbiased(games, monkeypatch):
    game = games("kuhn_poker")
    frozen = Frozen(game, {}, monkeypatch)

    class WithFeatures(TreeInputs):
        def read(self, frontier, numbers):
            return super().read(frontier, numbers) | {"features": frontier.features(numbers)}

    inputs = WithFeatures(game.tree())
    guesses = np.random.default_rng(1).normal(size=(2, 6, 2)).astype(np.float32)
    batch = Traversals(inputs.states(), 0, 400_000, 0, "outcome", 0.6)
    rows = traverse(
        batch,
        inputs,
        frozen.answers,
        [RowLog(), RowLog()],
        lambda seat, rows: guesses[seat][rows["row"]],
    )[0]
    found, totals = batch.finish(), np.zeros((6, 2))
    np.add.at(totals, rows["row"], (found["regrets"] / found["reach"][:, None])[rows["number"]])
    means = frozen.by_infoset(totals, 0) / 400_000
    np.testing.assert_allclose(means.ravel(), frozen.regrets(0), atol=0.01)


def test_the_learned_baseline_cuts_the_variance(games):
    """With learning rates too low to move play, the advantage loss is the samples' variance."""
    config = {"advantage_steps": 1, "policy_steps": 1, "use_tree": False, "traversals": 500}
    variances = []
    for baseline in (False, True):
        learner = arena.load_trainer(
            "deep_cfr", games("kuhn_poker"), config=config | {"baseline": baseline}, preset="base"
        )
        uniform = learner.strategies()[0]
        learner.fit_advantages = lambda seat: 0
        learner.advance(12)
        rows = learner.regret_memories[1].rows
        assert (uniform(rows) == 0.5).all()
        variances.append(rows["target"][-500:].var())
    assert variances[1] < 0.6 * variances[0]


def test_on_policy_regrets_average_to_the_action_values_while_the_baseline_is_zero(games):
    config = {"sampling_mode": "on_policy", "traversals": 150_000, "return_scale": 1}
    learner = arena.load_trainer("deep_cfr", games("kuhn_poker"), preset="base", config=config)
    tree, found = games("kuhn_poker").tree(), {}
    for each in learner.advantages:
        each.fit = lambda batches, *_, seat=each.seat: (
            found.setdefault(seat, next(batches)[0]) and 0
        )
    learner.advance(1)
    expected = tree.action_values(tree.normalised(np.zeros(tree.num_slots)))
    for infoset, seat in enumerate(tree.seats):
        own = found[seat]["row"] == learner.inputs._row_at_slot[tree.starts[infoset]]
        means = found[seat]["target"][own].mean(axis=0, dtype=float) / ADVANTAGE_SCALE
        np.testing.assert_allclose(means, expected[tree.starts[infoset] :][:2], atol=0.04)


def as_is(sigma):
    return sigma


@pytest.mark.parametrize(
    ("game", "config", "traverser", "own", "others"),
    [
        ("kuhn_poker", EXTERNAL, 1, as_is, np.ones_like),
        ("kuhn_poker", {TRAVERSER: False, OPPONENT: True}, 1, as_is, np.ones_like),
        ("kuhn_poker", {}, 0, lambda sigma: 0.3 + 0.4 * sigma, as_is),
        ("kuhn_poker(players=3)", EXTERNAL, 0, as_is, lambda sigma: [0.5, 0.5]),
    ],
    ids=["external", "outcome at the opponent", "outcome at the traverser", "averaging pass"],
)
def test_strategy_samples_have_the_documented_density(
    games, game, config, traverser, own, others, monkeypatch
):
    frozen = Frozen(games(game), config | {"traversals": 200_000}, monkeypatch)
    frozen.learner.collect(traverser, 1)
    memory, *rest = frozen.learner.strategy_memories
    density = frozen.by_infoset(memory.weights, 0) / 200_000
    np.testing.assert_allclose(density, frozen.density(0, own, others), atol=0.006)
    np.testing.assert_allclose(memory.totals / memory.weights[:, None], frozen.tables[0], rtol=1e-5)
    assert not any(map(len, rest))


@pytest.mark.parametrize(
    ("mode", "traverser", "opponent"),
    list(itertools.product(["outcome", "external"], [False, True], [False, True])),
)
def test_the_guardrail(mode, traverser, opponent):
    def load():
        config = {"Sampling_Mode": f" {mode.title()}", TRAVERSER: traverser, OPPONENT: opponent}
        return arena.load_trainer("deep_cfr", "kuhn_poker", config=config)

    if mode == "external" and (traverser, opponent) != (False, True):
        with pytest.raises(
            arena.ArenaError, match=f"own reach.*{TRAVERSER} = false and {OPPONENT} = true"
        ):
            load()
    elif not (traverser or opponent):
        with pytest.raises(arena.ArenaError, match="no strategy samples"):
            load()
    else:
        assert load().config.sampling_mode == mode


@pytest.mark.parametrize(
    ("preset", "expected"),
    [("base", ("outcome", True, False)), ("open_spiel_like", ("external", False, True))],
)
def test_presets(preset, expected):
    config = arena.load_trainer("deep_cfr", "kuhn_poker", preset=preset).config
    assert (config.sampling_mode, getattr(config, TRAVERSER), getattr(config, OPPONENT)) == expected
    assert (config == type(config)()) == (preset == "base")


@pytest.mark.parametrize("game", ["lost_cities", "rock_paper_scissors(rounds=1000)"])
def test_external_sampling_on_a_deep_game_points_to_outcome(game):
    with pytest.raises(arena.ArenaError, match=r'too deep.*"outcome"'):
        arena.train("deep_cfr", game, preset="open_spiel_like")


def test_a_black_box_is_refused():
    with pytest.raises(arena.ArenaError, match="black-box"):
        arena.train("deep_cfr", Boxed())


@dataclass(frozen=True)
class OneChoice(TwoSteps):
    num_actions = 2

    def initial_state(self):
        return OneChoiceState(self)


class OneChoiceState(TwoStepsState):
    def current_player(self):
        return arena.TERMINAL if self.moves else 0

    def returns(self):
        return (1, -1) if self.moves == (0,) else (0, 0)


def test_one_traversal_of_one_decision_gives_one_sample_and_trains_one_seat():
    config = EXTERNAL | {
        "traversals": 1,
        "use_tree": False,
        "return_scale": 1,
        "merge_samples": False,
    }
    learner = arena.load_trainer("deep_cfr", OneChoice(), config=config)
    before = [weights_of(each.network)["head.bias"] for each in learner.advantages]
    learner.advance(1)
    after = [weights_of(each.network)["head.bias"] for each in learner.advantages]
    assert learner.regret_memories[0].rows["target"].tolist() == [[0.5, -0.5]]
    # The batch of 512 is larger than that memory, and the network trains all the same.
    assert after[0][0] > 0 > after[0][1]
    assert after[1].tolist() == before[1].tolist()


def test_a_strategy_sample_holds_the_acting_seats_own_view(games):
    config = {"use_tree": False, OPPONENT: True, "traversals": 100}
    learner = arena.load_trainer("deep_cfr", games("leduc_poker"), config=config, preset="base")
    learner.advance(1)
    tree = games("leduc_poker").tree()
    for seat, memory in enumerate(learner.strategy_memories):
        own = set(map(bytes, np.hstack([tree.features, tree.legal])[tree.seats == seat]))
        stored = set(map(bytes, np.hstack([memory.rows["features"], memory.rows["legal"]])))
        assert len(stored) > 50
        assert stored <= own


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 0.03),
        ({"preset": "base"}, 0.08),
        ({"preset": "open_spiel_like", "config": {"use_tree": False}}, 0.04),
        ({"config": {"sampling_mode": "on_policy"}, "iterations": 200}, 0.08),
    ],
)
def test_it_converges_on_kuhn(games, options, most):
    options = {"iterations": 40 if options else 120} | options
    policy = arena.train("deep_cfr", games("kuhn_poker"), **options)
    assert arena.exploitability(games("kuhn_poker"), policy).exploitability < most  # from 0.458


@pytest.mark.slow
@pytest.mark.parametrize("use_tree", [True, False])
def test_it_learns_a_game_written_in_python(use_tree):
    config = EXTERNAL | {"traversals": 100, "use_tree": use_tree, "advantage_steps": 16}
    policy = arena.train("deep_cfr", TwoSteps(), iterations=30, config=config)
    uniform = arena.exploitability(TwoSteps(), "random").nash_conv
    assert arena.exploitability(TwoSteps(), policy).nash_conv < uniform / 3


@pytest.mark.slow
@pytest.mark.parametrize("use_tree", [True, False])
def test_a_game_in_python_trains_just_as_its_compiled_twin(games, use_tree):
    compiled = games("kuhn_poker")

    class InPython(arena.TreeGame):
        name = "kuhn_poker"
        num_players, num_actions, num_features = 2, 2, 11
        min_return, max_return, constant_sum = -2, 2, 0

        def initial_state(self):
            return compiled.initial_state()

    config = {"traversals": 100, "use_tree": use_tree}
    first, second = (
        compiled.tree().strategy(arena.train("deep_cfr", game, iterations=8, config=config))
        for game in (InPython(), compiled)
    )
    np.testing.assert_allclose(first, second)
    assert first.min() < 0.3
