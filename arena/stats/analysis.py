"""All that follows from a store, each step worked out when it is first needed."""

import weakref
from functools import cached_property

import pandas as pd

from arena.stats import frames
from arena.stats.paired_differences import PairedDifferences
from arena.stats.ranks import Ranks
from arena.stats.record import Record
from arena.stats.tally import Tally
from arena.store.sqlite import Store


class Analysis:
    """It owns the store. Its DataFrames are shared, so they must not be edited."""

    def __init__(self, store: Store) -> None:
        self.store, self.record = store, Record(store)
        weakref.finalize(self, store.close)

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.record)

    @cached_property
    def margins(self) -> PairedDifferences:
        return PairedDifferences(self.tally)

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks(self.tally, self.margins)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return frames.leaderboard(self.tally, self.margins, self.ranks)

    @cached_property
    def head_to_head(self) -> pd.DataFrame:
        return frames.head_to_head(self.tally, self.margins, list(self.leaderboard["agent"]))

    @cached_property
    def faults(self) -> pd.DataFrame:
        return frames.faults(self.record)
