"""What the machine did is nobody's forfeit, and no entrant gains time by it."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest

import arena
from arena.hosting.processes.stopwatch import Stopwatch
from helpers import play, start_arena, wait_until, write_bot, write_program


@pytest.mark.parametrize(
    ("steps", "charged"),
    [
        ([(0.05, 0)] * 10, 0.5),  # sleeping costs time
        ([(0.05, 0.05), (60, 0), (0.05, 0.05)], 0.1),  # everything stood still
        ([(0.05, 0.05), (60, 0.4)], 0.45),  # the child finished its move meanwhile
        ([(60, 60)], 60),  # it computed throughout
        ([(1, 0.9)] * 5, 4.5),
    ],
)
def test_a_stall_costs_only_the_time_spent_computing(steps, charged):
    """Each step is the time between two looks, and how much of it the child computed for."""
    now = used = 0
    watch = Stopwatch(lambda: {1: used, 2: used / 2}, dict, lambda: now)
    now = used = 100  # earlier moves
    watch.start()
    for seconds, computing in steps:
        now, used = now + seconds, used + computing
        found = watch.read()
    assert found == pytest.approx(charged)


@pytest.mark.parametrize(
    ("threads", "charged"),
    [
        ([(0.25, 0.75)], 0.25),  # three other programs share its core
        ([(0, 0)], 1),  # it sleeps
        ([(0.25, 0.75)] * 4, 1),  # its own threads share the core
        ([(0.125, 0.875)] * 2, 0.25),
        ([(0, 0), (0, 1)], 0.1),  # a thread that never runs does not stop the clock
    ],
)
def test_waiting_for_a_core_that_other_programs_hold_is_not_charged(threads, charged):
    """For one second, each thread runs and waits for these shares of the time."""
    now = 0

    def scheduled():
        return {k: (ran * now, waited * now) for k, (ran, waited) in enumerate(threads)}

    watch = Stopwatch(dict, scheduled, lambda: now)
    now = 100  # earlier moves
    watch.start()
    for _ in range(16):
        now += 1 / 16
        found = watch.read()
    assert found == pytest.approx(charged)


FIRST_MOVE = """
import os, time
def think(computes):
    if os.path.isdir("{0}/waiting"):
        os.rmdir("{0}/waiting")
        while not os.path.isdir("{0}/suspended"):
            time.sleep(0.01)
        end = time.process_time() + computes
        while time.process_time() < end:
            pass
        os.mkdir("{0}/thought")
"""


def suspended_in_mid_move(kind, options, *, everything=False, computes=0):
    """The statuses of the faults of a run whose moves may take 2 s, and that stops for longer."""
    think = FIRST_MOVE.format(Path.cwd())
    if kind == "program":
        spec = write_program(Path("bot"), f"think({computes}); play(0)", think)
    else:
        spec = write_bot(Path("bot/bot.py"), f"think({computes}); return 0", think)
    Path("waiting").mkdir()
    words = "--game", "kuhn_poker", spec, "random", "--deals", 2, "--questions", 0, "--out", "run"
    with start_arena("run", *words, *options.split()) as run:
        wait_until(lambda: not Path("waiting").exists())
        others = psutil.Process(run.pid).children(recursive=True) if everything else []
        pids = [run.pid, *(each.pid for each in others)]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        try:
            Path("suspended").mkdir()
            time.sleep(2.5)
            wait_until(lambda: everything or Path("thought").exists())
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)
        assert run.wait() == 0
    return arena.load_results("run").faults().status.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "everything"),
    [
        ("file", "--workers 1 --clock 2+0", False),
        ("program", "--workers 1 --move-time 2", True),
        ("file", "--workers 2 --move-time 2", True),
        ("program", "--workers 2 --clock 2+0", True),
    ],
)
def test_a_suspended_run_is_nobodys_forfeit(kind, options, everything):
    assert suspended_in_mid_move(kind, options, everything=everything) == []


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "limit"), [("file", "--move-time 2"), ("program", "--clock 2+0")])
def test_computing_while_the_run_is_suspended_still_costs_time(kind, limit):
    assert suspended_in_mid_move(kind, f"--workers 1 {limit}", computes=2.5) == ["timeout"]


def hangs_at(kind, starts):
    """An entrant that hangs at the starts with these numbers. It counts them in `starts/`."""
    Path("starts").mkdir()
    start = f"""
    import os, time
    def start(number=0):
        while os.path.isdir(name := "{Path.cwd()}/starts/%d" % number):
            number += 1
        os.mkdir(name)
        time.sleep(600 * (number in {starts}))
    """
    if kind == "program":
        return write_program(Path("bot"), "play(0)", start + "start()")
    if kind == "import":
        return write_bot(Path("bot/bot.py"), "return 0", start + "start()")
    return write_bot(Path("bot/bot.py"), "return 0\n    def setup(self, game): start()", start)


def faults_of(spec, **options):
    return play("kuhn_poker", {"a": spec, "b": "random"}, startup_time=2, **options).faults()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "start"), [("program", 2), ("setup", 2), ("import", 0)])
def test_a_start_that_is_slow_once_is_tried_again(kind, start):
    assert faults_of(hangs_at(kind, [start])).empty
    assert Path("starts", str(start + 1)).exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["program", "setup", "import"])
def test_one_that_always_hangs_is_started_only_twice(kind):
    assert set(faults_of(hangs_at(kind, range(99)), deals=300).status) == {"startup"}
    assert len(list(Path("starts").iterdir())) == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["program", "setup"])
def test_starts_that_ran_out_of_time_can_be_played_again(kind):
    spec, options = hangs_at(kind, [2, 3]), {"deals": 20, "out": "run"}
    assert faults_of(spec, **options).status.tolist() == ["startup"] * 10
    assert len(faults_of(spec, **options)) == 10
    assert faults_of(spec, replay_timeouts=True, **options).empty
    assert arena.load_results("run").games().game_id.nunique() == 40
