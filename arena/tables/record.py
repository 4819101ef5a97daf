"""The games that count: the store's current tables, each cut at its deal limit or its stop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arena.arrays import BoolArray, FloatArray
from arena.seeds import BLOCK
from arena.tournament.blocks import FaultRecord, find_stop, read_returns
from arena.tournament.store import Store, StoredTable


class Games(NamedTuple):
    """Some consecutive deals at one table."""

    returns: FloatArray  # [seating, seat, deal], 0 where not played
    played: BoolArray  # [seating, deal]
    faulted: BoolArray  # [seating, seat, deal]


class CountedTable:
    def __init__(self, store: Store, table: StoredTable, deals: int, faults: list[FaultRecord]):
        self._store, self._id = store, table.id
        self.seatings, self.members, self.exact = table.seatings, table.members, table.exact
        self.stop = find_stop(table.seatings, (fault for fault in faults if fault.deal < deals))
        self.deals = self.stop.deal + 1 if self.stop else min(deals, store.deals_played(table.id))
        last = self.stop[:2] if self.stop else (self.deals - 1, len(table.seatings))
        self.faults = [fault for fault in faults if fault[:2] <= last]
        # For each member, where it sits: [seating, copy].
        self.seats = {
            label: np.array([[s for s, k in enumerate(row) if k == label] for row in self.seatings])
            for label in self.members
        }

    def games(self, deals: range) -> Games:
        """`deals` starts at the start of a block, and is cut to the deals that count."""
        count = min(deals.stop, self.deals) - deals.start
        blocks = range(deals.start // BLOCK, -(-(deals.start + count) // BLOCK))
        shape = len(self.seatings), len(self.seatings[0])
        stored = read_returns(self._store.returns(self._id, blocks), shape[0] * shape[1] * BLOCK)
        returns = np.moveaxis(stored.reshape(-1, *shape, BLOCK), 0, 2).reshape(*shape, -1)
        returns = returns[:, :, :count]
        played = np.ones((shape[0], count), np.bool_)
        if self.stop and self.stop.deal in deals:
            played[self.stop.seating + 1 :, -1] = False
            returns = np.where(played[:, None], returns, 0)
        faulted = np.zeros(returns.shape, np.bool_)
        for fault in self.faults:
            if fault.deal in deals:
                faulted[fault.seating, fault.seat, fault.deal - deals.start] = True
        return Games(returns, played, faulted)

    def own(self, label: str, by_seat: np.ndarray) -> np.ndarray:
        """An entrant's part. [seating, seat, ...] -> [seating, copy, ...]."""
        part: np.ndarray = by_seat[np.arange(len(self.seatings))[:, None], self.seats[label]]
        return part


class Record:
    def __init__(self, store: Store) -> None:
        info = store.info()
        assert info is not None
        self.info = info
        self.labels = [entrant.label for entrant in store.entrants()]
        self.measurements = {label: found for label, (_, found) in store.measurements().items()}
        faults = store.faults()
        self.tables = [
            CountedTable(store, table, info.deals, faults[table.id]) for table in store.tables()
        ]
        self.has_faults = any(table.faults for table in self.tables)
        self.disqualified = {
            label for table in self.tables if table.stop for label in table.stop.disqualified
        }

    def stretches(self, size: int) -> Iterator[tuple[range, list[CountedTable]]]:
        """The deals, about `size` at a time, with the tables that played any of them."""
        size = max(1, size // BLOCK) * BLOCK
        for first in range(0, max(table.deals for table in self.tables), size):
            yield range(first, first + size), [t for t in self.tables if t.deals > first]
