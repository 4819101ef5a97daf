import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import chisquare, kstest

import arena
from arena_kernels.learning.threads import using_threads
from arena_kernels.sampling.distinct_rows import DistinctRows
from arena_plugins.trainers.neural.gpu import twins
from arena_plugins.trainers.neural.inputs import take
from arena_plugins.trainers.neural.merged_memory import GrowingMemory, MergedMemory
from arena_plugins.trainers.neural.reservoir import Reservoir
from arena_plugins.trainers.nfsp.dqn import ReplayBuffer
from helpers import run_arena

SMALL = "policy_steps=2, policy_batch_size=32, memory_capacity=50"
RUNS = [
    (f"deep_cfr({SMALL}, traversals=20, advantage_steps=2)", "leduc_poker"),
    (
        f"deep_cfr({SMALL}, traversals=20, baseline=true, preset=base, warm_start=false)",
        "kuhn_poker(players=3)",
    ),
    (f"nfsp({SMALL}, episodes=200, ppo_batch_size=16)", "leduc_poker"),
    (
        f"nfsp({SMALL}, episodes=200, best_response=dqn, replay_capacity=90, use_tree=false)",
        "kuhn_poker",
    ),
    (f"deep_cfr({SMALL}, traversals=20, advantage_steps=2, use_tree=false)", "kuhn_poker"),
    (
        f"deep_cfr({SMALL}, traversals=9, advantage_steps=2, use_tree=false, bootstrap=true)",
        "leduc_poker",
    ),
    ("mmd(episodes=50)", "leduc_poker"),
    (f"mmd({SMALL}, traversals=20, fit_steps=2, merge_samples=false)", "leduc_poker"),
    (f"nfsp({SMALL}, traversals=20, fit_steps=2, smoothed_share=0.5)", "leduc_poker"),
    ("mmd(episodes=50, shared_network=true, value_lambda=0.9)", "kuhn_poker(players=3)"),
    ("mmd(episodes=50, update=sarsa, epsilon=0.1, layer_norm=true)", "leduc_poker"),
    (f"nfsp({SMALL}, episodes=90, best_response=sarsa, shared_network=true)", "leduc_poker"),
    (
        f"nfsp({SMALL}, episodes=90, magnet_rate=0.1, memory_floor=0.5, use_tree=false)",
        "leduc_poker",
    ),
    (f"deep_cfr({SMALL}, traversals=20, sampling_mode=on_policy)", "leduc_poker"),
    (
        "deep_cfr(traversals=9, sampling_mode=on_policy, averaged_share=0.5, symmetric=true)",
        "lost_cities_mini",
    ),
    (f"deep_cfr({SMALL}, preset=base, traversals=20, least_squares_samples=50)", "kuhn_poker"),
]


@pytest.mark.parametrize(("kind", "uniform"), [(Reservoir, True), (ReplayBuffer, False)])
@pytest.mark.parametrize("chunk", [1, 7, 40])
def test_a_reservoir_is_uniform_over_all_history_and_a_window_is_not(kind, uniform, chunk):
    rng, kept = np.random.default_rng(0), np.zeros(40)
    for _ in range(500):
        memory = kind(8)
        for first in range(0, 40, chunk):
            memory.add({"number": np.arange(40)[first : first + chunk]}, rng)
        kept[memory.rows["number"]] += 1
    assert kept.sum() == 500 * 8
    assert (chisquare(kept).pvalue > 0.01) == uniform
    assert uniform or np.flatnonzero(kept).tolist() == list(range(32, 40))


def test_passes_draw_no_row_twice_until_all_have_come():
    rng, memory = np.random.default_rng(0), Reservoir(100)
    memory.add({"number": np.arange(25)}, rng)
    drawn = np.concatenate([chosen for _, chosen in memory.passes(10, 4, rng)])
    assert (sorted(drawn[:25]), len(set(drawn[25:]))) == (list(range(25)), 15)


def test_with_a_floor_old_samples_fade_exponentially():
    rng, memory = np.random.default_rng(0), Reservoir(5_000, floor=0.25)
    for first in range(0, 300_000, 1_000):
        memory.add({"number": np.arange(first, first + 1_000)}, rng)
    # Each new sample replaces a given one with the probability 0.25 / 5,000.
    assert kstest(300_000 - memory.rows["number"], "expon", (0, 20_000)).pvalue > 0.01


def test_merging_samples_leaves_the_gradient_of_the_loss():
    rng = np.random.default_rng(0)
    rows = {
        "row": rng.integers(5, size=99),
        "target": rng.normal(size=(99, 3)),
        "weight": rng.random(99),
    }
    memory, guess = MergedMemory(6, 3), rng.normal(size=(6, 3))
    memory.add(rows, rng)

    def gradient(batch):
        total = np.zeros((6, 3))
        errors = batch["weight"][:, None] * (guess[batch["row"]] - batch["target"])
        np.add.at(total, batch["row"], errors)
        return total / batch["weight"].sum()

    np.testing.assert_allclose(
        gradient(take(*next(memory.batches(10, 1, rng)))), gradient(rows), atol=1e-6
    )


@pytest.mark.parametrize("width", [0, 1, 3, 13])
def test_distinct_rows_are_those_that_numpy_finds(width):
    rng, distinct = np.random.default_rng(0), DistinctRows()
    features, legal = rng.integers(2, size=(9_000, width)), rng.random((9_000, 3)) < 0.5
    parts = [
        distinct.number(features[part].astype(np.float32), legal[part])[0]
        for part in np.split(np.arange(9_000), 3)
    ]
    both = np.hstack([features, legal])
    _, firsts, inverse = np.unique(both, axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(
        np.concatenate(parts), firsts.argsort().argsort()[inverse.ravel()]
    )


@pytest.mark.parametrize("capacity", [10_000, 2_000], ids=["merged", "outgrown"])
def test_a_growing_memory_keeps_the_weighted_mean_of_all_its_samples(capacity):
    rng, memory, batches = np.random.default_rng(0), GrowingMemory(capacity, 2), []
    for weight in range(1, 11):
        features = rng.integers(500 * weight, size=(1_000, 1)).astype(np.float32)
        target = np.hstack([features / 5_000, np.full((1_000, 1), weight / 10)])
        rows = {"features": features, "legal": np.ones((1_000, 2), bool), "target": target}
        batches.append(rows | {"weight": np.full(1_000, float(weight))})
        memory.add(batches[-1], rng)

    def mean(batches):
        targets, weights = (np.concatenate([b[k] for b in batches]) for k in ("target", "weight"))
        return np.average(targets.astype(float), axis=0, weights=weights)

    assert ("reservoir" in memory.state()) == (capacity == 2_000)
    tolerance = 0.02 if capacity == 2_000 else 1e-6
    np.testing.assert_allclose(
        mean([take(*each) for each in memory.batches(8_000, 5, rng)]), mean(batches), atol=tolerance
    )


@pytest.mark.slow
@pytest.mark.parametrize(("trainer", "game"), RUNS)
def test_a_resumed_run_has_the_very_weights_of_an_unbroken_one(games, trainer, game):
    def saved(folder):
        manifest = json.loads(Path(folder, "checkpoint.json").read_text())
        return manifest["policy"]["sha256"], manifest["state"]["sha256"]

    arena.train(trainer, games(game), iterations=2, seed=1, out="broken")
    arena.train(trainer, games(game), iterations=4, out="broken", resume=True)
    policy = arena.train(trainer, games(game), iterations=4, seed=1, out="whole")
    assert saved("broken") == saved("whole")
    assert pd.read_csv("broken/metrics.csv").iteration.tolist() == [1, 2, 3, 4]
    tree = games(game).tree()
    for seed, same in ((1, True), (2, False)):  # without `out`, nothing is evaluated on the way
        other = arena.train(trainer, games(game), iterations=4, seed=seed)
        assert np.array_equal(tree.strategy(other), tree.strategy(policy)) == same


def test_a_new_process_loads_the_same_policy(games):
    policy = arena.train("deep_cfr", games("leduc_poker"), iterations=3, out="run")
    found = json.loads(run_arena("exploit", "run", "--game", "leduc_poker", "--json").stdout)
    assert tuple(found["gains"]) == arena.exploitability(games("leduc_poker"), policy).gains
    assert Path("run/curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize(
    "trainer", ["deep_cfr(traversals=2, baseline_steps=1)", "nfsp(episodes=4)", "mmd(episodes=4)"]
)
def test_lost_cities_logs_openings_and_game_length(trainer):
    arena.train(trainer, "lost_cities(max_turns=12)", iterations=1, out="run")
    last = pd.read_csv("run/metrics.csv").iloc[-1]
    assert (last.turns_vs_self, last.stalled_vs_random) == (12, 1)
    assert 0 < last.openings_vs_lost_cities_heuristic <= 5


@pytest.mark.parametrize(
    "trainer", ["deep_cfr(traversals=20)", "nfsp(episodes=40)", "mmd(episodes=40)"]
)
def test_two_threads_repeat_their_run_and_play_the_games_of_one(games, trainer):
    game, runs = games("lost_cities(max_turns=20)"), []
    for threads in (1, 2, 2):
        learner = arena.load_trainer(trainer, game, threads=threads, config={"optimizer": "adam"})
        runs.append((learner.advance(1), learner.state()))
    assert runs[0][0] == pytest.approx(runs[1][0], rel=0.01, nan_ok=True)
    assert all(np.array_equal(array, runs[2][1][name]) for name, array in runs[1][1].items())
    assert not all(np.array_equal(array, runs[0][1][name]) for name, array in runs[1][1].items())


@pytest.mark.parametrize(
    "game", ["lost_cities", "holdem(players=3)", "flop_holdem", "dark_hex", "liars_dice"]
)
def test_episodes_are_the_same_on_any_threads_and_with_the_seats_together(games, game):
    episodes, actor = arena.Episodes(games(game), 300), arena.Network(games(game)).probabilities
    by_seat = episodes.play(actor, 0).values()
    with using_threads(2):
        together = episodes.play_together(actor, 0)

    def summary(steps):
        later = np.where(steps.next < 0, -1, steps.actions[steps.next])
        sums = steps.features.astype(float) @ np.arange(steps.features.shape[1])
        parts = steps.episodes, steps.actions, later, steps.rewards, steps.returns, sums.round(3)
        return list(zip(*(each.tolist() for each in parts), strict=True))

    assert sorted(summary(together)) == sorted(row for steps in by_seat for row in summary(steps))


@pytest.mark.slow
@pytest.mark.parametrize(("trainer", "game"), RUNS)
def test_the_gpus_code_trains_alike_on_the_cpu_and_each_resumes_the_other(
    games, trainer, game, monkeypatch
):
    monkeypatch.setattr(twins, "require_device", lambda device: None)
    for kind in ("soap", "adam"):
        ours, theirs = (
            arena.load_trainer(trainer, games(game), device=device, config={"optimizer": kind})
            for device in ("cpu", "cpu:0")
        )
        for first, second in ((ours, theirs), (theirs, ours)):
            first.advance(1)
            second.restore(first.state())
            second.iterations = first.iterations
            assert first.state().keys() == second.state().keys()
            for name, array in first.state().items():
                np.testing.assert_array_equal(second.state()[name], array, name)
    expected = ours.advance(1)
    assert theirs.advance(1) == pytest.approx(expected, rel=0.02, abs=0.002, nan_ok=True)
    assert type(theirs.policy().networks[0]) is arena.Network


def test_training_and_playing_on_the_cpu_import_no_torch():
    code = (
        "import sys, arena\n"
        "for name in ('deep_cfr', 'nfsp', 'mmd', 'ppo'):\n"
        "    learner = arena.load_trainer(name, 'kuhn_poker')\n"
        "    learner.advance(1)\n"
        "    arena.exploitability('kuhn_poker', learner.policy())\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_missing_device_is_a_clear_error():
    with pytest.raises(arena.ArenaError, match=r'no device "cuda:99".*--device cpu'):
        arena.train("nfsp", "kuhn_poker", device="cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("trainer", "game"), RUNS)
def test_a_gpu_resumes_exactly_and_its_checkpoint_goes_on_without_one(games, trainer, game):
    tree = games(game).tree()
    arena.train(trainer, games(game), iterations=2, out="run", device="cuda")
    resumed = arena.train(trainer, games(game), iterations=4, out="run", device="cuda", resume=True)
    whole = arena.train(trainer, games(game), iterations=4, device="cuda")
    np.testing.assert_array_equal(tree.strategy(resumed), tree.strategy(whole))
    further = arena.train(trainer, games(game), iterations=5, out="run", resume=True, device="cpu")
    assert not np.array_equal(tree.strategy(further), tree.strategy(whole))
