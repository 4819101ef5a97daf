"""A study's results, as DataFrames and plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from arena.studies import wording
from arena.studies.comparisons import Comparisons

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study:
    """What `study` returns. Each call gives a new DataFrame, as in the CSV file of its name."""

    def __init__(self, compared: Comparisons) -> None:
        self._compared, self._tables = compared, compared.tables

    def curves(self) -> pd.DataFrame:
        """One row for each evaluation of each finished run."""
        return self._tables.curves.copy()

    def summary(self) -> pd.DataFrame:
        """One row for each game and method: means of the final figures, with intervals."""
        return self._tables.summary.copy()

    def cross_play(self) -> pd.DataFrame:
        """One row for each game, method and opponent."""
        return self._tables.cross_play.copy()

    def ranking(self) -> pd.DataFrame:
        """One row for each method, best first."""
        return self._tables.ranking.copy()

    def differences(self) -> pd.DataFrame:
        """One row for each game and ordered pair of methods: their difference, seed by seed."""
        return self._compared.differences.copy()

    def scores(self) -> pd.DataFrame:
        """One row for each finished run: its measure, and that as a normalised score."""
        return self._compared.scores.copy()

    def aggregates(self) -> pd.DataFrame:
        """One row for each method: the interquartile mean of its normalised scores."""
        return self._compared.aggregates.copy()

    def improvement(self) -> pd.DataFrame:
        """One row for each ordered pair of methods: the probability of improvement."""
        return self._compared.improvement.copy()

    def profiles(self) -> pd.DataFrame:
        """One row for each method and threshold: the share of its runs that score above that."""
        return self._compared.profiles.copy()

    def failures(self) -> pd.DataFrame:
        """One row for each run that failed, with its cause."""
        return self._tables.failures.copy()

    def plots(self) -> dict[str, Figure]:
        """New Matplotlib figures: curves against "steps" and "seconds", "iqm" and "profiles"."""
        from arena.report.plots import Plots
        from arena.studies.plots import all_plots

        return Plots(all_plots(self._compared))

    def _shown(self) -> pd.DataFrame:
        headings, rows = wording.summary_grid(self._tables)
        return pd.DataFrame(rows, columns=headings)

    def __repr__(self) -> str:
        return "\n".join([self._shown().to_string(index=False), *wording.remarks(self._compared)])

    def _repr_html_(self) -> str:
        from arena.report import notebook

        plot = self.plots()["steps" if self._tables.curves["steps"].notna().any() else "seconds"]
        return notebook.show("", self._shown(), wording.remarks(self._compared), plot)
