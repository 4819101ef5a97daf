"""The C game of docs/tutorial-compiled.md, against the built-in liar's dice, in processor time."""

import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

import arena
from arena_kernels.sampling.rollouts import Rollouts
from benchmarks.timing import name_filter

PAGE = Path(__file__).parents[1] / "docs" / "tutorial-compiled.md"
ROUNDS = 7


def build(folder: Path) -> Path:
    for language, name in ("c", "dice.c"), ("python", "dice.py"):
        text = re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)[0]
        (folder / name).write_text(text)
    flags = "-O3", "-shared", "-fPIC", f"-I{arena.get_include()}"
    subprocess.run(["cc", *flags, "dice.c", "-o", "dice_rules.so"], cwd=folder, check=True)
    return folder / "dice.py"


def rollouts(spec: str) -> None:
    """Batches of games in which each seat takes its lowest legal action, with their features."""
    games = Rollouts(arena.load_game(spec).states(keys=False), 1_000, [1, 2, 3])
    every = np.arange(1_000)
    for batch in range(50):
        games.start(every, every + 1_000 * batch)
        while len(live := np.flatnonzero(games.players >= 0)):
            games.features(live)
            games.step(live, games.legal(live).argmax(1))


def tournament(spec: str, deals: int, agent: str) -> None:
    agents = {"one": agent, "other": "random"}
    arena.round_robin(spec, agents, deals=deals, workers=1, in_process=True)


def main() -> None:
    wanted = name_filter(__doc__)
    large = "(sides=20)"  # it has no tree
    rows: dict[str, Callable[[str], object]] = {
        "Rollouts, 50,000 games": rollouts,
        "Building the tree, 5 times": lambda spec: [arena.load_game(spec).tree() for _ in range(5)],
        "A tournament of policies, no tree": lambda spec: tournament(
            spec + large, 20_000, "random"
        ),
        "A tournament with `ismcts`": lambda spec: tournament(spec + large, 200, "ismcts"),
        "Learning with `mmd`, no tree": lambda spec: arena.train(
            "mmd", spec + large, steps=30_000, threads=1
        ),
    }
    print("| Work | The tutorial's | Built in | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        specs = str(build(Path(folder))), "liars_dice"
        for name in filter(wanted, rows):
            times = [[seconds(rows[name], spec) for spec in specs] for _ in range(1 + ROUNDS)]
            own, built_in = map(median, zip(*times[1:], strict=True))
            print(f"| {name} | {own:.3f} s | {built_in:.3f} s | {own / built_in:.2f} |", flush=True)


def seconds(work: Callable[[str], object], spec: str) -> float:
    started = time.process_time()
    work(spec)
    return time.process_time() - started


if __name__ == "__main__":
    main()
