"""Parts that every Leduc tournament has, each timed by itself. It needs an idle core."""

import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

import arena
from arena.store.schema import block_checksum, empty_store
from arena.support.global_generators import keeping_torch_and_c, seed_torch_and_c, seed_twisters
from arena.support.seeds import BLOCK
from arena_kernels.sampling.rollouts import SingleRollout
from arena_kernels.sampling.tree_games import play_tree
from benchmarks.scale import pettingzoo_game
from benchmarks.speed import PlainAgent, open_spiel_bots, open_spiel_loop
from benchmarks.starter import write_starter

GAME = "leduc_poker"
POLICIES = {"a": "random", "b": "random"}


def least(work: Callable[[], object], games: int) -> float:
    """The least of five timings, with the time of the children that have ended."""
    times = []
    for _ in range(5):
        started = time.process_time() + sum(os.times()[2:4])
        work()
        times.append(time.process_time() + sum(os.times()[2:4]) - started)
    return min(times) / games


def run(agents: dict[str, object], deals: int, out: Path) -> None:
    arena.round_robin(GAME, agents, deals=deals, workers=1, questions=0, out=out)


def empty_run(agents: dict[str, object], games: int, folder: Path) -> float:
    """A run of one block with its report, spread over the games of the benchmark."""
    return least(lambda: run(agents, BLOCK, Path(tempfile.mkdtemp(dir=folder))), games)


def drawing(games: int = 50_000) -> float:
    tree = arena.load_game(GAME).tree()
    uniform = tree.normalised(np.zeros(tree.num_slots))
    return least(lambda: play_tree(tree.flat, uniform, [1, 2, 3], 0, games), games)


def storing(folder: Path, deals: int = 1_000_000) -> float:
    """Checksum a run's rows, write them to a new file, and read their returns once."""
    run(POLICIES, deals, folder / "stored")
    with closing(sqlite3.connect(folder / "stored" / "results.sqlite")) as db:
        rows = [row[:7] for row in db.execute("SELECT * FROM blocks")]

    def store() -> None:
        (path := folder / "copy.sqlite").write_bytes(empty_store().serialize())
        with closing(sqlite3.connect(path)) as db:
            summed = ((*row, block_checksum(*row)) for row in rows)
            db.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", summed)
            db.commit()
            db.execute("SELECT returns FROM blocks").fetchall()

    return least(store, 2 * deals)


def acting(games: int = 5_000) -> float:
    """The agents' `act`, on observations that were made beforehand."""
    rollout = SingleRollout(arena.load_game(GAME).states(), [1, 2, 3])
    act, seen = PlainAgent().act, []
    for deal in range(games):
        rollout.deal(deal)
        rollout.advance([lambda obs: seen.append(obs) or act(obs)] * 2)
    return least(lambda: deque(map(act, seen), 0), games)


def seeding(matches: int = 500) -> float:
    """The global generators are seeded for each seat's constructor, and again for its play."""

    def seed() -> None:
        for number in range(2**63, 2**63 + 4 * matches):
            seed_twisters(number)
            seed_torch_and_c(number)

    with keeping_torch_and_c():
        return least(seed, matches * BLOCK)


def replaying(folder: Path, deals: int = 2_000) -> float:
    """The C++ starter's processes are sent a run's lines by a loop that checks nothing."""
    bot, heard = write_starter(folder), folder / "heard"
    heard.mkdir()
    subprocess.run(["g++", "-std=c++17", "-O2", "-o", folder / "bot", bot / "bot.cpp"], check=True)
    (folder / "listen").write_text(f"tee $(mktemp {heard}/XXXXXXXX) | {folder}/bot\n")
    run(dict.fromkeys("ab", f'program(command="sh {folder}/listen")'), deals, folder / "listened")
    request = rb'(?:.*\n)*?{"type": "(?:hello|act)".*\n'
    lives = [re.findall(request, path.read_bytes()) for path in heard.iterdir()]

    def replay() -> None:
        for requests in lives:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen(folder / "bot", bufsize=0, **pipes) as process:
                for each in requests:
                    process.stdin.write(each)
                    process.stdout.read(4_096)

    return least(replay, 2 * deals)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, agents = Path(name), {"a": PlainAgent, "b": PlainAgent}
        parts = {
            "Policies: drawing the moves": drawing(),
            "Policies: SQLite and checksums": storing(folder),
            "Policies: setting up, and the report": empty_run(POLICIES, 2_000_000, folder),
            "Peer: `evaluate_bots`": open_spiel_bots(),
            "Python agents: their own `act`": acting(),
            "Python agents: seeding the global generators": seeding(),
            "Python agents: setting up, and the report": empty_run(agents, 60_000, folder),
            "Peer: a loop over OpenSpiel": open_spiel_loop(),
            "C++ programs: their processes and pipes": replaying(folder),
            "Peer: PettingZoo": pettingzoo_game(),
        }
    print("| Part | µs a game |\n|---|--:|")
    for part, seconds in parts.items():
        print(f"| {part} | {seconds * 1e6:.3g} |")


if __name__ == "__main__":
    main()
