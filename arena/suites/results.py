"""A suite's results, and opening the results of any run."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from arena.report.results import Results
from arena.stats.analysis import Analysis
from arena.store.sqlite import Store
from arena.suites import pages
from arena.suites.analysis import SuiteAnalysis
from arena.suites.folder import read_manifest
from arena_kernels.errors import ArenaError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SuiteResults(Results):
    """The results over several games. Each table but the leaderboard starts with a `game`."""

    def __init__(self, suite: SuiteAnalysis) -> None:
        self._suite = suite

    def leaderboard(self) -> pd.DataFrame:
        return self._suite.leaderboard.copy()

    def by_game(self) -> pd.DataFrame:
        return self._suite.by_game.copy()

    def _stacked(self, table: Callable[[Results], pd.DataFrame]) -> pd.DataFrame:
        parts = {spec: table(Results(each)) for spec, each in self._suite.games.items()}
        parts = {spec: part for spec, part in parts.items() if len(part)} or parts
        return pd.concat(parts, names=["game", None]).reset_index("game").reset_index(drop=True)

    def head_to_head(self) -> pd.DataFrame:
        return self._stacked(Results.head_to_head)

    def roles(self) -> pd.DataFrame:
        return self._stacked(Results.roles)

    def games(self) -> pd.DataFrame:
        return self._stacked(Results.games)

    def faults(self) -> pd.DataFrame:
        return self._stacked(Results.faults)

    def cycles(self) -> list[tuple[str, ...]]:
        raise ArenaError("a cycle is within one game. Load that game's folder, under games/.")

    def plots(self) -> dict[str, Figure]:
        from arena.report.plots import Plots

        found = Plots(score=self._score_plot())
        for spec, each in self._suite.games.items():
            found |= {f"{spec}: {name}": plot for name, plot in Results(each).plots().items()}
        return found

    def _score_plot(self) -> Figure:
        from arena.report import plots

        plot = plots.returns_plot(self._suite.standings.rename(columns={"score": "mean_return"}))
        plot.axes[0].set(xlabel="score", xlim=(-0.03, 1.03))
        return plot

    @property
    def _title(self) -> str:
        return ", ".join(self._suite.specs)

    def _repr_html_(self) -> str:
        from arena.report import notebook

        table = pd.DataFrame(pages.short_columns(self._suite))
        return notebook.show(self._title, table, pages.remarks(self._suite), self._score_plot())

    def __repr__(self) -> str:
        table = pd.DataFrame(pages.short_columns(self._suite)).to_string(index=False)
        return "\n".join([self._title, table, *pages.remarks(self._suite)])


def load_results(folder: str | os.PathLike[str], *, rank_by: str | None = None) -> Results:
    """The results that a run left in `folder`. `rank_by` takes the place of the run's own."""
    if manifest := read_manifest(Path(folder)):
        return SuiteResults(SuiteAnalysis.read(Path(folder), manifest, rank_by))
    return Results(Analysis(Store.for_reading(Path(folder)), rank_by))
