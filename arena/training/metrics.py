"""`metrics.csv`: what each iteration reported, and now and then how good the policy was."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from arena.core.agents import Policy
from arena.core.errors import one_line
from arena.core.files import write_atomically
from arena.core.games import backend_or_none
from arena.core.trainer import Trainer
from arena.loading.checkpoints import Checkpoint
from arena.loading.sources import start_agent
from arena.training.scores import LoadAgent, score
from arena_kernels.errors import ArenaError

FILE = "metrics.csv"
SCORES = ("exploitability", "nash_conv", "welfare", "win_rate_vs_")
SPACING = 1.5  # the ratio of the iterations of one evaluation and the next
FREE_SECONDS = 2
TIME_SHARE = 0.1


class Metrics:
    def __init__(self, folder: Path, learner: Trainer, load_baseline: LoadAgent) -> None:
        self._folder, self._learner, self._load_baseline = folder, learner, load_baseline
        self._rows: dict[int, dict[str, float]] = {}
        self._spent = 0.0
        self._asking: float | None = None  # the expected seconds of tabulating a policy
        self.remark = ""
        self.due = learner.iterations + 1  # the iteration of the next evaluation
        if learner.iterations:
            table = read_metrics(folder)
            kept = table[table.index <= learner.iterations]
            self._rows = {
                int(number): {str(name): value for name, value in row.dropna().items()}
                for number, (_, row) in zip(kept.index, kept.iterrows(), strict=True)
            }

    def wants_evaluation(self, seconds: float) -> bool:
        """Ask once an iteration. One that is due is skipped if they have taken too long so far."""
        if self._learner.iterations < self.due:
            return False
        self.due = math.ceil(self._learner.iterations * SPACING)
        return self._spent + self._seconds_to_ask() < FREE_SECONDS + TIME_SHARE * seconds

    def is_quick(self, seconds: float) -> bool:
        """Whether a checkpoint on the way can be evaluated too."""
        return self._seconds_to_ask() < FREE_SECONDS + TIME_SHARE * seconds

    def _seconds_to_ask(self) -> float:
        if self._asking is None:
            game, self._asking = self._learner.game, 0
            if (backend := backend_or_none(game)) and not backend.histories:
                policy = self._learner.policy()
                start_agent(lambda: policy, game)
                self._asking = backend.seconds_to_ask(policy)
        return self._asking

    def add(
        self,
        reported: Mapping[str, float] | None,
        seconds: float,
        policy: Policy | None = None,
    ) -> None:
        """Record the current iteration, and evaluate `policy` if there is one."""
        iteration, started = self._learner.iterations, time.monotonic()
        scores = score(self._learner, policy, self._load_baseline) if policy else {}
        if scores:
            self.remark = "{} {:.4g}".format(*next(iter(scores.items())))
        self._spent += time.monotonic() - started
        if reported or policy:
            row = self._rows.setdefault(iteration, {"seconds": round(seconds, 3)})
            row.update({**scores, **(reported or {})})

    def write(self) -> None:
        table = pd.DataFrame.from_dict(self._rows, orient="index").rename_axis("iteration")
        text = table.to_csv(lineterminator="\n", float_format="%.10g")
        write_atomically(self._folder / FILE, text.encode())


def read_metrics(folder: Path) -> pd.DataFrame:
    """By iteration, in order. A file that is missing or empty has no rows."""
    path = folder / FILE
    if not path.is_file():
        return pd.DataFrame()
    try:
        table = pd.read_csv(path).dropna(how="all").dropna(how="all", axis="columns")
        if table.empty:
            return pd.DataFrame()
        table = table.rename(columns=_column_name)
        if not table.columns.is_unique:
            raise ArenaError("two of its columns have the same name")
        if "iteration" not in table:
            raise ArenaError('its first line has no "iteration", or is not separated by commas')
        for name in table.columns:
            if name in ("iteration", "seconds") or name.startswith(SCORES) or "_vs_" in name:
                values = pd.to_numeric(table[name], errors="coerce")
                for text in table[name][values.isna()].dropna():
                    raise ArenaError(f'"{text}" in the column "{name}" is not a number')
                table[name] = values
        numbers = table["iteration"]
        if not (numbers.is_unique and ((numbers >= 1) & (numbers % 1 == 0)).all()):
            raise ArenaError("its iterations are not distinct whole numbers")
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except ValueError as error:
        raise ArenaError(
            f"cannot read {path}: {one_line(error)}. Save it as plain CSV, or move it away to go "
            "on without its rows."
        ) from None
    return table.astype({"iteration": int}).set_index("iteration").sort_index()


def _column_name(heading: str) -> str:
    """A trainer's own columns keep their case."""
    name = heading.strip()
    return name.casefold() if name.casefold() in ("iteration", "seconds", *SCORES) else name


def summary(folder: Path) -> str:
    """The checkpoint's evaluation, in words."""
    saved, table = Checkpoint.read(folder).manifest, read_metrics(folder)
    rows = table[table.index == saved.iterations].dropna(axis="columns").to_dict("records")
    last = {str(name): value for row in rows for name, value in row.items()}
    shown = [name for name in last if name.startswith(SCORES) and "_vs_self" not in name]
    scores = "".join(f", {name} {last[name]:.4g}" for name in shown)
    return f"{saved.iterations:,} iterations in {saved.seconds:.1f} s{scores}"


def headline_curve(folder: Path) -> dict[str, Any] | None:
    """The first score, at each iteration that has one. A folder need not have its metrics."""
    try:
        table = read_metrics(folder)
        name = next(name for name in table if str(name).startswith(SCORES))
    except (OSError, ArenaError, StopIteration):
        return None
    line = table[name].dropna().astype(float)
    return {"name": name, "iterations": line.index.tolist(), "values": line.tolist()}
