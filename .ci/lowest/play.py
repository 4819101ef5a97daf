"""Run tournaments that between them call every dependency and every extra."""

import subprocess
import sys
from pathlib import Path

from distributed import LocalCluster

BOT = Path(__file__).parents[2] / "examples/bully/arena_bully.py"


def arena(*arguments: object) -> str:
    command = [Path(sys.executable).with_name("arena"), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def play(game: str, *arguments: object, out: str) -> str:
    shown = arena("run", "--game", game, BOT, "random", *arguments, "--deals", 20, "--out", out)
    print(shown)
    faults = Path(out, "faults.csv").read_text()
    assert len(faults.splitlines()) == 1, faults
    return shown


arena("--help")
arena("train", "deep_cfr", "--game", "leduc_poker", "--iterations", 1, "--out", "network")
shown = play("leduc_poker", "cfr_plus", "network", "--workers", 2, out="leduc")
assert "2.3736" in shown  # the exploitability of uniform play, by OpenSpiel
arena("report", "leduc", "--games")
arena("replay", "leduc")
play("pettingzoo:classic/tictactoe", "--workers", 1, out="pettingzoo")
with LocalCluster(
    n_workers=1,
    threads_per_worker=1,
    processes=False,
    protocol="tcp",
    host="127.0.0.1",
    dashboard_address=None,
    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
) as cluster:
    play("openspiel:kuhn_poker", "--scheduler", cluster.scheduler_address, out="openspiel")
