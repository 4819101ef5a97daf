"""A run's results, as DataFrames."""

import os
import weakref
from functools import cached_property
from pathlib import Path

import pandas as pd

from arena.tables import frames
from arena.tables.margins import Margins
from arena.tables.record import Record
from arena.tables.standings import Standings
from arena.tables.tally import Tally
from arena.tournament.store import Store


class Results:
    """What `round_robin` and `load_results` return. Each call gives a new DataFrame."""

    def __init__(self, store: Store) -> None:
        self._store, self._record = store, Record(store)
        weakref.finalize(self, store.close)

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self._record)

    @cached_property
    def _margins(self) -> Margins:
        return Margins(self._tally)

    @cached_property
    def _standings(self) -> Standings:
        return Standings(self._tally, self._margins)

    @cached_property
    def _leaderboard(self) -> pd.DataFrame:
        return frames.leaderboard(self._tally, self._margins, self._standings)

    @cached_property
    def _head_to_head(self) -> pd.DataFrame:
        return frames.head_to_head(self._tally, self._margins, list(self._leaderboard["agent"]))

    def leaderboard(self) -> pd.DataFrame:
        """One row for each entrant, best first."""
        return self._leaderboard.copy()

    def head_to_head(self) -> pd.DataFrame:
        """One row for each ordered pair that met."""
        return self._head_to_head.copy()

    def games(self) -> pd.DataFrame:
        """One row for each game and seat."""
        return pd.concat(frames.games(self._record), ignore_index=True)

    def faults(self) -> pd.DataFrame:
        """One row for each fault, with its cause."""
        return frames.faults(self._record)

    def cycles(self) -> list[tuple[str, ...]]:
        """Entrants of whom each surely beats the next, and the last the first. Clearest first."""
        return self._standings.cycles()

    def __repr__(self) -> str:
        info = self._record.info
        shown = self._leaderboard[
            ["rank", "agent", "mean_return", "ci_low", "ci_high", "nash_conv"]
        ]
        return (
            f"{info.game}, {info.deals:,} deals, seed {info.seed}\n{shown.to_string(index=False)}"
        )


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a run left in `folder`."""
    return Results(Store.for_reading(Path(folder)))
