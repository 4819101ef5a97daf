"""Choose the games that show an entrant why it lost."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from arena.stats.analysis import Analysis
from arena.stats.parts import Pair
from arena.stats.ranks import ROUNDING
from arena.stats.record import DEALS_A_READ
from arena.store.sqlite import secret_order

MAX_OPPONENTS, MAX_GAMES = 10, 20  # to look at for one entrant, and against one opponent


class _Game(NamedTuple):
    paid: float
    deal: int
    lots: tuple[int, ...]  # its seating's places in the secret order
    table: int
    seating: int


class WorstGames:
    """Ties are broken by a secret order, since one by label would hint at who an opponent is."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis  # which keeps the store open
        self._record = record = analysis.record
        self._lots = secret_order(record.info, record.entrants)
        self._tables = defaultdict[tuple[str, str], list[int]](list)
        for number, table in enumerate(record.tables):
            for label in table.members if table.deals else ():
                for other in table.parts.others(label):
                    self._tables[label, other].append(number)
        pairs, out = analysis.head_to_head, record.disqualified
        pairs = pairs[pairs["agent"].isin(out) | ~pairs["opponent"].isin(out)]
        pairs = pairs.assign(lot=pairs["opponent"].map(self._lots))
        self.opponents: dict[str, list[str]] = {}  # the hardest first
        hardest = pairs.round({"mean_return": 9}).sort_values(["mean_return", "lot"])
        for label, other in hardest[["agent", "opponent"]].itertuples(index=False):
            self.opponents.setdefault(label, []).append(other)
        # Without a constant sum, a game counts as lost if it pays less than the entrant's mean.
        total, means = record.info.constant_sum, analysis.standings.set_index("agent")
        self._even = {
            label: mean if total is None else total / record.info.num_players
            for label, mean in means["raw_mean_return"].items()
        }

    def losses(self, label: str, count: int) -> list[int]:
        """The ids of different losses: the worst against each of the hardest opponents in turn.

        Games with the same moves are one loss, and so are forfeits with the same cause.
        """
        even, found = self._even[label] - ROUNDING, dict[Hashable, int]()
        opponents = self.opponents.get(label, [])
        lost = filter(None, (self._against(label, other, even) for other in opponents))
        for game in _in_turns(islice(lost, MAX_OPPONENTS)):
            found.setdefault(self._likeness(label, game), self._id(game))
            if len(found) == count:
                break
        return list(found.values())

    def worst(self, label: str) -> int:
        """The id of its first loss, or else of its lowest return against its hardest opponent."""
        if losses := self.losses(label, 1):
            return losses[0]
        return self._id(self._against(label, self.opponents[label][0], np.inf)[0])

    def _against(self, label: str, other: str, even: float) -> list[_Game]:
        """The worst of its forfeits and of the games that paid it less than `even`, worst first."""
        found: list[_Game] = []
        for number in self._tables[label, other]:
            found += self._at_table(number, (label, other), even)
        return sorted(found)[:MAX_GAMES]

    def _at_table(self, number: int, pair: Pair, even: float) -> list[_Game]:
        """Of equal returns the earlier deal is the worse, so a later game must pay less."""
        table, info, found = self._record.tables[number], self._record.info, list[_Game]()
        seats = table.parts[pair].weights[:, :, None] > 0
        lowest = -np.inf if table.faults or info.bounds_are_estimates else info.min_return
        for first in range(0, table.distinct_deals, DEALS_A_READ):
            bar = found[-1].paid if len(found) == MAX_GAMES else np.inf
            if bar == lowest:
                break
            games = table.games(range(first, first + DEALS_A_READ))
            own = games.returns.min(axis=1, where=seats, initial=np.inf)
            lost = games.played & (own < bar) & ((own < even) | (games.faulted & seats).any(axis=1))
            for seating, labels in enumerate(table.seatings):
                lots, deals = tuple(self._lots[k] for k in labels), lost[seating].nonzero()[0]
                worst = deals[own[seating, deals].argsort(kind="stable")[:MAX_GAMES]].tolist()
                found += [_Game(own[seating, k], first + k, lots, number, seating) for k in worst]
            found = sorted(found)[:MAX_GAMES]
        return found

    def _likeness(self, label: str, game: _Game) -> Hashable:
        table = self._record.tables[game.table]
        seats = tuple(k for k, each in enumerate(table.seatings[game.seating]) if each == label)
        for fault in table.faults:
            if fault[:2] == (game.deal, game.seating) and fault.seat in seats:
                return fault.cause
        return seats, tuple(table.moves(game.deal, game.seating))

    def _id(self, game: _Game) -> int:
        seatings = len(self._record.tables[game.table].seatings)
        return self._record.first_game_ids[game.table] + game.deal * seatings + game.seating


def _in_turns(lists: Iterator[list[_Game]]) -> Iterator[_Game]:
    """Each list's first game, then each one's second, and so on. A list is made only if needed."""
    rests = []
    for first, *rest in lists:
        yield first
        rests.append(rest)
    yield from filter(None, chain(*zip_longest(*rests)))
