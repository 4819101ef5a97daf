"""A run's results, as DataFrames and plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from arena.report import summary
from arena.stats import frames
from arena.stats.analysis import Analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """What `round_robin` and `load_results` return. Each call gives a new DataFrame."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def leaderboard(self) -> pd.DataFrame:
        """One row for each entrant, best first."""
        return self._analysis.leaderboard.copy()

    def by_game(self) -> pd.DataFrame:
        """One row for each game and entrant. It shows what a score over several games rests on."""
        return frames.by_game({self._analysis.record.info.game: self._analysis.standings})

    def head_to_head(self) -> pd.DataFrame:
        """One row for each ordered pair that met."""
        return self._analysis.head_to_head.copy()

    def roles(self) -> pd.DataFrame:
        """One row for each entrant and side that it played. Without teams, a side is a seat."""
        return self._analysis.roles.copy()

    def games(self) -> pd.DataFrame:
        """One row for each game and seat."""
        return pd.concat(frames.games(self._analysis.record), ignore_index=True)

    def faults(self) -> pd.DataFrame:
        """One row for each fault, with its cause."""
        return self._analysis.faults.copy()

    def cycles(self) -> list[tuple[str, ...]]:
        """Entrants of whom each surely beats the next, and the last the first. Clearest first."""
        return self._analysis.figures.cycles()

    def plots(self) -> dict[str, Figure]:
        """New Matplotlib figures: "returns", and where there are such figures, "exploitability"
        against return and a "learning ..." curve for each score."""
        from arena.report import plots

        found = plots.Plots(returns=plots.returns_plot(self._analysis.standings))
        if len(plotted := summary.plotted(self._analysis)):
            found["exploitability"] = plots.strength_plot(plotted)
        for score, curves in summary.curves_by_score(self._analysis).items():
            found[f"learning {score}"] = plots.curves_plot(score, curves)
        return found

    @property
    def _title(self) -> str:
        info = self._analysis.record.info
        size = "a ladder" if info.schedule == "ladder" else f"{info.deals:,} deals"
        return f"{info.game}, {size}, seed {info.seed}"

    def _repr_html_(self) -> str:
        from arena.report import notebook, plots

        table = pd.DataFrame(summary.short_columns(self._analysis, self._analysis.leaderboard))
        plot = plots.returns_plot(self._analysis.standings)
        remarks = [*summary.remarks(self._analysis), *self._faults_and_notes()]
        return notebook.show(self._title, table, remarks, plot)

    def _faults_and_notes(self) -> list[str]:
        return summary.faults_and_notes(self._analysis, self._analysis.leaderboard)

    def __repr__(self) -> str:
        board = self._analysis.leaderboard
        columns = ["rank", "agent", "mean_return", "ci_low", "ci_high"]
        if unit := self._analysis.record.info.second_unit:
            columns += frames.unit_columns(unit[0])
        shown = board[[*columns, "nash_conv", "exploitability", "exploitability_method"]].copy()
        bound, low = board["exploitability_method"] == "lower_bound", board["nash_conv_ci_low"]
        shown.loc[bound, "nash_conv"] = low
        shown.loc[bound & board["exploitability"].notna(), "exploitability"] = low / 2
        return "\n".join([self._title, shown.to_string(index=False), *self._faults_and_notes()])
