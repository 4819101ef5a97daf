"""Sum the games, a chunk of deals at a time, so that memory does not grow with them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import nan
from statistics import fmean

import numpy as np

from arena.stats.parts import Pair, Role, Whose
from arena.stats.record import CountedTable, Games, Record
from arena.stats.return_range import ReturnRange
from arena.support.arrays import FloatArray, IntArray
from arena.support.seeds import BLOCK

BATCHES = 50  # the deals are split into this many, for the bootstrap
RUNS = (1, 2, 4, 10, 20, 50)  # consecutive deals in one batch; each divides a block evenly
NUMBERS_A_CHUNK = 200_000
PAID, CLEAN, SAMPLE = range(3)  # all games; those without a fault; those that repeat none, adjusted


@dataclass
class Sums:
    """An entrant's games at some tables. Where it has copies, each of its sides is a row."""

    games: int = 0
    rows: float = 0
    total: float = 0
    clean_rows: float = 0  # in games without a fault
    clean_total: float = 0

    def add(self, other: "Sums") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


@dataclass
class Meeting:
    """One entrant against another, or beside it in a co-operative game, or on one side."""

    sums: Sums
    wins: int = 0
    draws: int = 0
    # Tables weigh by the sides that it holds in a deal, however many deals each played.
    weight: float = 0
    mean: float = 0
    welfare: float = 0
    exact: float = 0  # NaN if any table has no exact figure
    sampled: bool = False
    adjusted: bool = False
    stake: float = 0  # the largest size of a return
    deals: int = 0  # the most that a sampled table played
    repeats: bool = False  # whether any table's deals do
    win_rate: float = 0  # a draw is half a win
    rated_games: float = 0  # what its tables weigh in `win_rate`


class Tally:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.overall: defaultdict[str, Sums] = defaultdict(Sums)
        self.meetings: defaultdict[Pair, Meeting] = defaultdict(lambda: Meeting(Sums()))
        self.roles: defaultdict[Role, Meeting] = defaultdict(lambda: Meeting(Sums()))
        self.constant_sum = record.info.constant_sum is not None  # until a game shows otherwise
        self.ranges: dict[CountedTable, ReturnRange] = {}  # of the sampled tables
        # Total returns by [kind, seating, seat], and the games in them by [kind, seating].
        self._totals: dict[CountedTable, tuple[FloatArray, FloatArray]] = {}
        # By batch, for each sorted pair: the first's points and their games, without repeats.
        self.points: defaultdict[Pair, FloatArray] = defaultdict(lambda: np.zeros((2, BATCHES)))
        self._table_points = defaultdict[tuple[CountedTable, Pair], float](float)
        self._batches = defaultdict[tuple[CountedTable, Pair], FloatArray](
            lambda: np.zeros((2, BATCHES))
        )
        counted = [t for t in record.tables if self.counts_for(None, t.members)]
        self._longest = max([1, *(t.deals for t in counted)])
        fewest = min((t.deals for t in counted if t.sampled or not t.decision), default=0)
        self._unit = next((n for n in RUNS if n * BATCHES >= fewest), BLOCK)

        self.width = max(len(t.seatings) * record.info.num_players for t in record.tables)
        for deals, tables in record.chunks(NUMBERS_A_CHUNK // self.width):
            for table in tables:
                self._add(table, table.games(deals), deals.start)
        for table in self._totals:
            self._fold(table)
        while self._batches:
            (table, pair), batches = self._batches.popitem()
            self.points[pair] += self.at_full_length(table, batches)
        self.meetings.default_factory = self.roles.default_factory = None
        for meeting in (*self.meetings.values(), *self.roles.values()):
            meeting.mean /= meeting.weight
            meeting.welfare /= meeting.weight
            meeting.exact /= meeting.weight
            meeting.win_rate /= meeting.rated_games or nan
        sizes = {
            table: self.stretch(table) * table.deals * len(table.seatings)
            for table in record.tables
            if table.deals and self.counts_for(None, table.members)
        }
        games = sum(sizes.values())
        self.seat_weights = {table: size / games for table, size in sizes.items()}
        self.opponents = {
            label: [
                k for k in record.labels if (label, k) in self.meetings and self.ranks(label, k)
            ]
            for label in record.labels
        }

    def in_blocks(self, batches: FloatArray) -> FloatArray:
        """[..., BATCHES] -> fewer batches, each of whole blocks."""
        merged: FloatArray = np.add.reduceat(batches, range(0, BATCHES, BLOCK // self._unit), -1)
        return merged

    def mean(self, label: str) -> float:
        means = [self.meetings[label, other].mean for other in self.opponents[label]]
        return fmean(means) if means else nan

    def raw_mean(self, table: CountedTable, whose: Whose) -> float:
        total, rows = self._part_of(table, whose, PAID)
        return total / rows

    def sample_mean(self, table: CountedTable, whose: Whose) -> float:
        """At a sampled table."""
        total, rows = self._part_of(table, whose, SAMPLE)
        return total / rows

    def sample_rows(self, table: CountedTable, whose: Whose) -> float:
        """The weight of the games in `sample_mean`."""
        return self._part_of(table, whose, SAMPLE)[1]

    def _part_of(self, table: CountedTable, whose: Whose, kind: int) -> tuple[float, float]:
        part, (totals, games) = table.parts[whose], self._totals[table]
        return float(part.sums(totals[kind])), float(part.by_seating @ games[kind])

    def _mean_at(self, table: CountedTable, whose: Whose) -> float:
        if table.sampled or table.exact is None:
            return self.sample_mean(table, whose)
        return float(table.parts[whose].mean(table.exact))

    def _welfare_at(self, table: CountedTable, whose: Whose) -> float:
        """What all seats earn together in its games, worked out as its mean is."""
        weights, (totals, games) = table.parts[whose].by_seating, self._totals[table]
        if table.sampled or table.exact is None:
            return float(weights @ totals[SAMPLE].sum(axis=1) / (weights @ games[SAMPLE]))
        return float(weights @ table.exact.sum(axis=1) / weights.sum())

    def seat_means(self) -> list[float]:
        return [
            sum(weight * self._mean_at(table, seat) for table, weight in self.seat_weights.items())
            for seat in range(self.record.info.num_players)
        ]

    def ranks(self, label: str, other: str) -> bool:
        """Whether its games with the other go into an entrant's mean."""
        is_wanted = (label == other) == self.record.info.sides.ranks_self_play
        return is_wanted and self.counts_for(label, (other,))

    def counts_for(self, label: str | None, company: tuple[str, ...] | set[str]) -> bool:
        """A disqualified entrant's tables are left out of the others' figures."""
        out = self.record.disqualified
        return label in out or out.isdisjoint(company)

    def pairs_at(self, table: CountedTable, label: str) -> Iterator[Pair]:
        """A table that stopped in its first deal may have played none of a pair's seatings."""
        for other in table.parts.others(label):
            counts = self.counts_for(label, set(table.members) - {other})
            if counts and self._has_played(table, (label, other)):
                yield label, other

    def roles_at(self, table: CountedTable, label: str) -> list[Role]:
        if not any(self.ranks(*pair) for pair in self.pairs_at(table, label)):
            return []
        return [role for role in table.parts.roles(label) if self._has_played(table, role)]

    def _has_played(self, table: CountedTable, whose: Whose) -> bool:
        return table.deals > 1 or self._part_of(table, whose, PAID)[1] > 0

    def _add(self, table: CountedTable, games: Games, first: int) -> None:
        if table not in self._totals:
            shape = 3, *games.returns.shape[:2]
            self._totals[table] = np.zeros(shape), np.zeros(shape[:2])
        totals, counts = self._totals[table]
        clean = games.played & ~games.faulted.any(axis=1)
        if self.constant_sum and (total := self.record.info.constant_sum) is not None:
            sums = games.returns.sum(axis=1)
            sums = sums[clean] if table.faults else sums
            low, high = sums.min(initial=total), sums.max(initial=total)
            self.constant_sum = max(high - total, total - low) < 1e-6
        paid = games.returns.sum(axis=2)
        totals[PAID] += paid
        totals[CLEAN] += (games.returns * clean[:, None]).sum(axis=2) if table.faults else paid
        for kind, chosen in ((PAID, games.played), (CLEAN, clean)):
            counts[kind] += [np.count_nonzero(row) for row in chosen]  # quicker than by an axis
        if table.sampled and (deals := table.distinct_deals - first) > 0:
            self.ranges.setdefault(table, ReturnRange(self.record.info)).add(games.returns)
            totals[SAMPLE] += games.adjusted[:, :, :deals].sum(axis=2)
            counts[SAMPLE] += np.count_nonzero(games.played[:, :deals], axis=1)
        pairs = [pair for label in table.members for pair in self.pairs_at(table, label)]
        for pair in pairs:
            self.meetings[pair].adjusted |= games.adjusted is not games.returns
        if not self.record.info.sides.is_cooperative:
            self._add_results(table, games, pairs, first)

    def _add_results(
        self, table: CountedTable, games: Games, pairs: list[Pair], first: int
    ) -> None:
        distinct = table.distinct_deals - first
        counts = distinct > 0 and self.counts_for(None, table.members)
        whose = {table.parts[k]: k for pair in pairs for k in (pair, pair[::-1])}
        scores = {part: table.scores(games, pair) for part, pair in whose.items()}
        with np.errstate(invalid="ignore"):
            leads = {
                pair: scores[table.parts[pair]] - scores[table.parts[pair[::-1]]]
                for pair in {min(pair, pair[::-1]) for pair in pairs}
            }
        for pair, lead in leads.items():
            wins, losses = lead > 1e-9, lead < -1e-9
            won, lost = int(np.count_nonzero(wins)), int(np.count_nonzero(losses))
            drawn = lead.size - int(np.count_nonzero(np.isnan(lead))) - won - lost
            for each, own in ((pair, won), (pair[::-1], lost)):
                if each in pairs:
                    self.meetings[each].wins += own
                    self.meetings[each].draws += drawn
                    self._table_points[table, each] += own + drawn / 2
            if counts and pair in pairs:
                met = games.played & table.parts[pair].seated[:, None]
                halves = met.view(np.int8) + wins - losses  # if both forfeit, neither wins
                self._batches[table, pair] += [
                    self._by_batch(halves[:, :distinct], first) / 2,
                    self._by_batch(met[:, :distinct], first),
                ]

    def batch_of(self, deals: IntArray) -> IntArray:
        return deals // self._unit % BATCHES

    def _by_batch(self, counts: np.ndarray, first: int) -> FloatArray:
        """[seating, deal] -> [BATCHES]."""
        per_deal = counts.sum(axis=0, dtype=np.int32)
        units = np.add.reduceat(per_deal, np.arange(0, len(per_deal), self._unit), dtype=np.int32)
        batches = self.batch_of(first + self._unit * np.arange(len(units)))
        return np.asarray(np.bincount(batches, units, BATCHES), float)

    def stretch(self, table: CountedTable) -> float:
        """How many games each of a table's stands for, where tables stop when they are decided.

        Clear results stop first, so the level tables would otherwise outweigh them.
        """
        return self._longest / table.deals if table.decision else 1

    def at_full_length(self, table: CountedTable, batches: FloatArray) -> FloatArray:
        """A table's batches, as if it had played as long as the longest, at the same rate.

        Each keeps its deviation from that rate, so the doubt is that of the games played. The
        last row has the games.
        """
        if not table.decision or table.period:
            return batches
        sums = batches * self.stretch(table)
        rates = sums.sum(axis=1, keepdims=True) / sums[-1].sum()
        return np.asarray(sums + rates * (sums[-1].mean() - sums[-1]))

    def _sums_at(self, table: CountedTable, whose: Whose) -> Sums:
        games = int(self._totals[table][1][PAID] @ table.parts[whose].seated)
        paid, clean = (self._part_of(table, whose, kind)[::-1] for kind in (PAID, CLEAN))
        return Sums(games, *paid, *clean)

    def _fold(self, table: CountedTable) -> None:
        stretch, is_cooperative = self.stretch(table), self.record.info.sides.is_cooperative
        for label in table.members:
            if roles := self.roles_at(table, label):
                self.overall[label].add(self._sums_at(table, label))
            for role in roles:
                self._fold_into(self.roles[role], table, role)
            for pair in self.pairs_at(table, label):
                games = self._fold_into(meeting := self.meetings[pair], table, pair)
                meeting.welfare += table.parts[pair].total * self._welfare_at(table, pair)
                meeting.rated_games += 0 if is_cooperative else stretch * games
                meeting.win_rate += stretch * self._table_points[table, pair]

    def _fold_into(self, meeting: Meeting, table: CountedTable, whose: Whose) -> int:
        """Returns the number of its games at that table."""
        part, sums = table.parts[whose], self._sums_at(table, whose)
        meeting.sums.add(sums)
        meeting.weight += part.total
        meeting.mean += part.total * self._mean_at(table, whose)
        meeting.exact += nan if table.exact is None else float(part.sums(table.exact))
        if table.sampled:
            meeting.sampled = True
            meeting.stake = max(meeting.stake, self.ranges[table].stake)
            meeting.deals = max(meeting.deals, table.deals)
            meeting.repeats |= table.period is not None
        return sums.games
