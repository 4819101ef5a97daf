"""The neural trainers' speed at their defaults with no tree, beside another installed release.

`rates` gives steps a second, `threads` the gain from a second core, `limit` the share of the time
that the matrix products alone would take, and `sooner` the time to the peer's exploitability.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np

import arena
from arena.core.steps import StepCounter

GAMES = ["liars_dice", "phantom_tic_tac_toe", "lost_cities"]
TRAINERS = ["deep_cfr", "nfsp", "mmd", "ppo"]
SHARES = [1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 1]  # of the peer's time, at which to evaluate


def learner_of(trainer: str, game: str, seed: int = 1, threads: int = 1) -> arena.Trainer:
    if trainer.endswith(".md"):  # the trainer of that page's last example that has one
        page = (Path(__file__).parents[1] / "docs" / trainer).read_text()
        names: dict[str, Any] = {"__name__": __name__}
        exec(
            [k for k in re.findall("```python\n(.*?)```", page, re.S) if "Trainer)" in k][-1], names
        )
        return arena.load_trainer(names["PolicyGradient"], game, seed=seed, threads=threads)
    config = {} if trainer == "ppo" else {"use_tree": False}
    return arena.load_trainer(trainer, game, config=config, seed=seed, threads=threads)


def train(learner: arena.Trainer, seconds: float) -> tuple[int, float]:
    """The steps and the seconds of whole iterations."""
    counter, started = StepCounter(), time.perf_counter()
    with counter.counting():
        while time.perf_counter() - started < seconds:
            learner.advance(1)
    return counter.total, time.perf_counter() - started


def rate(trainer: str, game: str, seconds: float, threads: int = 1) -> list[float]:
    """Steps a second after a first iteration, and the peak memory in MB."""
    learner = learner_of(trainer, game, threads=threads)
    learner.advance(1)
    steps, taken = train(learner, seconds)
    return [steps / taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6]


def curve(trainer: str, game: str, seed: int, times: list[float], goal: float) -> list[float]:
    """The seconds and the exploitability, at the first of those times that reaches the goal."""
    learner, used = learner_of(trainer, game, seed), 0.0
    for until in times:
        used += train(learner, until - used)[1]
        found = arena.exploitability(learner.game, learner.policy()).exploitability
        if found <= goal:
            break
    return [used, found]


def best_product_rate() -> float:
    """Multiplications a second, in the library's product of two large matrices."""
    matrix, times = np.ones((1_024, 1_024), np.float32), []
    for _ in range(10):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 1_024**3 / min(times)


def limit(trainer: str, game: str, seconds: float) -> list[float]:
    """The steps a second that the products allow. A first layer counts its nonzero inputs only."""
    learner, total = learner_of(trainer, game), 0.0
    call, forward = arena.Network.__call__, arena.Optimizer.forward

    def count(network: arena.Network, features: Any, first: int, later: int) -> None:
        nonlocal total
        matrices = {k: v for k, v in network.weights.items() if v.ndim == 2}
        groups = len(learner.game.symmetry[1]) if "contexts.0.weight" in matrices else 1
        total += first * np.count_nonzero(features) * len(matrices["layers.0.weight"])
        for name, matrix in matrices.items():
            uses = groups if name.startswith(("layers", "head")) else 1
            total += later * len(features) * uses * matrix.size * (".0." not in name)

    def counted_call(network: arena.Network, features: Any) -> Any:
        count(network, features, 1, 1)
        return call(network, features)

    def counted_step(optimizer: arena.Optimizer, features: Any, rows: Any) -> Any:
        nonlocal total
        count(optimizer.network, features[rows], 2, 3)
        if learner.config.optimizer == "soap":  # into the two bases and back, and a quarter more
            total += sum(2.25 * v.size * sum(v.shape) for v in optimizer.network.weights.values())
        return forward(optimizer, features, rows)

    with (
        mock.patch.object(arena.Network, "__call__", counted_call),
        mock.patch.object(arena.Optimizer, "forward", counted_step),
    ):
        steps = train(learner, seconds)[0]
    return [steps * best_product_rate() / total]


def run(python: str, work: str, *arguments: Any) -> Any:
    """One measurement, in a fresh process of that interpreter."""
    command = [python, __file__, "--child", json.dumps([work, *arguments])]
    one = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output(command, env=os.environ | one))


def row(options: argparse.Namespace, trainer: str, game: str) -> str:
    ours, case = sys.executable, (trainer, game, options.seconds)
    if options.part == "sooner":
        ratios, cells = [], []
        for seed in range(1, options.turns + 1):
            taken, goal = run(options.peer, "curve", trainer, game, seed, [options.seconds], 0)
            used, found = run(ours, "curve", trainer, game, seed, [taken * k for k in SHARES], goal)
            ratios.append(taken / used)
            cells.append(f"{goal:.3g} in {taken:.0f} s; ours {found:.3g} in {used:.1f} s")
        return f"{' / '.join(cells)} | {median(ratios):.1f}"
    other = {
        "rates": (options.peer, "rate", *case),
        "threads": (ours, "rate", *case, 2),
        "limit": (ours, "limit", trainer, game, 1),
    }[options.part]
    turns = [(run(ours, "rate", *case), run(*other)) for _ in range(options.turns)]
    first, second = (np.median(side, axis=0) for side in zip(*turns, strict=True))
    ratio = second[0] / first[0] if options.part == "threads" else first[0] / second[0]
    memory = f" | {first[1]:.0f} / {second[1]:.0f} MB" if options.part == "rates" else ""
    return f"{first[0]:,.0f} | {second[0]:,.0f} | {ratio:.2f}{memory}"


def main() -> None:
    if sys.argv[1:2] == ["--child"]:
        work, *arguments = json.loads(sys.argv[2])
        print(json.dumps({"rate": rate, "curve": curve, "limit": limit}[work](*arguments)))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["rates", "threads", "limit", "sooner"])
    parser.add_argument("--peer", default=sys.executable, help="the other release's python")
    parser.add_argument("--games", nargs="+", default=GAMES)
    parser.add_argument(
        "--trainers", nargs="+", default=TRAINERS, help="or kit.md, for its example"
    )
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    for game in options.games:
        for trainer in options.trainers:
            print(f"| `{game}` | `{trainer}` | {row(options, trainer, game)} |", flush=True)


if __name__ == "__main__":
    main()
