"""A study with one worker and with two."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import arena
from benchmarks.timing import in_fresh_process


def seconds_with(workers: int, folder: Path) -> float:
    started, out = time.perf_counter(), folder / f"workers-{workers}"
    trainers = ["deep_cfr", "nfsp(preset=leduc)"]
    arena.study(["leduc_poker"], trainers, seeds=4, steps=10**7, workers=workers, out=out)
    return time.perf_counter() - started


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        one, two = (in_fresh_process(partial(seconds_with, count, folder))[0] for count in (1, 2))
        same = len({path.read_bytes() for path in folder.glob("workers-*/summary.csv")}) == 1
    print(f"One worker {one:.0f} s, two {two:.0f} s: {one / two:.2f} times. Same summary: {same}")


if __name__ == "__main__":
    main()
