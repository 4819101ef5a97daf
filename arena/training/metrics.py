"""`metrics.csv`: what each iteration reported, and now and then how good the policy was."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from arena.agents import Policy
from arena.evaluation.exact import exact_figures
from arena.files import write_atomically
from arena.games import tree_or_none
from arena.training.trainer import Trainer

FILE = "metrics.csv"
SCORES = ("exploitability", "nash_conv", "welfare")
SPACING = 1.5  # evaluations are this far apart in iterations, so they cost little in a long run


class Metrics:
    def __init__(self, folder: Path, learner: Trainer) -> None:
        self._folder, self._learner = folder, learner
        self._rows: dict[int, dict[str, float]] = {}
        self.remark = ""
        self.due = learner.iterations + 1  # the iteration of the next evaluation
        if learner.iterations and (folder / FILE).exists():
            table = pd.read_csv(folder / FILE, index_col="iteration")
            kept = table[table.index <= learner.iterations]
            self._rows = {
                int(number): {str(name): value for name, value in row.dropna().items()}
                for number, (_, row) in zip(kept.index, kept.iterrows(), strict=True)
            }

    def is_due(self) -> bool:
        return self._learner.iterations >= self.due

    def add(
        self,
        reported: Mapping[str, float] | None,
        seconds: float,
        policy: Callable[[], Policy] | None = None,
    ) -> None:
        """Record the current iteration, and evaluate `policy` if there is one."""
        iteration = self._learner.iterations
        scores = self._evaluate(policy()) if policy else {}
        if scores:
            self.remark = "{} {:.4g}".format(*next(iter(scores.items())))
        if policy:
            self.due = max(self.due, math.ceil(iteration * SPACING))
        if reported or policy:
            row = self._rows.setdefault(iteration, {"seconds": round(seconds, 3)})
            row.update({**scores, **(reported or {})})

    def _evaluate(self, policy: Policy) -> dict[str, float]:
        tree = tree_or_none(self._learner.game)
        if tree is None:
            return {}
        figures = exact_figures(tree, tree.strategy(policy), self._learner.kernels)
        if figures.exploitability is not None:
            return {"exploitability": figures.exploitability, "nash_conv": figures.nash_conv}
        return {"nash_conv": figures.nash_conv, "welfare": sum(figures.returns)}

    def write(self) -> None:
        table = pd.DataFrame.from_dict(self._rows, orient="index").rename_axis("iteration")
        write_atomically(self._folder / FILE, table.to_csv(lineterminator="\n").encode())


def summary(folder: Path) -> str:
    """The last evaluation, in words."""
    last = pd.read_csv(folder / FILE).iloc[-1]
    scores = "".join(f", {name} {last[name]:.4g}" for name in last.index if name in SCORES)
    return f"{int(last['iteration']):,} iterations in {last['seconds']:.1f} s{scores}"
