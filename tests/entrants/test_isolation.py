"""Entrants that fail or are slow, in real processes of their own."""

from pathlib import Path

import pandas as pd
import psutil
import pytest

import arena
from helpers import is_running, play_six, run_arena, wait_until, write, write_bot

ONCE = """
import ctypes, os, subprocess, sys, time
def first_time():
    return not os.path.exists("done") and not open("done", "w").close()
def leave_children():
    for own_session in (False, True):
        child = subprocess.Popen(["sleep", "600"], start_new_session=own_session)
        print(os.getpid(), child.pid, file=open("pids", "a"))
def hog():
    held = []
    while len(held) < 100:
        held.append(b"x" * 10_000_000)
    time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mischief", "status", "cause"),
    [
        ("1 / 0", "error", "ZeroDivisionError"),
        ("sys.exit(0)", "error", "SystemExit"),
        ("os._exit(3)", "crash", "exited with status 3"),
        ("ctypes.string_at(0)", "crash", "Segmentation fault"),
        ("[None for _ in iter(int, 1) if 0]", "timeout", "more than its 2 s"),
        ("hog()", "crash", "more than its 300 MB"),
    ],
)
def test_one_mishap_costs_one_game_and_leaves_no_process(mischief, status, cause):
    write_bot(Path("bot.py"), f"first_time() and (leave_children(), {mischief}); return 1", ONCE)
    results = play_six("bot.py", "random", move_time=2, memory=300, out="run")
    (fault,) = pd.read_csv("run/faults.csv").itertuples()
    assert (fault.agent, fault.status, cause in fault.cause) == ("bot", status, True)
    games = results.games()
    assert games[games.game_id == fault.game_id]["return"].tolist() == [-2, 2]
    assert games.game_id.nunique() == 12
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


@pytest.mark.parametrize("answer", ["99", "-1", "1.5", "None"])
def test_an_illegal_answer_forfeits(answer):
    write_bot(Path("bot.py"), f"return {answer}")
    faults = play_six("bot.py", "random", deals=1).faults()
    assert faults.cause.tolist() == [f"played {answer}; the legal actions were (0, 1)"] * 2


@pytest.mark.slow
def test_a_folder_with_every_kind_of_failed_start_still_gets_a_leaderboard():
    for name, code in {
        "syntax": "def (",
        "empty": "",
        "hangs": "import time; time.sleep(600)",
        "dies": "import os; os.abort()",
    }.items():
        write(Path("bots", f"{name}.py"), code)
    write_bot(
        Path("bots/raises.py"), "return 0\n    def __init__(self): raise OSError('no weights')"
    )
    write_bot(Path("bots/good.py"), "return shared_tools.BET", "import shared_tools")
    write(Path("bots/shared_tools.py"), "BET = 1")
    results = play_six("bots/", "random", startup_time=2, out="run")
    board = results.leaderboard().set_index("agent")
    assert set(board.index[:2]) == {"good", "random"}
    assert board.games[:2].tolist() == [12, 12]
    assert set(results.faults().status) == {"startup"}
    for label, cause in {
        "syntax": "SyntaxError",
        "empty": "defines no subclass",
        "hangs": "more than its 2 s to import",
        "dies": "Aborted",
        "raises": "no weights",
    }.items():
        assert board.disqualified[label]
        assert cause in board.note[label]
    pairs = results.head_to_head().set_index(["agent", "opponent"])
    assert pairs.loc["raises", "dies"][["wins", "draws", "losses"]].tolist() == [0, 0, 10]
    assert "SyntaxError" in Path("run/logs/syntax.log").read_text()


def test_timeouts_at_one_table_end_an_entrants_tournament():
    write_bot(Path("slow.py"), "time.sleep(600)", "import time")
    results = play_six("slow.py", "a=random", "b=random", "c=random", move_time=0.05, deals=200)
    board = results.leaderboard()
    assert (board.agent[3], board.faults[3], board.disqualified[3]) == ("slow", 10, True)
    assert board.games[:3].tolist() == [800] * 3


@pytest.mark.slow
def test_starting_slowly_is_no_loss_on_time():
    write_bot(Path("bot.py"), "time.sleep(0.01); return 1", "import time; time.sleep(3)")
    assert play_six("bot.py", "random", move_time=1).faults().empty


@pytest.mark.slow
def test_a_bot_that_warmed_up_torchs_threads_at_import_still_moves():
    warm = "import torch\ntorch.set_num_threads(2)\nbig = torch.ones(400, 400)\n(big @ big).exp()"
    bot = write_bot(Path("warm.py"), "return int((big @ big).exp().sum() < 0)", warm)
    results = arena.round_robin("kuhn_poker", [bot, "random"], deals=1, questions=0, workers=1)
    assert results.faults().empty


@pytest.mark.slow
def test_printing_and_reading_disturb_nothing():
    chatter = "print('x' * 5_000_000); os.write(1, b'y' * 5_000_000)"
    write_bot(Path("loud.py"), f"{chatter}; return len(sys.stdin.read())", "import os, sys")
    done = run_arena(
        "run",
        "--game",
        "kuhn_poker",
        "loud.py",
        "random",
        "--deals",
        2,
        "--questions",
        0,
        "--out",
        "run",
    )
    assert (done.returncode, len(done.stdout + done.stderr) < 1_000) == (0, True)
    assert pd.read_csv("run/faults.csv").empty
    assert 900_000 < Path("run/logs/loud.log").stat().st_size <= 1_000_000


def test_an_entrant_gets_a_clean_slate_once_its_package_is_there(monkeypatch):
    write_bot(Path("bots/needy.py"), "return 1", "import needed_package")
    write(Path("bots/damaged/checkpoint.json"), "{")
    assert play_six("bots", "random", out="run").leaderboard().disqualified.sum() == 2
    monkeypatch.syspath_prepend(write(Path("site/needed_package.py"), "").parent.resolve())
    board = play_six("bots", "random", out="run").leaderboard().set_index("agent")
    assert board.faults.to_dict() == {"needy": 0, "random": 0, "damaged": 20}


def test_a_slow_entrant_and_the_caller_get_all_their_cores_back():
    cores = psutil.Process().cpu_affinity()
    act = "time.sleep(0.2); print(cores(), file=open('cores', 'a')); return 1"
    write_bot(
        Path("bot.py"), act, "import psutil, time\ncores = lambda: psutil.Process().cpu_affinity()"
    )
    play_six("bot.py", "random", deals=1)
    assert Path("cores").read_text().splitlines() == [str(cores)] * 2
    assert psutil.Process().cpu_affinity() == cores
