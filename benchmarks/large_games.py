"""Exact figures for the large games on one thread, and solving them on two."""

import argparse
import time
from functools import partial
from statistics import median

import numpy as np

import arena
from benchmarks.timing import in_fresh_process

GAMES = [
    "dark_hex",
    "phantom_tic_tac_toe",
    "openspiel:dark_hex(board_size=3)",
    "dark_hex(abrupt=true)",
    "phantom_tic_tac_toe(abrupt=true)",
    "liars_dice(sides=5, dice=2)",
    "flop_holdem",
]


class Uniform(arena.Policy):
    """Keeps count of its own time, and of the time that making its features takes."""

    own = features = 0.0

    def __init__(self, reads_features=False):
        self.reads_features = reads_features

    def probabilities(self, batch):
        started = time.perf_counter()
        _ = self.reads_features and batch.features
        made = time.perf_counter()
        rows = batch.legal / batch.legal.sum(axis=1, keepdims=True)
        Uniform.features += made - started
        Uniform.own += time.perf_counter() - made
        return rows


def evaluations(spec: str) -> list[float]:
    """The seconds from cold, those for a further policy, and what features add to either."""
    arena.exploitability("kuhn_poker", "random")  # imports
    game, times = None, []
    for reads_features in (False, True):
        Uniform.own, Uniform.features, started = 0, 0, time.perf_counter()
        game = game or arena.load_game(spec)
        arena.exploitability(game, Uniform(reads_features), threads=1)
        times.append(time.perf_counter() - started - Uniform.own - Uniform.features)
    return [*times, Uniform.features]


def exp_a_spiel() -> float:
    """Dark hex, with `gabrfarina/exp-a-spiel`, which must be installed."""
    import eas

    started = time.perf_counter()
    traverser = eas.DhTraverser()
    traverser.ev_and_exploitability(*traverser.construct_uniform_strategies())
    return time.perf_counter() - started


def solved(trainer: str, spec: str, minutes: float) -> str:
    game, started = arena.load_game(spec), time.monotonic()
    learner = arena.load_trainer(trainer, game, threads=2)
    while time.monotonic() - started < 60 * minutes:
        learner.advance(5)
    seconds, found = time.monotonic() - started, arena.exploitability(game, learner.policy())
    most, conceded = np.add(found.returns, found.gains)
    return (
        f"{trainer} on {spec}: {learner.iterations:,} iterations in {seconds:.0f} s, NashConv "
        f"{found.nash_conv:.3g}, seat 0's value from {-conceded:.6f} to {most:.6f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--peer", action="store_true", help="time exp-a-spiel too, once")
    parser.add_argument("--solve", type=float, metavar="MINUTES")
    parser.add_argument("--trainer", default="dcfr")
    options = parser.parse_args()
    if options.solve:
        for spec in options.games:
            text, memory = in_fresh_process(partial(solved, options.trainer, spec, options.solve))
            print(f"{text}; {memory:,.0f} MB at the peak", flush=True)
        return
    print("| Game | From cold | A further policy | Its features | Peak MB |\n|---|--:|--:|--:|--:|")
    for spec in options.games:
        runs = [in_fresh_process(partial(evaluations, spec)) for _ in range(3)]
        *times, memory = map(median, zip(*([*each, peak] for each, peak in runs), strict=True))
        cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
        print(f"| `{spec}` | {cells} | {memory:,.0f} |", flush=True)
    if options.peer:
        print(
            "\nexp-a-spiel on dark hex: {:,.0f} s, {:,.0f} MB".format(
                *in_fresh_process(exp_a_spiel)
            )
        )


if __name__ == "__main__":
    main()
