"""Run each measurement in a fresh process on one thread, and print the results side by side."""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any, NamedTuple

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class Race(NamedTuple):
    """Each side returns the seconds that one unit of the work takes it."""

    work: str
    ours: Callable[[], float]
    peer_name: str
    peer: Callable[[], float]


def seconds(work: Callable[[], object], units: int = 1, repeats: int = 5) -> float:
    """The median time for one unit, where each call of `work` does `units` of them."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times) / units


def in_fresh_process(work: Callable[[], Any]) -> tuple[Any, float]:
    """What `work` returns, and the process's peak memory in MB."""
    os.environ.update(ONE_THREAD)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak_memory, work).result()


def _with_peak_memory(work: Callable[[], Any]) -> tuple[Any, float]:
    os.dup2(2, 1)  # peers print
    result = work()
    unit = 1 if sys.platform == "darwin" else 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def name_filter(description: str | None) -> Callable[[str], bool]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="?", default="", help="run the rows whose names hold this")
    only = parser.parse_args().only.casefold()
    return lambda name: only in name.casefold()


def run_races(races: Sequence[Race], rounds: int = 1) -> None:
    """With several rounds the sides take turns, so that a slow minute falls on both."""
    print("| Work | Ours | Peer | Ratio | Peak MB, ours / peer |\n|---|---|---|---|---|")
    for race in races:
        runs = [in_fresh_process(side) for _ in range(rounds) for side in (race.ours, race.peer)]
        (ours, our_memory), (peer, peer_memory) = (
            map(median, zip(*runs[side::2], strict=True)) for side in (0, 1)
        )
        print(
            f"| {race.work} | {_duration(ours)} | {race.peer_name}, {_duration(peer)} | "
            f"{peer / ours:,.1f} | {our_memory:.0f} / {peer_memory:.0f} |",
            flush=True,
        )


def _duration(time: float) -> str:
    scale, unit = (1, "s") if time >= 1 else (1e3, "ms") if time >= 1e-3 else (1e6, "µs")
    return f"{time * scale:.3g} {unit}"
