import pytest

import arena
from helpers import csv_bytes, play, write, write_bot, write_program

COUNTING = """
    import os, time, arena
    class Bot(arena.Agent):
        independent_games = True
        def act(self, obs):
            with open("{log}", "a") as log: log.write("+")
            time.sleep(0.05)
            with open("{log}", "a") as log: log.write("-")
            return int(self.rng.integers(2))
"""


@pytest.mark.slow
def test_agents_with_memory_faults_and_programs_play_the_same_games(tmp_path):
    bots, remembering = (
        tmp_path / "bots",
        "self.n = getattr(self, 'n', 0) + 1; return self.n % 3 % 2",
    )
    write_bot(bots / "memory.py", remembering)
    write_bot(bots / "dice.py", "return random.randrange(2)", "import random")
    write_bot(
        bots / "crash.py", "return os._exit(3) if self.rng.random() < 0.02 else 1", "import os"
    )
    write_bot(
        bots / "bad.py",
        "return 7 if self.rng.random() < 0.3 else 0",
        "arena.Agent.independent_games = True",
    )
    write_program(
        bots / "outside",
        "play(len(m['key']) % 2)",
        greeting='{"ready": true, "independent_games": true}',
    )
    one, many = (
        play(
            "kuhn_poker",
            [bots, "random", "ismcts(simulations=5)"],
            deals=110,
            concurrency=k,
            out=f"run{k}",
        )
        for k in (1, 6)
    )
    assert set(one.faults().status) == {"crash", "illegal"}
    assert many.games().equals(one.games())
    assert csv_bytes("run6") == csv_bytes("run1")


def test_independent_games_wait_at_once_up_to_the_limit(tmp_path):
    bot = write(tmp_path / "slow.py", COUNTING.format(log=tmp_path / "calls"))
    play("kuhn_poker", [bot, "random"], deals=30, concurrency=5)
    marks = (tmp_path / "calls").read_text()
    assert 3 <= max(2 * marks[:k].count("+") - k for k in range(len(marks))) <= 5


def test_a_clock_takes_no_concurrency():
    with pytest.raises(arena.ArenaError, match="no clock"):
        play("kuhn_poker", ["a=random", "b=random"], concurrency=2, clock="1+0.1")
