"""Steps, schedules, snapshots and callbacks, and trainers that are not registered."""

import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import arena
from helpers import UNIFORM_TRAINER, run_arena, write


class Walker(arena.Trainer):
    """Checks twice through a game of Kuhn, which is two steps."""

    def setup(self):
        self.uniform = arena.load_agent("random", self.game)

    def step(self):
        state = self.game.initial_state()
        while (player := state.current_player()) != arena.TERMINAL:
            state.apply(state.chance_outcomes()[0][0] if player == arena.CHANCE else 0)
        return {"loss": 1 / (1 + self.iterations)}

    def policy(self):
        return self.uniform


def metrics(folder="run"):
    return pd.read_csv(Path(folder, "metrics.csv")).set_index("iteration")


@pytest.mark.parametrize("game", ["kuhn_poker", "openspiel:kuhn_poker"])
def test_a_class_is_trained_to_a_budget_in_the_steps_that_it_applies(game):
    arena.train(Walker, game, steps=19, out="run")
    assert metrics()["steps"].to_dict() == {k: 2 * k for k in range(1, 11)}


@pytest.mark.parametrize("use_tree", [True, False])
def test_nfsp_counts_every_seats_decisions(use_tree):
    config = {"episodes": 10, "use_tree": use_tree}
    arena.train("nfsp", "matching_pennies(rounds=3)", config=config, iterations=2, out="run")
    assert metrics()["steps"].tolist() == [60, 120]


@pytest.mark.parametrize(
    ("trainer", "steps"),
    [
        ("cfr_plus", 2 * 6),  # a pass for each seat, over the tree's 2 + 4 decisions
        ("mccfr", (2 + 2) + (1 + 2)),  # the traverser tries both actions, and the other one
        ("rtcfr(iters_per_round=3)", 3 * 7),
        ("deep_cfr(preset=base, traversals=5)", 2 * 5 * 2),
        ("ppo(episodes=5)", 2 * 5 * 2),
    ],
)
def test_an_iteration_on_one_round_of_pennies_has_these_steps(trainer, steps):
    arena.train(trainer, "matching_pennies(rounds=1)", iterations=4, out="run")
    assert metrics()["steps"].iloc[-1] == 4 * steps


def test_a_budget_in_steps_resumes_to_the_same_policy(games):
    tree = games("leduc_poker").tree()
    whole = arena.train("mccfr", tree.game, steps=50_000)
    arena.train("mccfr", tree.game, steps=20_000, out="run")
    resumed = arena.train("mccfr", tree.game, steps=50_000, out="run", resume=True)
    assert np.array_equal(tree.strategy(whole), tree.strategy(resumed))
    assert 50_000 <= metrics()["steps"].iloc[-1] < 50_200


def test_a_budget_in_steps_is_refused_for_a_trainer_that_takes_none():
    class Idle(Walker):
        def step(self):
            pass

    with pytest.raises(arena.ArenaError, match="count_steps"):
        arena.train(Idle, "kuhn_poker", steps=10)


def test_training_seconds_leave_evaluation_out(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    class Slow(Walker):
        def step(self):
            clock[0] += 1

        def policy(self):
            clock[0] += 10
            return super().policy()

    arena.train(Slow, "kuhn_poker", iterations=3, evaluate_every=1, out="run")
    assert metrics()["training_seconds"].tolist() == [1, 2, 3]
    assert metrics()["seconds"].tolist() == [11, 22, 33]


def test_a_crash_keeps_the_metrics():
    class Crashing(Walker):
        def step(self):
            return super().step() if self.iterations < 3 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        arena.train(Crashing, "kuhn_poker", iterations=9, out="run")
    assert metrics()["loss"].tolist() == pytest.approx([1, 1 / 2, 1 / 3])


def test_a_callback_sees_each_row_and_can_end_the_run():
    rows = []

    def callback(row):
        rows.append(row)
        return row["steps"] >= 6

    arena.train(Walker, "kuhn_poker", iterations=100, callback=callback)
    assert {row["iteration"] for row in rows} == {1, 2, 3}
    assert rows[-1]["exploitability"] == pytest.approx(11 / 24)


def test_tensorboard_reads_the_metrics_by_step():
    arena.train(Walker, "kuhn_poker", iterations=2, tensorboard=True, out="run")
    events = EventAccumulator("run/tensorboard").Reload().Tensors("loss")
    assert [event.step for event in events] == [2, 4]


def test_snapshots_enter_a_league_in_order_of_time():
    arena.train(
        "cfr_plus", "kuhn_poker", iterations=12, evaluate_every=4, snapshots=True, out="run"
    )
    board = arena.round_robin("kuhn_poker", "run/snapshots", deals=1).leaderboard()
    board = board.sort_values("agent")
    assert [label.rpartition("-")[2] for label in board["agent"]] == ["4", "8", "12"]
    assert board["exploitability"].tolist() == pytest.approx(metrics()["exploitability"].tolist())


@pytest.mark.slow
def test_a_files_checkpoint_plays_without_running_its_code():
    path = write(Path("mine.py"), UNIFORM_TRAINER)
    assert run_arena("train", path, "--game", "kuhn_poker", "--out", "run").returncode == 0
    write(Path("mine.py"), "raise SystemExit('it ran')")
    assert "0.458" in run_arena("exploit", "run", "--game", "kuhn_poker").stdout


def test_a_trainer_that_could_not_save_is_refused_before_it_trains():
    class Anywhere(Walker):
        @classmethod
        def check(cls, game, config, device):
            pass

    with pytest.raises(arena.ArenaError, match="save_policy"):
        arena.train(Anywhere, "kuhn_poker(max_tree_nodes=1)", iterations=1, out="run")


@pytest.mark.parametrize("entrants", ["runs", "runs/*/*", "listed"])
def test_checkpoints_in_method_and_seed_folders_get_distinct_labels(entrants):
    labels = ["dcfr/0", "dcfr/1", "mccfr/0", "mccfr/1"]
    for label in labels:
        arena.train(label[:-2], "kuhn_poker", iterations=1, out=f"runs/{label}")
    entrants = [f"runs/{label}" for label in labels] if entrants == "listed" else entrants
    assert (
        sorted(arena.round_robin("kuhn_poker", entrants, deals=1).leaderboard()["agent"]) == labels
    )


def test_the_lines_from_names_to_crowded_points_do_not_cross():
    agents = {f"cfr{n}": f"cfr_plus(iterations={n})" for n in (10, 20, 50, 100, 200, 500)}
    results = arena.round_robin("kuhn_poker", agents | {"random": "random"}, deals=1)
    axes = results.plots()["exploitability"].axes[0]
    lines = [
        (axes.transData.transform(name.xy), axes.transAxes.transform(name.xyann))
        for name in axes.texts
    ]

    def separates(line, other):
        start, end = line
        return np.prod([np.linalg.det([end - start, point - start]) for point in other]) < 0

    assert len(lines) == 7
    assert not any(separates(a, b) and separates(b, a) for a, b in combinations(lines, 2))


def test_results_show_themselves_with_labels_as_text():
    results = arena.round_robin("kuhn_poker", {"<b>a$^$": "random", "c": "dcfr"}, deals=1)
    assert "&lt;b&gt;a" in (page := results._repr_html_())
    assert "<b>a" not in page
    drawn = results.plots()["returns"].axes[0].lines[0].get_xdata()
    assert list(drawn) == results.leaderboard()["mean_return"].tolist()


class Uniform(arena.Trainer):
    weight = 1.0

    def setup(self):
        self.tree = self.game.tree()

    def step(self):
        arena.count_steps(1)

    def policy(self):
        return self.tree.policy(self.tree.normalised(np.full(self.tree.num_slots, self.weight)))


def test_a_trainers_own_figures_replace_none_of_ours():
    class Boastful(Uniform):
        def step(self):
            arena.count_steps(1)
            arena.exploitability(self.game, self.policy())
            self.iterations += 1
            return {"exploitability": 0.0}

    arena.train(Boastful, "kuhn_poker", iterations=4, out="run")
    last = pd.read_csv("run/metrics.csv").iloc[-1]
    assert last["exploitability"] == pytest.approx(11 / 24)  # of uniform play
    assert (last["trainer_exploitability"], last["iteration"], last["steps"]) == (0, 4, 4)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"weight": np.nan}, "must be finite"),
        ({"weight": -1.0}, "not negative"),
        ({"step": lambda self: 0.5}, "must return a dict"),
        ({"policy": lambda self: None}, "must return an arena.Policy"),
    ],
)
def test_a_trainers_mistake_is_named(mistake, cause):
    with pytest.raises(arena.ArenaError, match=cause):
        arena.train(type("Mistaken", (Uniform,), mistake), "kuhn_poker", iterations=1)
