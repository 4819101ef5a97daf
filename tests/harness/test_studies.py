import math
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from scipy import stats

import arena
from arena.stats.over_seeds import critical_difference, mean_ranks
from arena.studies.plots import on_common_places
from arena.studies.run import read_plan
from helpers import (
    ROOT,
    UNIFORM_TRAINER,
    is_running,
    run_arena,
    start_arena,
    wait_until,
    write,
)

FILE = """
games = ["kuhn_poker", "kuhn_poker(players=3)"]
trainers = ["mccfr", "<i>&_=mine.py"]
seeds = 2
steps = 2e3
"""
SAME_FILES = ("summary.csv", "summary.tex", "cross_play.csv", "ranking.csv", "steps.pdf")
NOISY = UNIFORM_TRAINER.replace("np.zeros(", "np.random.random(")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write(folder / "study.toml", FILE)
    write(folder / "mine.py", NOISY)
    done = run_arena("study", "study.toml", "--out", "out", "--workers", 1, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def copied(finished):
    shutil.copytree(finished, ".", dirs_exist_ok=True)


def stamps():
    return {path: path.stat().st_mtime_ns for path in Path("out/runs").rglob("checkpoint.json")}


@pytest.mark.slow
def test_a_summary_is_students_interval_over_runs_that_train_gives_too(finished):
    policies = [arena.train("mccfr", "kuhn_poker", seed=seed, steps=2_000) for seed in (0, 1)]
    figures = [arena.exploitability("kuhn_poker", each).exploitability for each in policies]
    summary, curves = (pd.read_csv(finished / "out" / f"{k}.csv") for k in ("summary", "curves"))
    row, (low, high) = summary.iloc[0], stats.ttest_1samp(figures, 0).confidence_interval()
    assert (row["game"], row["trainer"], row["seeds"]) == ("kuhn_poker", "mccfr", 2)
    assert row["exploitability"] == pytest.approx(np.mean(figures))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((max(low, 0), high))
    assert summary["measure"].tolist() == ["exploitability"] * 2 + ["nash_conv"] * 2
    last = curves.groupby(["game", "trainer", "seed"], sort=False).last()
    assert last["exploitability"][:2].tolist() == pytest.approx(figures)
    assert (last["steps"] >= 2_000).all()

    seatings = ([each, "random"][::order] for each in policies for order in (1, -1))
    returns = [arena.expected_returns("kuhn_poker", s)[s[0] == "random"] for s in seatings]
    pairs = pd.read_csv(finished / "out/cross_play.csv").set_index(["game", "trainer", "opponent"])
    assert pairs["mean_return"]["kuhn_poker", "mccfr", "random"] == pytest.approx(np.mean(returns))


@pytest.mark.slow
def test_labels_stay_text(finished):
    assert "<i>" not in (finished / "out/report.html").read_text()
    assert r"\textless{}i\textgreater{}\&\_" in (finished / "out/summary.tex").read_text()


def same_as(finished, out):
    for name in SAME_FILES:
        assert (out / name).read_bytes() == (finished / "out" / name).read_bytes(), name
    ours, theirs = (
        pd.read_csv(k / "curves.csv").drop(columns="seconds") for k in (out, finished / "out")
    )
    pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.slow
def test_two_workers_give_the_same_files(finished):
    arena.study(finished / "study.toml", out="out", workers=2)
    same_as(finished, Path("out"))


@pytest.mark.slow
def test_dask_gives_the_same_files(finished):
    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        arena.study(finished / "study.toml", out="out", scheduler=cluster.scheduler_address)
    same_as(finished, Path("out"))


@pytest.mark.slow
def test_only_what_is_missing_or_changed_is_trained(copied, finished):
    before = stamps()
    arena.study(["kuhn_poker"], ["mccfr"], seeds=3, steps=2_000, out="out")
    assert len(stamps()) == 9
    assert stamps().items() > before.items()

    write(Path("mine.py"), UNIFORM_TRAINER)
    study = arena.study("study.toml", seeds=1, out="out")
    assert len(stamps().items() - before.items()) == 1 + 2
    assert study.summary()["exploitability"][1] == pytest.approx(11 / 24)

    write(Path("mine.py"), NOISY)
    arena.study("study.toml", out="out")
    assert stamps().items() > before.items()
    same_as(finished, Path("out"))


@pytest.mark.slow
@pytest.mark.parametrize("steps", [500, 5_000])
def test_another_budget_gives_that_budgets_figure(copied, steps):
    study = arena.study(["kuhn_poker"], ["mccfr"], seeds=1, steps=steps, out="out")
    expected = arena.exploitability("kuhn_poker", arena.train("mccfr", "kuhn_poker", steps=steps))
    assert study.summary()["exploitability"][0] == pytest.approx(expected.exploitability)


@pytest.mark.slow
def test_a_run_that_crashes_is_reported_and_the_rest_go_on():
    write(Path("mine.py"), UNIFORM_TRAINER)
    study = arena.study(
        "kuhn_poker", "mine.py", grid={"mine": {"crash_on": [1]}}, seeds=3, steps=50
    )
    (failure,), (row,) = (k.to_dict("records") for k in (study.failures(), study.summary()))
    assert (failure["trainer"], failure["seed"]) == ("mine(crash_on=1)", 1)
    assert "signal 6" in failure["cause"]
    assert (row["seeds"], row["failed"], row["note"]) == (2, 1, "every seed gave the same policy")
    assert "2 of 3 seeds" in study._repr_html_()


@pytest.mark.slow
def test_a_notebooks_class_is_sent_to_the_workers_and_known_again():
    cell = NOISY + "\n    def advance(self, count):\n        super().advance(count)\n"
    cell += "        return {'exploitability': 0.0, 'steps': -1, 'pid': os.getpid()}\n"

    def run(text):
        exec(text, namespace := {"__name__": "__main__"})
        return arena.study(["kuhn_poker"], [namespace["Mine"]], seeds=2, steps=30, out="out")

    curves, before = run(cell).curves(), stamps()
    assert curves["exploitability"].min() > 0.1  # not the figure that it reports itself
    assert curves["exploitability"].nunique() == 2
    assert curves["steps"].max() == 30
    assert os.getpid() not in pd.read_csv(next(iter(before)).with_name("metrics.csv"))["pid"].values
    run(cell + "# a comment\n")
    assert stamps() == before
    assert run(cell.replace("(10)", "(15)")).curves()["iteration"].max() == 2


@pytest.mark.slow
def test_without_exact_figures_methods_are_ranked_by_cross_play():
    trainers = {"barely": "ppo(iterations=1, learning_rate=1e-9, episodes=1)"}
    trainers["trained"] = "ppo(iterations=10, episodes=200)"
    study = arena.study(["kuhn_poker(max_tree_nodes=1)"], trainers, seeds=2, deals=500)
    summary = study.summary().set_index("trainer")
    assert summary["exploitability"].isna().all()
    assert set(summary["measure"]) == {"cross_play_return"}
    # The best response to uniform play gains 11/24 in an average seat.
    assert summary["baseline_return"]["trained"] == pytest.approx(11 / 24, abs=0.15)
    best = summary["cross_play_return"].idxmax()
    assert study.ranking()["trainer"][0] == best
    assert study.plots()["steps"].axes[0].get_ylabel() == "return against random"


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_study_ends_its_runs_and_carries_on(how, tmp_path_factory, monkeypatch):
    # A file that the trainer names or has beside it is its data, whose change trains it again.
    flags = tmp_path_factory.mktemp("flags")
    monkeypatch.setenv("HOLD", str(hold := flags / "hold"))
    monkeypatch.setenv("HELD", str(held := flags / "held"))
    waits = "        while os.path.exists(os.getenv('HOLD')) and self.seed and self.iterations:\n"
    waits += "            open(os.getenv('HELD'), 'w').close()\n            arena.count_steps(0)\n"
    write(
        Path("mine.py"),
        UNIFORM_TRAINER.replace(
            "        arena.count_steps(10)\n", waits + "        arena.count_steps(10)\n"
        ),
    )
    write(Path("s.toml"), 'games = ["kuhn_poker"]\ntrainers = ["mine.py"]\nseeds = 2\nsteps = 50')
    write(hold, "")
    with start_arena("study", "s.toml", "--out", "out", "--workers", "1") as process:
        wait_until(held.exists)
        children, before = psutil.Process(process.pid).children(), stamps()
        process.send_signal(how)
        if how == signal.SIGINT:
            wait_until(lambda: "Saving the runs" in str(process.stderr.readline()))
            process.send_signal(how)
        process.wait(30)
    wait_until(lambda: not any(is_running(child.pid) for child in children))
    hold.unlink()
    assert arena.study("s.toml", out="out").summary()["seeds"][0] == 2
    assert len(before) == 1
    assert stamps().items() > before.items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("seed = 3", 'Did you mean "seeds"'),
        ("seeds = 0", "from 1 to 10,000"),
        ("seeds = 9000", "18,000 runs"),
        ("seeds = [1, 1]", "listed twice"),
        ("steps = -5", "steps = -5"),
        ("steps = 1e9\nevaluate_every = 1", "2,000 evaluations"),
        ("format = 2", "Upgrade"),
        ('games = ["kuhn_pokr"]', 'Did you mean "kuhn_poker"'),
        ('games = ["kuhn_poker", "Kuhn_Poker()"]', "are both"),
        ('games = ["kuhn_poker", "lost_cities"]', "dcfr on lost_cities"),
        ('trainers = ["dcfr", "DCFR"]', "two methods"),
        ('trainers = ["dcfr(seed=1)"]', "sets a seed"),
        ('trainers = ["missing.py"]', "no file"),
        ("trainers = []", "trainers"),
        ("[grid.dcfer]\nalpha = [1]", 'Did you mean "dcfr"'),
        ("[grid.dcfr]\nalfa = [1]", 'Did you mean "alpha"'),
        ('[grid.dcfr]\nalpha = [1, "x"]', "alpha = 'x'"),
        ("[grid.dcfr]\nalpha = []", "no values"),
        (f"[grid.dcfr]\nalpha = {[*range(99)]}\nbeta = {[*range(99)]}", "9,802 methods"),
    ],
)
def test_a_mistake_is_refused_before_any_training(line, cause):
    usual = ['games = ["kuhn_poker"]', 'trainers = ["dcfr", "mccfr"]']
    write(Path("s.toml"), "\n".join([*(k for k in usual if k[:5] != line[:5]), line]))
    with pytest.raises(arena.ArenaError, match=f"s.toml.*{cause}"):
        arena.study("s.toml", out="out")
    assert not Path("out").exists()


def test_the_ranking_is_demsars():
    """His example has four methods on 14 data sets, with a critical difference of 1.25."""
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    losses = pd.DataFrame({"one": [0.1, 0.1, 0.3], "two": [math.nan, 5, 4]})
    assert mean_ranks(losses).tolist() == [(1.5 + 3) / 2, (1.5 + 2) / 2, (3 + 1) / 2]


def test_a_band_covers_only_the_places_that_every_seed_has():
    rows = pd.DataFrame({"seed": [0, 0, 1, 1], "x": [1, 100, 10, 1e3], "y": [1, 0.01, 0.2, 0.002]})
    places, values = on_common_places(rows, "x", "y", is_logarithmic=True)
    assert places[[0, -1]] == pytest.approx([10, 100])
    assert values == pytest.approx(np.array([1 / places, 2 / places]))


def test_the_ready_studies_are_valid():
    plans = [read_plan(path, {}) for path in ROOT.glob("tournaments/studies/*.toml")]
    assert 2 * 3 * 3 in [len(plan.runs) for plan in plans]


@pytest.mark.slow
def test_a_trainers_version_is_what_it_reads_and_not_what_it_writes(caplog):
    caplog.set_level("INFO", "arena")
    notes = "print(1, file=open('notes.txt', 'a')); open('notes.txt').read()"
    step = f"{notes}; arena.count_steps(int(open('FAR/5'.lower()).read()))"
    write(Path("code/mine.py"), UNIFORM_TRAINER.replace("arena.count_steps(10)", step))
    found = []
    for steps in "334":
        write(Path("far/5"), steps)
        study = arena.study("kuhn_poker", "code/mine.py", seeds=1, iterations=1, deals=0, out="out")
        found.append(study.summary().steps[0])
    assert (found, caplog.text.count("already trained")) == ([3, 3, 4], 1)


@pytest.mark.slow
def test_a_study_stops_if_its_trainer_is_edited():
    edit = "import subprocess; subprocess.run('echo >> mine.py', shell=True)"
    write(Path("mine.py"), UNIFORM_TRAINER.replace("arena.count_steps(10)", edit))
    with pytest.raises(arena.ArenaError, match=r"mine\.py changed during the study"):
        arena.study("kuhn_poker", "mine.py", seeds=2, iterations=1, deals=0)
