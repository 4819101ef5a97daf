"""All that follows from a store, each step worked out when it is first needed."""

import weakref
from functools import cached_property

import pandas as pd

from arena.tables import frames
from arena.tables.margins import Margins
from arena.tables.record import Record
from arena.tables.standings import Standings
from arena.tables.tally import Tally
from arena.tournament.store import Store


class Analysis:
    """It owns the store. Its DataFrames are shared, so they must not be edited."""

    def __init__(self, store: Store) -> None:
        self.store, self.record = store, Record(store)
        weakref.finalize(self, store.close)

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.record)

    @cached_property
    def margins(self) -> Margins:
        return Margins(self.tally)

    @cached_property
    def standings(self) -> Standings:
        return Standings(self.tally, self.margins)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return frames.leaderboard(self.tally, self.margins, self.standings)

    @cached_property
    def head_to_head(self) -> pd.DataFrame:
        return frames.head_to_head(self.tally, self.margins, list(self.leaderboard["agent"]))

    @cached_property
    def faults(self) -> pd.DataFrame:
        return frames.faults(self.record)
