"""Stockfish beside fastchess, and what the sandbox costs. It needs an idle machine."""

import argparse
import math
import random
import re
import subprocess
import tempfile
import time
from functools import partial
from importlib import import_module
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any

import chess

import arena
from arena.loading.programs import find_executable
from benchmarks.starter import write_starter

CHESS, PLIES = "openspiel:chess", 4
NODES = (1_000, 1_500, 2_250)
BOT = """
import random
import arena

class Bot(arena.Agent):
    def act(self, obs):
        return random.choice(obs.legal_actions)
"""


def write_openings(folder: Path, count: int) -> None:
    """The same random lines in our format and in PGN."""
    rng, lines = random.Random(1), list[str]()
    while len(lines) < count:
        board = chess.Board()
        for _ in range(PLIES):
            board.push(rng.choice(list(board.legal_moves)))
        if not board.is_check():
            lines.append(chess.Board().variation_san(board.move_stack))
    (folder / "openings.txt").write_text("\n".join(lines))
    (folder / "openings.pgn").write_text("".join(f'[Result "*"]\n\n{k} *\n\n' for k in lines))


def timed(game: str, agents: dict[str, str], **options: Any) -> tuple[float, arena.Results]:
    """From the call to the CSV files and the report."""
    import_module("arena.tournament.round_robin")
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        results = arena.round_robin(game, agents, workers=1, questions=0, out=out, **options)
        return time.perf_counter() - started, results


def ours(folder: Path, nodes: tuple[int, int], deals: int) -> tuple[float, list[float]]:
    """The seconds, and the second engine's mean return with the ends of its interval."""
    agents = {k: f'uci(command="stockfish", nodes={n})' for k, n in zip("ab", nodes, strict=True)}
    seconds, results = timed(CHESS, agents, deals=deals, openings=str(folder / "openings.txt"))
    row = results.head_to_head().set_index("agent").loc["b"]
    return seconds, row[["mean_return", "ci_low", "ci_high"]].tolist()


def fastchess(program: str, folder: Path, nodes: tuple[int, int], deals: int) -> tuple[float, str]:
    """The seconds, and the second engine's lead in Elo as fastchess prints it."""
    engine = f"cmd={find_executable('stockfish')}"
    command = [
        program,
        *("-engine", engine, "name=b", f"nodes={nodes[1]}"),
        *("-engine", engine, "name=a", f"nodes={nodes[0]}"),
        *("-rounds", str(deals), "-repeat", "-concurrency", "1", "-pgnout", "file=games.pgn"),
        *("-openings", "file=openings.pgn", "format=pgn", "order=sequential"),
    ]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, re.findall(r"^Elo: ([^,]+)", done.stdout, re.M)[-1]


def elo_of(mean_return: float) -> float:
    return 400 * math.log10((1 + mean_return) / (1 - mean_return))


def speed(program: str, folder: Path, deals: int = 25) -> None:
    sides = folder, (1_000, 1_000), deals
    turns = [(ours(*sides)[0], fastchess(program, *sides)[0]) for _ in range(3)]
    own, peer = map(median, zip(*turns, strict=True))
    print(f"{2 * deals} games: ours {own:.1f} s, fastchess {peer:.1f} s, {own / peer:.2f} times")


def elo(program: str, folder: Path, deals: int = 60) -> None:
    for nodes in combinations(NODES, 2):
        lead, low, high = map(elo_of, ours(folder, nodes, deals)[1])
        peer = fastchess(program, folder, nodes, deals)[1]
        print(f"{nodes}: ours {lead:.1f} ({low:.0f} to {high:.0f}), fastchess {peer}", flush=True)


def clock(deals: int = 100) -> None:
    agents = dict.fromkeys("ab", 'uci(command="stockfish")')
    faults = timed(CHESS, agents, deals=deals, openings=PLIES, clock="1+0.01")[1].faults()
    print(f"{2 * deals} games at 1+0.01: {len(faults)} forfeits", *faults["cause"], sep="\n")


def sandbox(folder: Path, deals: int = 500) -> None:
    """Entrants that take no time over a move show the cost most."""
    (folder / "bot.py").write_text(BOT)
    game = "rock_paper_scissors(rounds=50)"
    for name in ("bot.py", write_starter(folder).name):
        agents = dict.fromkeys("ab", str(folder / name))
        turns = [
            [timed(game, agents, deals=deals, seed=1, sandbox=on)[0] for on in (False, True)]
            for _ in range(3)
        ]
        plain, confined = map(median, zip(*turns, strict=True))
        print(
            f"{name}: {plain:.2f} s; in the sandbox {confined:.2f} s, {confined / plain:.2f} times"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "elo", "clock", "sandbox"])
    parser.add_argument("--fastchess", default="fastchess", help="its name, or its absolute path")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_openings(folder := Path(name), 100)
        parts = {
            "speed": partial(speed, options.fastchess, folder),
            "elo": partial(elo, options.fastchess, folder),
            "clock": clock,
            "sandbox": partial(sandbox, folder),
        }
        parts[options.part]()


if __name__ == "__main__":
    main()
