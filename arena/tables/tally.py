"""Add the games up, a stretch of deals at a time, so that memory does not grow with their number.

The deal is the unit of the intervals: its seatings are not independent, and neither are the tables,
which all meet the same deals. So each deal's deviations are summed first, and only then squared.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import permutations
from math import nan

import numpy as np
from scipy.special import fdtri, stdtrit

from arena.arrays import FloatArray
from arena.seeds import BLOCK
from arena.tables.record import CountedTable, Games, Record

Pair = tuple[str, str]


@dataclass
class Sums:
    """An entrant's games at some tables. Where it has copies, each of its seats is a row."""

    games: int = 0
    rows: int = 0
    total: float = 0
    clean_rows: int = 0  # in games without a fault
    clean_total: float = 0
    welfare: float = 0
    exact_total: float = 0  # NaN once any table has no exact figure

    def add(self, other: "Sums") -> None:
        for field in fields(self):
            setattr(self, field.name, getattr(self, field.name) + getattr(other, field.name))

    @property
    def mean(self) -> float:
        return self.total / self.rows if self.rows else nan


@dataclass
class Spread:
    """The deals' parts in the error of one mean."""

    squares: float = 0
    deals: int = 0
    block_squares: float = 0  # of each block's sum
    between: float = 0  # the part of `squares` that the blocks' means account for
    blocks: int = 0

    def add(self, deviations: FloatArray) -> None:
        firsts = np.arange(0, len(deviations), BLOCK)
        block_squares = np.square(np.add.reduceat(deviations, firsts))
        self.squares += float(np.square(deviations).sum())
        self.deals += len(deviations)
        self.block_squares += float(block_squares.sum())
        self.between += float((block_squares / np.minimum(len(deviations) - firsts, BLOCK)).sum())
        self.blocks += len(firsts)

    @property
    def margin(self) -> float:
        """Half the width of Student's 95% interval.

        An agent lives for a block, so what it learns or picks at the start ties its deals together.
        Where an analysis of variance shows that beyond doubt, the block is the unit instead.
        """
        if self.deals < 2:
            return nan
        by_deal = _margin(self.squares, self.deals)
        among, within = self.blocks - 1, self.deals - self.blocks
        if among and within:
            limit = fdtri(among, within, 0.999) * (self.squares - self.between) / within
            if self.between / among > limit:
                return max(by_deal, _margin(self.block_squares, self.blocks))
        return by_deal


def _margin(squares: float, units: int) -> float:
    return float(stdtrit(units - 1, 0.975) * np.sqrt(squares * units / (units - 1)))


class Tally:
    def __init__(self, record: Record) -> None:
        self._record = record
        self.overall: defaultdict[str, Sums] = defaultdict(Sums)
        self.pairs: defaultdict[Pair, Sums] = defaultdict(Sums)
        self.wins: defaultdict[Pair, int] = defaultdict(int)
        self.draws: defaultdict[Pair, int] = defaultdict(int)
        self.pair_spreads: defaultdict[Pair, Spread] = defaultdict(Spread)
        self.spreads: defaultdict[str, Spread] = defaultdict(Spread)
        self.lowest = np.inf  # of the returns in games without a fault
        self.constant_sum = record.info.constant_sum is not None  # until a game shows otherwise
        # A pair's deviations are held until its last table, which with two seats is its only one.
        meetings = Counter(pair for t in record.tables for pair in permutations(t.members, 2))
        held = len(record.labels) + sum(count > 1 for count in meetings.values())
        width = max(len(t.seatings) * record.info.num_players for t in record.tables)
        stretch = min(200_000 // width, 4_000_000 // held)
        for deals, tables in record.stretches(stretch):
            for table in tables:
                self._add(table, table.games(deals))
        self.opponents = {
            label: [
                other
                for other in record.labels
                if (label, other) in self.pairs and self._counts_for(label, {other})
            ]
            for label in record.labels
        }
        for deals, tables in record.stretches(stretch):
            self._add_deviations(deals, tables)

    def _counts_for(self, label: str, company: set[str]) -> bool:
        """A disqualified entrant's tables are left out of the others' figures."""
        out = self._record.disqualified
        return label in out or not company & out

    def _pairs_at(self, table: CountedTable, label: str) -> Iterator[Pair]:
        for other in table.members:
            if other != label and self._counts_for(label, set(table.members) - {other}):
                yield label, other

    def _add(self, table: CountedTable, games: Games) -> None:
        count = int(np.count_nonzero(games.played))
        clean = games.played & ~games.faulted.any(axis=1)
        welfare = float(games.returns.sum())
        if self._record.has_faults:
            self.lowest = games.returns.min(where=clean[:, None], initial=self.lowest)
        if self.constant_sum:
            excess = np.abs(games.returns.sum(axis=1) - self._record.info.constant_sum)
            self.constant_sum = excess.max(where=clean, initial=0) < 1e-6
        scores = {}
        for label in table.members:
            own = table.own(label, games.returns)
            copies, totals = own.shape[1], own.sum(axis=1)
            exact = table.own(label, np.array(table.exact)).mean() if table.exact else nan
            sums = Sums(
                count,
                count * copies,
                float(totals.sum()),
                int(np.count_nonzero(clean)) * copies,
                float((totals * clean).sum()),
                welfare,
                float(exact) * count * copies,
            )
            if self._counts_for(label, set(table.members)):
                self.overall[label].add(sums)
            for pair in self._pairs_at(table, label):
                self.pairs[pair].add(sums)
            # An offender loses to everyone, other offenders included; NaN neither wins nor draws.
            offended = table.own(label, games.faulted).any(axis=1) | ~games.played
            scores[label] = np.where(offended, -np.inf, totals / copies)
        for label in table.members:
            for pair in self._pairs_at(table, label):
                with np.errstate(invalid="ignore"):
                    lead = scores[label] - scores[pair[1]]
                self.wins[pair] += int(np.count_nonzero(lead > 1e-9))
                self.draws[pair] += int(np.count_nonzero(np.abs(lead) <= 1e-9))

    def _add_deviations(self, deals: range, tables: list[CountedTable]) -> None:
        by_pair: dict[Pair, FloatArray] = {}
        by_label: dict[str, FloatArray] = {}
        last = {pair: table for table in tables for pair in permutations(table.members, 2)}
        for table in tables:
            games = table.games(deals)
            for label in table.members:
                own = table.own(label, games.returns)
                totals, rows = own.sum(axis=(0, 1)), games.played.sum(axis=0) * own.shape[1]
                for pair in self._pairs_at(table, label):
                    sums = self.pairs[pair]
                    deviations = (totals - sums.mean * rows) / sums.rows
                    if self._counts_for(label, {pair[1]}):
                        share = deviations / len(self.opponents[label])
                        by_label[label] = _padded_sum(by_label.get(label), share)
                    by_pair[pair] = _padded_sum(by_pair.get(pair), deviations)
            for pair in permutations(table.members, 2):
                if last[pair] is table and pair in by_pair:
                    self.pair_spreads[pair].add(by_pair.pop(pair))
        for label, deviations in by_label.items():
            self.spreads[label].add(deviations)


def _padded_sum(total: FloatArray | None, more: FloatArray) -> FloatArray:
    """Adds in place, into the longer of the two."""
    if total is None:
        return more
    short, long = sorted((total, more), key=len)
    long[: len(short)] += short
    return long
