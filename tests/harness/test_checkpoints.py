import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import arena

TRAINERS = ["cfr_plus", "dcfr", "mccfr", "rtcfr(iters_per_round=50, anneal_every=2)"]


def strategy(game, policy):
    return game.tree().strategy(policy)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_resuming_equals_an_unbroken_run(games, trainer):
    game = games("leduc_poker")
    arena.train(trainer, game, iterations=3, seed=4, out="run")
    arena.train(trainer, game, iterations=6, out="run", resume=True)
    unbroken = arena.train(trainer, game, iterations=6, seed=4)
    loaded = arena.load_agent("run", game)
    np.testing.assert_allclose(strategy(game, loaded), strategy(game, unbroken), rtol=0, atol=1e-15)
    metrics = pd.read_csv("run/metrics.csv")
    assert metrics.iteration.is_unique
    assert metrics.exploitability.iloc[-1] == pytest.approx(
        arena.exploitability(game, loaded).exploitability
    )
    assert len(list(Path("run").glob("*.safetensors"))) == 2


@pytest.mark.slow
def test_ctrl_c_saves():
    command = [sys.executable, "-m", "arena", "train", "mccfr", "--game", "kuhn_poker"]
    with subprocess.Popen(
        [*command, "--out", "run", "--minutes", "2"], stderr=subprocess.PIPE
    ) as process:
        assert b"Training" in process.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    done = json.loads(Path("run/checkpoint.json").read_text())["iterations"]
    game = arena.load_game("kuhn_poker")
    unbroken = arena.train("mccfr", game, iterations=done)
    np.testing.assert_allclose(
        strategy(game, arena.load_agent("run", game)), strategy(game, unbroken)
    )


@pytest.fixture
def saved():
    arena.train("dcfr", "kuhn_poker", iterations=2, out="run")
    return Path("run/checkpoint.json")


def test_another_game_is_refused_naming_both(saved):
    with pytest.raises(arena.ArenaError, match=r"kuhn_poker \(version 1\).*players=3"):
        arena.load_agent("run", "kuhn_poker(players=3)")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"game_version": 7}, r"version 7.*version 1"), ({"format": 2}, "Upgrade")],
)
def test_another_version_is_refused(saved, change, message):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(arena.ArenaError, match=message):
        arena.load_agent("run", "kuhn_poker")


def test_damage_is_noticed(saved):
    weights = Path("run/policy-2.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"?")
    with pytest.raises(arena.ArenaError, match="damaged"):
        arena.load_agent("run", "kuhn_poker")


def test_a_checkpoint_is_never_overwritten_or_continued_differently(saved):
    with pytest.raises(arena.ArenaError, match="--resume"):
        arena.train("dcfr", "kuhn_poker", out="run")
    with pytest.raises(arena.ArenaError, match=r"alpha = 1\.5"):
        arena.train("dcfr(alpha=1)", "kuhn_poker", out="run", resume=True)


def test_a_tournament_trains_each_trainer_once(caplog):
    caplog.set_level("INFO", "arena")
    for _ in range(2):
        arena.round_robin("kuhn_poker", ["random", "dcfr(iterations=3)"], deals=1, out="run")
    assert caplog.text.count("Training dcfr") == 1


def test_a_folder_with_a_trainers_name_is_not_silently_taken_for_the_trainer(caplog):
    arena.train("cfr_plus", "kuhn_poker", iterations=1, out="cfr_plus")
    for folder in (Path("cfr_plus"), "./cfr_plus"):  # after one iteration, it plays uniformly
        assert arena.exploitability("kuhn_poker", folder).nash_conv == pytest.approx(11 / 12)
    assert arena.exploitability("kuhn_poker", "cfr_plus").nash_conv < 0.01
    assert "write ./cfr_plus" in caplog.text
