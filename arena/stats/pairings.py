"""Sums for each pair that met in a ladder. They take room for those pairs only."""

from collections.abc import Container, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from arena.stats.record import CountedTable, Games
from arena.stats.strengths import Pairings, Strengths

# A lead is half the difference of the two returns, and points are 1 for a win. Both are the first
# entrant's, as a mean over a deal's seatings.
COLUMNS = [
    *("first", "second", "deals", "games", "lead", "lead_squares", "points", "points_squares"),
    *("wins", "losses", "draws", "exact_deals", "adjusted_deals", "clean_games"),
    *(f"{name}_{side}" for side in ("first", "second") for name in ("mean", "raw", "clean")),
]


class PairSums:
    def __init__(self, labels: Sequence[str], seats: int) -> None:
        self.labels, self._seats = labels, seats
        self._numbers = {label: number for number, label in enumerate(labels)}
        self._places: dict[tuple[int, int], int] = {}
        self._rows = np.zeros((64, len(COLUMNS)))
        self.stake = 1e-9  # the largest lead in one game

    def add(self, table: CountedTable, games: Games) -> None:
        played, clean = games.played, games.played & ~games.faulted.any(axis=1)
        counts = played.sum(axis=0)
        raw = {k: table.own(k, games.returns)[:, 0] for k in table.members}
        scores = {k: table.scores(games, k) for k in table.members}
        if table.sampled or table.exact is None:
            means = {k: table.own(k, games.adjusted)[:, 0].sum(axis=0) / counts for k in raw}
        else:
            means = {k: np.full(table.deals, table.own(k, table.exact).mean()) for k in raw}
        adjusted = games.adjusted is not games.returns
        for one, other in combinations(table.members, 2):
            with np.errstate(invalid="ignore"):
                gap = scores[one] - scores[other]
            wins, draws = gap > 1e-9, np.abs(gap) <= 1e-9
            points = (wins + draws / 2 + np.isnan(gap) * played / 2).sum(axis=0) / counts
            lead = (means[one] - means[other]) / 2
            self.stake = max(self.stake, np.abs(raw[one] - raw[other]).max() / 2, abs(lead.mean()))
            self._row(one, other)[2:] += [
                *(table.deals, counts.sum(), lead.sum(), lead @ lead),
                *(points.sum(), points @ points, wins.sum(), (gap < -1e-9).sum(), draws.sum()),
                *(table.deals * (not table.sampled), table.deals * adjusted, clean.sum()),
                *(each.sum() for k in (one, other) for each in (means[k], raw[k], raw[k][clean])),
            ]

    def _row(self, one: str, other: str) -> np.ndarray:
        pair = self._numbers[one], self._numbers[other]
        place = self._places.setdefault(pair, len(self._places))
        if place == len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
        row: np.ndarray = self._rows[place]
        row[:2] = pair
        return row

    def deals_between(self, one: int, other: int) -> float:
        place = self._places.get((min(one, other), max(one, other)))
        return 0 if place is None else float(self._rows[place, COLUMNS.index("deals")])

    def frame(self, without: Container[str] = ()) -> pd.DataFrame:
        rows = pd.DataFrame(self._rows[: len(self._places)], columns=COLUMNS)
        rows = rows.astype({"first": int, "second": int})
        out = np.array([label in without for label in self.labels])
        return pd.DataFrame(rows[~(out[rows["first"]] | out[rows["second"]])])

    def fit(self, measure: str, without: Container[str]) -> Strengths:
        """`measure` is "lead" or "points"."""
        rows = self.frame(without)
        deals, total = rows["deals"].to_numpy(), rows[measure].to_numpy()
        score = total / deals
        squares = np.maximum(rows[f"{measure}_squares"].to_numpy() - total * score, 0)
        if measure == "lead":
            score, squares = 0.5 + score / self.stake / 2, squares / (2 * self.stake) ** 2
            if self._seats == 2:  # with more, a pair's lead varies with the company
                deals = np.where(rows["exact_deals"] == deals, np.inf, deals)
        ends = rows["first"].to_numpy(), rows["second"].to_numpy()
        return Strengths(len(self.labels), Pairings(*ends, deals, score, squares), self._seats / 2)
