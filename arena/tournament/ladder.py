"""A ladder's tables: those of a round robin in a random order, so any first part is a fair sample.

A pass seats every group of entrants once. No result changes the order, so any run finds the same
tables, and an entrant that lacks some of them gets those first.
"""

import heapq
import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, count, takewhile
from statistics import median
from typing import TypeVar

from arena.play.sides import Sides
from arena.play.table import Seating, Table
from arena.stats.record import CountedTable, Forfeits
from arena.support.seeds import BLOCK, stream
from arena_kernels.errors import ArenaError

DEALS_EACH, DEALS_EACH_WITH_MORE_SEATS = 50, 20  # by default
CAUGHT_UP = 0.9  # of the usual number of tables

T = TypeVar("T", bound=Table)


def games_of(table: Table) -> int:
    return table.own_deals * len(table.seatings)


def within(tables: Sequence[T], budget: float) -> list[T]:
    """The first tables that fit in so many games."""
    fitting = takewhile(lambda total: total <= budget, accumulate(map(games_of, tables)))
    return [table for table, _ in zip(tables, fitting, strict=False)]


def _evenly(tables: Sequence[T]) -> list[T]:
    """Reorder tables, so that the next is always the earliest of an entrant that has had fewest."""
    own, had, taken = defaultdict[str, list[T]](list), Counter[str](), dict[T, None]()
    for table in sorted(tables, key=lambda table: table.round)[::-1]:
        for label in table.members:
            own[label].append(table)
    waiting = [(0, label) for label in sorted(own)]
    while waiting:
        so_far, label = heapq.heappop(waiting)
        if so_far == had[label] and (table := own[label].pop()) not in taken:
            taken[table] = None
            had.update(table.members)
        if own[label]:
            heapq.heappush(waiting, (had[label], label))
    return list(taken)


class Ladder:
    """`learners` may keep something from game to game. `deals` and `games` are the options."""

    def __init__(
        self,
        labels: Collection[str],
        sides: Sides,
        seed: int,
        learners: Collection[str],
        deals: int | None,
        games: int | None,
    ) -> None:
        self._ring = sorted(labels, key=lambda label: stream("ladder", seed, label))
        self._sides, self._size = sides, sides.group_size
        self._seed, self._learners = seed, set(learners)
        self._deals, self._budget = deals, games or math.inf
        self._forfeits = Forfeits()

    def add(self, table: CountedTable) -> None:
        self._forfeits.add(table)

    def opening(self, stored: Sequence[Table]) -> list[Table]:
        """The stored tables that fit in the budget, or else the first round.

        If new entrants could not catch up in what is left, the others' latest tables make room.
        """
        owed, left = self._owed(stored), self._budget - sum(map(games_of, stored))
        known = [*stored, *owed] if left < CAUGHT_UP * sum(map(games_of, owed)) else stored
        kept = set(within(_evenly(known), self._budget))
        tables = [table for table in known if table in kept] or next(self.rounds([]), [])
        if not tables:
            raise ArenaError(
                f"{self._budget:,} games are too few for one table in all its seatings"
                + f". An entrant that may learn plays {BLOCK} deals at a table, unless you give "
                "deals." * bool(self._learners and not self._deals)
            )
        return tables

    def _owed(self, stored: Sequence[Table]) -> list[Table]:
        """The tables that would give the entrants with none as many as is usual."""
        seated, owed = _Seated(stored), list[Table]()
        newcomers = set(self._ring).difference(seated.rounds)
        if not (stored and newcomers):
            return owed
        usual = seated.usual(list(seated.rounds))
        for tables in self._missing(stored):
            for table in tables:
                if any(k in newcomers and seated.tables(k) < usual for k in table.members):
                    owed.append(table)
                    seated.add(table)
            if min(map(seated.tables, newcomers)) >= usual:
                break
        return owed

    def rounds(self, scheduled: Sequence[Table]) -> Iterator[list[Table]]:
        """The tables that follow those `scheduled`. `add` each round before asking for the next."""
        left = self._budget - sum(map(games_of, scheduled))
        for planned in self._missing(scheduled):
            if fitting := within(planned, left):
                yield fitting
            left -= sum(map(games_of, planned))
            if left <= 0:
                return

    def _missing(self, scheduled: Sequence[Table]) -> Iterator[list[Table]]:
        seated = _Seated(scheduled)
        due = Counter[str]()  # each entrant's tables in the order so far
        dealt, numbers = 0.0, count(1)  # and an entrant's deals there, if nobody learns
        wanted = (self._deals or 1) * (DEALS_EACH, DEALS_EACH_WITH_MORE_SEATS)[self._size > 2]
        veterans = list(seated.rounds)
        has_newcomers = bool(veterans) and (
            min(map(seated.tables, self._playing()), default=0) < CAUGHT_UP * seated.usual(veterans)
        )
        for passes, turn in self._turns():
            catching_up = has_newcomers and due[self._ring[0]] < seated.usual(veterans)
            if self._budget == math.inf and dealt >= wanted and not catching_up:
                return
            lengths = {k: [self._length(n, k) for n in range(passes)] for k in (False, True)}
            dealt += lengths[False][-1] * len(turn) * self._size / len(self._ring)
            for groups in _in_rounds(turn):
                number, playing, tables = next(numbers), self._playing(), []
                if len(playing) < self._size:
                    return
                for group in groups:
                    due.update(group)
                    own = lengths[not self._learners.isdisjoint(group)]
                    # The order changes with the field, and then most have had their tables already.
                    is_due = passes > 1 or any(seated.tables(k) < due[k] for k in group)
                    if is_due and seated.deals[group] < sum(own) and playing.issuperset(group):
                        seatings = self._sides.seatings_of(group, self._seed)
                        free = seated.free_round(group, number)
                        tables.append(Table(seatings, round=free, own_deals=own[-1]))
                        seated.add(tables[-1])
                yield tables

    def _playing(self) -> set[str]:
        return set(self._ring) - self._forfeits.disqualified()

    def _length(self, earlier_passes: int, has_a_learner: bool) -> int:
        """A table's deals. A learner gets as long a life as in a round robin."""
        doubled = 1 << min(earlier_passes, BLOCK.bit_length())
        return self._deals or (BLOCK if has_a_learner else min(doubled, BLOCK))

    def _turns(self) -> Iterator[tuple[int, list[Seating]]]:
        """A pass's number, and one group with its turns about the ring, which seat all equally."""
        rng, size = random.Random(stream("ladder", self._seed)), len(self._ring)
        for passes in count(1):
            seen, left = set[tuple[int, ...]](), math.comb(size, self._size)
            while left:
                places = rng.sample(range(size), self._size)
                shape = min(tuple(sorted((k - first) % size for k in places)) for first in places)
                if shape not in seen:
                    seen.add(shape)
                    turned = ((self._ring[(k + by) % size] for k in places) for by in range(size))
                    groups = list(dict.fromkeys(tuple(sorted(each)) for each in turned))
                    left -= len(groups)
                    yield passes, groups


def _in_rounds(groups: list[Seating]) -> Iterator[list[Seating]]:
    """A round's tables share their deals, so nobody sits at two of them."""
    while groups:
        now, later, busy = list[Seating](), list[Seating](), set[str]()
        for group in groups:
            if busy.isdisjoint(group):
                now.append(group)
                busy.update(group)
            else:
                later.append(group)
        yield now
        groups = later


class _Seated:
    """What has been scheduled: each entrant's rounds, and each group's deals."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.rounds, self.deals = defaultdict[str, set[int]](set), Counter[Seating]()
        for table in tables:
            self.add(table)

    def add(self, table: Table) -> None:
        self.deals[table.members] += table.own_deals
        for label in table.members:
            self.rounds[label].add(table.round)

    def tables(self, label: str) -> int:
        return len(self.rounds[label])

    def usual(self, labels: Sequence[str]) -> float:
        return median(map(self.tables, labels))

    def free_round(self, group: Seating, first: int) -> int:
        return next(n for n in count(first) if not any(n in self.rounds[k] for k in group))
