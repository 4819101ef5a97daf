"""A run's results, as DataFrames and as CSV files."""

import os
import weakref
from functools import cached_property
from pathlib import Path

import pandas as pd

from arena.files import write_atomically
from arena.tables import frames
from arena.tables.record import Record
from arena.tables.tally import Tally
from arena.tournament.store import Store

FORMULA_STARTS = ("=", "+", "-", "@")


class Results:
    """What `round_robin` and `load_results` return. Each call gives a new DataFrame."""

    def __init__(self, store: Store) -> None:
        self._record = Record(store)
        weakref.finalize(self, store.close)

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self._record)

    @cached_property
    def _leaderboard(self) -> pd.DataFrame:
        return frames.leaderboard(self._record, self._tally)

    def leaderboard(self) -> pd.DataFrame:
        """One row for each entrant, best first."""
        return self._leaderboard.copy()

    def head_to_head(self) -> pd.DataFrame:
        """One row for each ordered pair that met."""
        return frames.head_to_head(self._record, self._tally, list(self._leaderboard["agent"]))

    def games(self) -> pd.DataFrame:
        """One row for each game and seat."""
        return frames.games(self._record)

    def faults(self) -> pd.DataFrame:
        """One row for each fault, with its cause."""
        return frames.faults(self._record)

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


def write_tables(results: Results, folder: Path) -> None:
    write_atomically(folder / "leaderboard.csv", to_csv(results.leaderboard()))
    write_atomically(folder / "head_to_head.csv", to_csv(results.head_to_head()))
    write_atomically(folder / "faults.csv", to_csv(results.faults()))


def to_csv(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run gets a leading apostrophe."""

    def inert(value: object) -> object:
        if isinstance(value, str) and (
            value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r"))
        ):
            return "'" + value
        return value

    text = table.select_dtypes(exclude=["number", "bool"])
    # With this line ending, the writer quotes text that holds either of its characters.
    return table.assign(**text.map(inert)).to_csv(index=False, lineterminator="\r\n").encode()
