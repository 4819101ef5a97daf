import subprocess
import sys
import tomllib

import pandas as pd
import pyspiel
import pytest

from helpers import ROOT, csv_bytes, run_arena, write

ROSHAMBO = ROOT / "examples" / "roshambo"


@pytest.mark.slow
def test_maskable_ppo_trains_and_gets_an_exact_figure():
    command = [sys.executable, ROOT / "examples" / "maskable_ppo.py", "2048"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (row,) = [line.split() for line in printed.splitlines() if " ppo " in line]
    assert 0 < float(row[3]) < 5
    assert row[4] == "exact"


@pytest.mark.slow
def test_roshambo_bots_play_as_published_and_repeat(tmp_path):
    info = tmp_path / "site" / "arena_roshambo-0.dist-info"
    write(info / "METADATA", "Name: arena-roshambo\nVersion: 0\n")
    write(info / "entry_points.txt", "[arena]\nroshambo = arena_roshambo\n")
    bots = [f"roshambo_{name}" for name in ("rockbot", "freqbot2", "randbot")]
    arguments = "run", "--game", "rock_paper_scissors(rounds=1000)", *bots, "--deals", 1
    for workers in (1, 2):
        options = "--workers", workers, "--out", workers
        done = run_arena(*arguments, *options, PYTHONPATH=f"{ROSHAMBO}:{info.parent}")
        assert done.returncode == 0, done.stderr
    assert csv_bytes("1") == csv_bytes("2")
    means = pd.read_csv("1/head_to_head.csv").set_index(["agent", "opponent"])["mean_return"]
    assert means["roshambo_freqbot2", "roshambo_rockbot"] >= 998
    assert abs(means["roshambo_freqbot2", "roshambo_randbot"]) < 100


def test_the_roshambo_tournament_has_every_bot():
    listed = tomllib.loads((ROSHAMBO / "tournament.toml").read_text())["agents"]
    assert sorted(listed) == sorted(f"roshambo_{name}" for name in pyspiel.roshambo_bot_names())
