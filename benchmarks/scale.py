"""Isolated entrants, more workers, and larger tournaments. It needs two idle cores."""

import random
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import psutil

import arena
from benchmarks.starter import write_starter
from benchmarks.timing import Race, in_fresh_process, name_filter, run_races, seconds

BOT = """
import random
import arena

class Bot(arena.Agent):
    def __init__(self, effort=0):
        self.effort = effort

    def act(self, obs):
        sum(range(self.effort))
        return random.choice(obs.legal_actions)
"""


def tournament(spec: str, entrants: int, deals: int, workers: int) -> tuple[float, float]:
    """The seconds from the call to the CSV files, and the peak MB of all its processes together."""
    import_module("arena.tournament.round_robin")
    peak, over = 0.0, threading.Event()

    def watch() -> None:
        nonlocal peak
        pause = 0.05
        while not over.wait(pause := min(1.2 * pause, 2)):  # looking takes time from a long run
            total = 0
            for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss  # shared pages count once in all
            peak = max(peak, total / 1e6)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bot.py").write_text(BOT)
        agents = {f"{number}": spec.format(folder=folder) for number in range(entrants)}
        threading.Thread(target=watch, daemon=True).start()
        started = time.perf_counter()
        arena.round_robin(
            "leduc_poker", agents, deals=deals, workers=workers, questions=0, out=f"{folder}/run"
        )
        over.set()
        return time.perf_counter() - started, peak


def isolated_game(deals: int = 40_000) -> float:
    return tournament("{folder}/bot.py", 2, deals, 1)[0] / (2 * deals)


def program_game(deals: int = 20_000) -> float:
    """Between two copies of the C++ starter, which is built beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        bot = str(write_starter(Path(folder)))
        tournament(bot, 2, 1, 1)
        return tournament(bot, 2, deals, 1)[0] / (2 * deals)


def pettingzoo_game(games: int = 1_000) -> float:
    import pettingzoo

    env = pettingzoo.make("aec", "classic/leduc_holdem")

    def run() -> None:
        for _ in range(games):
            env.reset()
            for _ in env.agent_iter():
                seen, _, terminated, truncated, _ = env.last()
                over = terminated or truncated
                env.step(None if over else random.choice(seen["action_mask"].nonzero()[0].tolist()))

    return seconds(run, games)


RACES = [
    Race("Leduc game between isolated agents", isolated_game, "PettingZoo", pettingzoo_game),
    Race("Leduc game between C++ programs", program_game, "PettingZoo", pettingzoo_game),
]
BUSY = "{folder}/bot.py:Bot(effort=50_000)"
PAIRS = {
    "CPU-bound agents: 1 worker, then 2": [(BUSY, 4, 600, 1), (BUSY, 4, 600, 2)],
    "Policies: 1 million games, then 10": [("random", 2, 500_000, 1), ("random", 2, 5_000_000, 1)],
    "Isolated agents: 1,500 deals, then 15,000": [
        ("{folder}/bot.py", 2, deals, 1) for deals in (1_500, 15_000)
    ],
    "Policies: 496 pairings, then 4,950": [("random", size, 1_000, 1) for size in (32, 100)],
    "Isolated agents: 496 pairings, then 4,950": [
        ("{folder}/bot.py", size, 2, 2) for size in (32, 100)
    ],
}


def main() -> None:
    wanted = name_filter(__doc__)
    run_races([race for race in RACES if wanted(race.work)], rounds=5)
    print("\n| Runs | Seconds | Second over first | Peak MB |\n|---|---|---|---|")
    for name, runs in PAIRS.items():
        if wanted(name):
            (first, small), (second, large) = (
                in_fresh_process(partial(tournament, *run))[0] for run in runs
            )
            print(
                f"| {name} | {first:.1f}, {second:.1f} | {second / first:.2f} | "
                f"{small:.0f}, {large:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
