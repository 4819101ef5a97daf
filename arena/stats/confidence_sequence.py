"""`until_decided`: stop a table once a confidence sequence on its own games settles each lead."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from arena.core.arrays import FloatArray
from arena.core.seeds import BLOCK
from arena.stats.confidence_intervals import SamplingError
from arena.store.sqlite import StoredTable

FEWEST_BLOCKS = 5  # with fewer, a choice that an agent makes once a block passes for strength


class Lead(NamedTuple):
    """Half of one entrant's return less another's. In a zero-sum duel that is its return."""

    mean: float
    margin: float

    @property
    def settled(self) -> bool:
        return abs(self.mean) > self.margin + 1e-9

    def within(self, draw: float) -> bool:
        return abs(self.mean) + self.margin <= draw


class Decision:
    """Takes a table's whole blocks in order, until every lead is settled or within `draw` of 0."""

    def __init__(self, table: StoredTable, draw: float, raw: bool) -> None:
        self._table, self._draw, self._raw = table, draw, raw
        self._pairs = list(combinations(table.members, 2))
        self._sums = np.zeros((3, len(self._pairs)))  # of leads, their squares, and blocks' squares
        self._stake = 0.0
        self.deals = 0
        self.made = False
        self.leads: dict[tuple[str, str], Lead] = {}

    def add(self, returns: FloatArray, variates: FloatArray | None) -> None:
        """Each is [seating, seat, BLOCK]."""
        table = self._table
        self.deals += BLOCK
        if table.exact and not self._raw:
            exact = self._leads(np.array(table.exact)[:, :, None])[:, 0].tolist()
            self.leads = {
                pair: Lead(mean, 0) for pair, mean in zip(self._pairs, exact, strict=True)
            }
            self.made = True
            return
        leads = self._leads(returns if variates is None or self._raw else returns - variates)
        totals = leads.sum(axis=1)
        self._sums += totals, np.square(leads).sum(axis=1), np.square(totals)
        self._stake = max(self._stake, float(np.abs(returns).max()))
        self.leads = dict(zip(self._pairs, map(self._lead, *self._sums.tolist()), strict=True))
        self.made = self.deals >= FEWEST_BLOCKS * BLOCK and all(
            lead.settled or lead.within(self._draw) for lead in self.leads.values()
        )

    def _leads(self, returns: FloatArray) -> FloatArray:
        table = self._table
        means = {label: table.own(label, returns).mean(axis=(0, 1)) for label in table.members}
        return np.array([(means[one] - means[other]) / 2 for one, other in self._pairs])

    def _lead(self, total: float, squares: float, block_squares: float) -> Lead:
        deals, mean = self.deals, total / self.deals
        among = (block_squares - BLOCK * total * mean) / deals**2
        error = SamplingError(
            (squares - total * mean) / deals**2, deals, among, among / BLOCK, deals // BLOCK
        )
        return Lead(mean, error.anytime_margin(self._stake))
