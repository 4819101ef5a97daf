import time
from pathlib import Path

import pandas as pd
import pytest

import arena
from helpers import play, write_bot, write_program

GAME = "rock_paper_scissors(rounds=3)"


@pytest.mark.parametrize("clock", ["", "0+1", "1+", "-1", "1:30", "1+2+3", "1e9", "9" * 200, True])
def test_a_clock_that_cannot_be_read(clock):
    with pytest.raises(arena.ArenaError, match=r"10\+0.1"):
        play(GAME, ["random", "b=random"], clock=clock)


def times_told(kind, **options):
    if kind == "program":
        act = "print(m['time_left'], file=sys.stderr); time.sleep(0.1); play(0)"
        spec = write_program(Path("bot"), act)
    else:
        act = "print(obs.time_left); time.sleep(0.1); return 0"
        spec = write_bot(Path("bot.py"), act, "import time")
    play(GAME, {"a": spec, "b": "random"}, deals=1, out="run", **options)
    return [float(line) for line in Path("run/logs/a.log").read_text().split()]


@pytest.mark.parametrize("kind", ["program", "file"])
def test_the_time_left_falls_by_what_was_used_and_gains_the_increment(kind):
    told = times_told(kind, clock="100+20")
    assert told[0] == told[3] == 100
    assert 110 < told[1] <= 119.9
    assert told[1] + 10 < told[2] <= told[1] + 19.9


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["program", "file"])
@pytest.mark.parametrize(
    ("options", "expected"), [({}, 10), ({"move_time": 7}, 7), ({"move_time": 7, "clock": 100}, 7)]
)
def test_a_move_time_is_the_most_that_is_left(kind, options, expected):
    assert times_told(kind, **options) == [expected] * 6


class Slow(arena.Agent):
    def act(self, obs):
        time.sleep(0.15)
        return 0


class SlowPolicy(arena.Policy):
    def probabilities(self, batch):
        time.sleep(0.15)
        return batch.legal / 3


@pytest.mark.slow
def test_moves_that_add_up_to_too_much_lose_on_time():
    write_bot(Path("bot.py"), "time.sleep(0.15); return 0", "import time")
    write_program(Path("program"), "time.sleep(0.15); play(0)")
    for slow in ("bot.py", "program", Slow, SlowPolicy):
        results = play(
            "rock_paper_scissors(rounds=40)", {"a": slow, "b": "random"}, deals=1, clock=0.4
        )
        assert results.faults()["status"].tolist() == ["timeout"] * 2


def test_in_process_nobody_loses_on_time():
    assert play(GAME, [Slow, "random"], deals=1, clock=0.2, in_process=True).faults().empty


COUNTER = """
import mmap, os, threading, time
ticks = mmap.mmap(-1, 8)
def count():
    while True:
        time.sleep(0.001)
        ticks[:] = (int.from_bytes(ticks[:]) + 1).to_bytes(8)
def since_last(seen=[None]):
    before, seen[0] = seen[0], int.from_bytes(ticks[:])
    return 0 if before is None else seen[0] - before
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    ["threading.Thread(target=count, daemon=True).start()", "os.fork() or (os.setsid(), count())"],
)
@pytest.mark.parametrize("clock", [None, 100])
def test_nobody_computes_on_the_opponents_time(start, clock):
    write_bot(Path("bot.py"), "print(since_last()); return 0", COUNTER + start)
    play(
        "rock_paper_scissors(rounds=6)", {"a": "bot.py", "b": Slow}, deals=1, clock=clock, out="run"
    )
    ticks = sorted(map(int, Path("run/logs/a.log").read_text().split()))
    assert (ticks[len(ticks) // 2] > 20) == (clock is None)


def test_a_python_entrants_children_count_towards_its_memory():
    hog = """
    import os, time
    def start():
        for _ in range(3):
            if not os.fork():
                held = b"x" * 120_000_000
                time.sleep(100)
        time.sleep(20)
    """
    write_bot(Path("bot.py"), "start()", hog)
    faults = play("kuhn_poker", ["bot.py", "random"], deals=1, memory=300, move_time=30).faults()
    assert faults["cause"].tolist() == ["used more than its 300 MB of memory"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.02, 1])
def test_only_the_forfeits_on_time_are_played_again(share):
    """Having them all time out disqualifies it, and cuts the table short."""
    busy = f"""
    import os, time
    def move(agent, obs):
        draw = agent.rng.random()
        if draw < {share} and os.path.isdir("busy"):
            time.sleep(100)
        print("move")
        return int(draw > 0.5)
    """
    write_bot(Path("bot.py"), "return move(self, obs)", busy)
    agents, options = {"a": "bot.py", "b": "random"}, {"deals": 120, "move_time": 0.3}
    clean = play("matching_pennies", agents, **options)
    Path("busy").mkdir()
    late = len(play("matching_pennies", agents, out="run", **options).faults())
    assert late
    Path("busy").rmdir()
    assert len(play("matching_pennies", agents, out="run", **options).faults()) == late
    Path("run/logs/a.log").unlink()
    again = play("matching_pennies", agents, out="run", replay_timeouts=True, **options)
    pd.testing.assert_frame_equal(again.games(), clean.games())
    pd.testing.assert_frame_equal(again.leaderboard(), clean.leaderboard())
    assert Path("run/logs/a.log").read_text().count("move") == (late if share < 1 else 240)
