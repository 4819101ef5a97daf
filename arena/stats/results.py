"""A run's results, as DataFrames."""

import os
from pathlib import Path

import pandas as pd

from arena.stats import frames
from arena.stats.analysis import Analysis
from arena.store.sqlite import Store


class Results:
    """What `round_robin` and `load_results` return. Each call gives a new DataFrame."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def leaderboard(self) -> pd.DataFrame:
        """One row for each entrant, best first."""
        return self._analysis.leaderboard.copy()

    def head_to_head(self) -> pd.DataFrame:
        """One row for each ordered pair that met."""
        return self._analysis.head_to_head.copy()

    def games(self) -> pd.DataFrame:
        """One row for each game and seat."""
        return pd.concat(frames.games(self._analysis.record), ignore_index=True)

    def faults(self) -> pd.DataFrame:
        """One row for each fault, with its cause."""
        return self._analysis.faults.copy()

    def cycles(self) -> list[tuple[str, ...]]:
        """Entrants of whom each surely beats the next, and the last the first. Clearest first."""
        return self._analysis.ranks.cycles()

    def __repr__(self) -> str:
        info, board = self._analysis.record.info, self._analysis.leaderboard
        columns = ["rank", "agent", "mean_return", "ci_low", "ci_high"]
        shown = board[[*columns, "nash_conv", "exploitability", "exploitability_method"]].copy()
        bound, low = board["exploitability_method"] == "lower_bound", board["nash_conv_ci_low"]
        shown.loc[bound, "nash_conv"] = low
        shown.loc[bound & board["exploitability"].notna(), "exploitability"] = low / 2
        return (
            f"{info.game}, {info.deals:,} deals, seed {info.seed}\n{shown.to_string(index=False)}"
        )


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run left in `folder`."""
    return Results(Analysis(Store.for_reading(Path(folder))))
