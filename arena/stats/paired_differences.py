"""Margins of error for a tally's means and, by paired differences, for the gaps between them."""

from collections import Counter, defaultdict
from functools import cache
from itertools import permutations
from math import nan, sqrt
from statistics import fmean

import numpy as np

from arena.core.arrays import FloatArray
from arena.stats.confidence_intervals import ALPHA, SamplingError, block_sums, student_margin
from arena.stats.record import CountedTable, Games
from arena.stats.tally import NUMBERS_A_CHUNK, Pair, Tally, weight_of

NUMBERS_HELD = 4_000_000


class PairedDifferences:
    """Each is half the width of a 95% interval. One for an exact mean is 0."""

    def __init__(self, tally: Tally) -> None:
        self._tally, record = tally, tally.record
        self._numbers = {label: number for number, label in enumerate(record.labels)}
        self._pairs: defaultdict[Pair, SamplingError] = defaultdict(SamplingError)
        self._labels: defaultdict[str, SamplingError] = defaultdict(SamplingError)
        self._products = np.zeros((2, len(record.labels), len(record.labels)))  # by deal, by block
        self.of_label = cache(self._of_label)
        self._by_block = cache(lambda label: self._labels[label].by_block)
        # A pair's deviations are held until its last table, which with two seats is its only one.
        meetings = Counter(pair for t in record.tables for pair in permutations(t.members, 2))
        held = len(record.labels) + sum(count > 1 for count in meetings.values())
        for deals, tables in record.chunks(
            min(NUMBERS_A_CHUNK // tally.width, NUMBERS_HELD // held)
        ):
            if sampled := [table for table in tables if table.sampled]:
                self._add(deals, sampled)

    def _add(self, deals: range, tables: list[CountedTable]) -> None:
        tally = self._tally
        size = min(deals.stop, max(table.deals for table in tables)) - deals.start
        by_label, lengths = np.zeros((len(self._numbers), size)), Counter[str | Pair]()
        by_pair: defaultdict[Pair, FloatArray] = defaultdict(lambda: np.zeros(size))
        last = {pair: table for table in tables for pair in permutations(table.members, 2)}
        for table in tables:
            games = table.games(deals)
            for label in table.members:
                own, sums = table.own(label, games.adjusted), tally.table_sums[table, label]
                totals, rows = own.sum(axis=(0, 1)), games.played.sum(axis=0) * own.shape[1]
                deviations = (totals - sums.adjusted / sums.rows * rows) / sums.rows
                count, unseen = len(deviations), self._unseen(table, label, games, deviations)
                for pair in tally.pairs_at(table, label):
                    weight = weight_of(table, label) / tally.meetings[pair].weight
                    by_pair[pair][:count] += weight * deviations
                    self._pairs[pair].unseen += weight**2 * unseen
                    lengths[pair] = max(lengths[pair], count)
                    if tally.counts_for(label, pair[1:]):
                        weight /= len(tally.opponents[label])
                        by_label[self._numbers[label], :count] += weight * deviations
                        self._labels[label].unseen += weight**2 * unseen
                        lengths[label] = max(lengths[label], count)
            for pair in permutations(table.members, 2):
                if last[pair] is table and pair in by_pair:
                    self._pairs[pair].add(by_pair.pop(pair)[: lengths[pair]])
        for label, number in self._numbers.items():
            if lengths[label]:
                self._labels[label].add(by_label[number, : lengths[label]])
        for products, parts in zip(self._products, (by_label, block_sums(by_label)), strict=True):
            products += parts @ parts.T

    def _unseen(self, table: CountedTable, label: str, games: Games, errors: FloatArray) -> float:
        """After AIVAT, a good agent's remaining variance may come only from rare mistakes.

        A short run can miss those, so two pseudo-observations are added: one with the raw returns'
        variance, and a copy of the largest deviation. Otherwise half of such intervals can miss.
        """
        if games.adjusted is games.returns or self._tally.record.info.until_decided:
            return 0
        sums = self._tally.table_sums[table, label]
        deviations = table.own(label, games.returns).mean(axis=(0, 1)) - sums.total / sums.rows
        return float(deviations @ deviations) / table.deals**3 + float(np.square(errors).max())

    def of_pair(self, pair: Pair, alpha: float = ALPHA) -> float:
        if self._tally.record.info.until_decided:
            return self._pairs[pair].anytime_margin(self._tally.meetings[pair].stake, alpha)
        return self._pairs[pair].margin(alpha)

    def _of_label(self, label: str) -> float:
        """Pairings that stop early do so at their own times, so all their intervals must hold."""
        opponents = self._tally.opponents[label]
        if not opponents:
            return nan
        if self._tally.record.info.until_decided:
            return fmean(self.of_pair((label, k), ALPHA / len(opponents)) for k in opponents)
        return self._labels[label].margin()

    def resampled(self, batches: FloatArray) -> FloatArray:
        """A tally's batches, as units that are independent. Those with no games are all 0."""
        by_block = any(map(self._by_block, self._numbers))
        return self._tally.in_blocks(batches) if by_block else batches

    def of_gap(self, one: str, other: str) -> float:
        """Both met the same deals, and each other, so their errors are not independent."""
        if self._tally.record.info.until_decided:
            return self.of_label(one) + self.of_label(other)
        longest = max(self._labels[one], self._labels[other], key=lambda error: error.deals)
        if not longest.deals:
            return 0.0
        i, j = self._numbers[one], self._numbers[other]
        by_deal, by_block = (each[i, i] + each[j, j] - 2 * each[i, j] for each in self._products)
        unseen = (sqrt(self._labels[one].unseen) + sqrt(self._labels[other].unseen)) ** 2
        margin = student_margin(by_deal + unseen, longest.deals)
        if self._by_block(one) or self._by_block(other):
            return max(margin, student_margin(by_block, longest.blocks))
        return margin
