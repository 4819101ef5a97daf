"""What each release wrote is kept in `stored/`, and must open in every later one.

The expected figures are those that the release itself gave. Never write these folders again.
"""

import hashlib
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import arena
from helpers import ROOT, run_arena

STORED = ROOT / "tests" / "stored"


def copies_of(pattern):
    paths = sorted(STORED.glob(pattern))
    large = {path: [pytest.mark.slow] * ("permutations" in path.name) for path in paths}
    params = [pytest.param(path, marks=marks) for path, marks in large.items()]

    @pytest.fixture(params=params, ids=lambda path: str(path.relative_to(STORED)))
    def copy(request):
        return Path(shutil.copytree(request.param, request.param.name))

    return copy


league, checkpoint = copies_of("*/league"), copies_of("*/checkpoints/*")
ladder, study = copies_of("0.2/ladder"), copies_of("*/study")
run, study_folder = copies_of("*/runs/*"), copies_of("*/study/folder")


def assert_as_stored(found, path):
    stored = pd.read_csv(path)
    found = found[stored.columns]
    assert len(found) == len(stored) > 0
    for name, column in stored.items():
        if column.dtype.kind == "f":
            assert found[name].astype(float).tolist() == pytest.approx(
                column.tolist(), abs=1e-3 if "elo" in name else 1e-7, nan_ok=True
            ), name
        else:
            assert [k for k in found[name].dropna() if k != ""] == column.dropna().tolist(), name


def test_a_store_gives_the_tables_that_it_gave(league):
    results = arena.load_results(league / "run")
    for name in ("leaderboard", "head_to_head", "faults", "games"):
        assert_as_stored(getattr(results, name)(), league / "run" / f"{name}.csv")


@pytest.mark.slow
def test_a_store_can_be_reported_and_replayed(league):
    assert run_arena("report", league / "run").returncode == 0
    assert "caller" in (league / "run" / "report.html").read_text(encoding="utf-8")
    shown = run_arena("replay", league / "run", "--agent", "careless")
    assert shown.stdout == (league / "replay.txt").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_tournament_file_gives_the_games_that_it_gave(league):
    assert run_arena("run", league / "league.toml", "--workers", 1, "--out", "new").returncode == 0
    assert_as_stored(arena.load_results("new").games(), league / "run" / "games.csv")


def stored_games(folder):
    with closing(sqlite3.connect(folder / "results.sqlite")) as db:
        return set(db.execute("SELECT table_id, block, returns, lengths, moves FROM blocks"))


@pytest.mark.slow
def test_a_stored_run_goes_on_and_keeps_its_old_games(league, request):
    """Up to 0.2, Python entrants were seeded by other rules, so they play once more."""
    options = "--deals", 130, "--workers", 1, "--out", league / "run"
    before = stored_games(league / "run")
    first, second = (run_arena("run", league / "league.toml", *options) for _ in range(2))
    assert first.returncode == 0
    if request.node.callspec.id.startswith(("0.1/", "0.2/")):
        assert "Changed since the last run" in first.stderr
    else:
        before = {row for row in before if row[1] == 0}  # its last block is made longer
    assert ("Changed" in second.stderr, "games are already in" in second.stderr) == (False, True)
    assert before < stored_games(league / "run")
    pairs = arena.load_results(league / "run").head_to_head().set_index(["agent", "opponent"])
    assert pairs.loc[("caller", "careless"), "games"] == 260


def test_every_kind_of_run_gives_the_tables_that_it_gave(run):
    results, paths = arena.load_results(run / "run"), list(run.glob("run/*.csv"))
    assert paths
    for path in paths:
        if path.stem == "faults":
            assert results.faults().empty
        else:
            assert_as_stored(getattr(results, path.stem)(), path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/runs/*/replay.txt")), ids=lambda p: p.parent.name
)
def test_every_kind_of_game_replays_as_it_did(path):
    folder = Path(shutil.copytree(path.parent, "copy"))
    named = ["--game", "pettingzoo:env.py:Higher"] * (folder / "env.py").exists()
    shown = run_arena("replay", "run", 0, *named, cwd=folder)
    assert shown.stdout == path.read_text(encoding="utf-8"), shown.stderr


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.glob("*/runs/program")))
def test_a_program_plays_the_games_that_it_played(path):
    folder = Path(shutil.copytree(path, "copy"))
    assert run_arena("run", folder / "run.toml", "--workers", 1, "--out", "new").returncode == 0
    assert_as_stored(arena.load_results("new").games(), folder / "run" / "games.csv")


def test_a_ladder_gives_the_facts_that_it_gave(ladder):
    """The figures of 0.2's model were wrong, and are worked out afresh."""
    results = arena.load_results(ladder / "run")
    for name in ("faults", "games"):
        assert_as_stored(getattr(results, name)(), ladder / "run" / f"{name}.csv")
    facts = ["games", "raw_mean_return", "fault_free_mean_return"]
    for name, keys, more in (
        ("leaderboard", ["agent"], ["faults", "nash_conv"]),
        ("head_to_head", ["agent", "opponent"], ["wins", "draws", "losses"]),
    ):
        stored = pd.read_csv(ladder / "run" / f"{name}.csv").sort_values(keys)
        stored[keys + facts + more].to_csv("facts.csv", index=False)
        assert_as_stored(getattr(results, name)().sort_values(keys), "facts.csv")
    assert all("opponents that 0.2 chose" in note for note in results.leaderboard().note)


@pytest.mark.slow
def test_a_stored_ladder_goes_on(ladder):
    options = "--games", 300, "--workers", 1, "--out", ladder / "run"
    before = stored_games(ladder / "run")
    done = run_arena("run", ladder / "ladder.toml", *options)
    assert (done.returncode, before < stored_games(ladder / "run")) == (0, True)
    games = arena.load_results(ladder / "run").games()["game_id"].nunique()
    assert 300 - 32 < games <= 300  # in whole tables, which have 16 deals by then


@pytest.mark.slow
def test_a_study_file_gives_the_figures_that_it_gave(study):
    found = arena.study(study / "study.toml", out="new")
    assert_as_stored(found.summary(), study / "summary.csv")
    assert_as_stored(found.cross_play(), study / "cross_play.csv")


@pytest.mark.slow
def test_a_study_goes_on_in_its_folder_and_loses_no_run(study_folder, request):
    def policies():
        return sorted(path.read_bytes() for path in study_folder.rglob("policy-*.safetensors"))

    source, before = request.node.callspec.params["study_folder"].parent, policies()
    found = arena.study(source / "study.toml", out=study_folder, workers=1)
    assert_as_stored(found.summary(), source / "summary.csv")
    assert before
    assert not Counter(before) - Counter(policies())


def manifest_of(checkpoint):
    return json.loads((checkpoint / "checkpoint.json").read_text())


def test_a_checkpoint_plays_as_it_did(checkpoint, games):
    game = games(manifest_of(checkpoint)["game"])
    found = arena.exploitability(game, checkpoint)
    logged = pd.read_csv(checkpoint / "metrics.csv").iloc[-1]
    assert found.nash_conv == pytest.approx(logged["nash_conv"], abs=1e-5)


def test_a_checkpoint_trains_on(checkpoint, games):
    saved = manifest_of(checkpoint)
    more = saved["iterations"] + 1
    arena.train(
        saved["trainer"], games(saved["game"]), out=checkpoint, resume=True, iterations=more
    )
    after = manifest_of(checkpoint)
    assert (after["iterations"], saved["config"].items() <= after["config"].items()) == (more, True)


@pytest.mark.parametrize("part", ["policy", "state"])
def test_tensors_of_another_shape_are_refused_even_under_the_right_hash(checkpoint, part, games):
    saved = manifest_of(checkpoint)
    path, game = checkpoint / saved[part]["file"], games(saved["game"])
    tensors = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file({k: np.append(v, v) for k, v in tensors.items()}, path)
    saved[part]["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    (checkpoint / "checkpoint.json").write_text(json.dumps(saved))
    uses = {
        "policy": lambda: arena.load_agent(checkpoint, game),
        "state": lambda: arena.train(saved["trainer"], game, out=checkpoint, resume=True),
    }
    with pytest.raises(arena.ArenaError, match=r"damaged|do not fit"):
        uses[part]()


NEWER = "has format 2, and this agent-arena reads up to 1. Upgrade"


def test_a_newer_store_is_refused(league):
    with closing(sqlite3.connect(league / "run" / "results.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(arena.ArenaError, match="has format 3, and this agent-arena reads up to 2"):
        arena.load_results(league / "run")


def test_a_newer_checkpoint_is_refused():
    Path("later").mkdir()
    Path("later/checkpoint.json").write_text('{"format": 2, "unheard_of": 1}')
    with pytest.raises(arena.ArenaError, match=NEWER):
        arena.load_agent("later", "kuhn_poker")


def test_a_newer_tournament_file_is_refused_for_its_format_and_not_for_its_keys():
    Path("later.toml").write_text("unheard_of = 1\nformat = 2")
    done = run_arena("run", "later.toml")
    assert (done.returncode, NEWER in done.stderr) == (2, True)
