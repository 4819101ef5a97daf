"""Order a leaderboard by another measure than the mean return."""

import numpy as np
import pandas as pd

from arena_kernels.errors import ArenaError

# A measure's column, those of its interval, and 1 if more is better.
MEASURES = {
    "return": ("mean_return", "ci_low", "ci_high", 1),
    "elo": ("elo", "elo_ci_low", "elo_ci_high", 1),
    "nash": ("nash_average", None, None, 1),
    "exploitability": ("nash_conv", "nash_conv_ci_low", "nash_conv_ci_high", -1),
}


def require_measure(measure: str, schedule: str, seats: int, constant_sum: float | None) -> None:
    if measure not in MEASURES:
        raise ArenaError(f'rank_by is one of {", ".join(MEASURES)}, not "{measure}"')
    if measure != "return" and schedule == "knockout":
        raise ArenaError("a knockout ranks by the round reached, and takes no rank_by")
    if measure == "elo" and constant_sum is None:
        raise ArenaError("rank_by elo needs a game whose returns have a constant sum")
    if measure == "nash" and (constant_sum is None or seats != 2 or schedule == "ladder"):
        raise ArenaError("rank_by nash needs a round robin, of two seats and a constant sum")


def reranked(board: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Those without the figure follow, and then the disqualified. Ties keep their order.

    One entrant is surely above another if their intervals do not overlap.
    """
    column, low, high, sign = MEASURES[measure]
    values = (sign * board[column].where(~board["disqualified"])).round(9)
    rated = board.loc[values.dropna().sort_values(ascending=False, kind="stable").index].copy()
    rest = board.drop(rated.index).assign(rank_low=None, rank_high=None, tied_with_next=False)
    rest["rank"] = len(rated) + rest["rank"].rank(method="min").astype(int)
    rated["rank"] = values.rank(method="min", ascending=False)[rated.index].astype(int)
    if low and high:
        ends = [sign * rated[name].fillna(rated[column]).to_numpy(float) for name in (low, high)]
        worst, best = np.sort(np.round(ends, 9), axis=0)
        if measure == "exploitability":  # the truth may lie anywhere above a lower bound
            worst[(rated["exploitability_method"] == "lower_bound").to_numpy()] = -np.inf
        rated["rank_low"] = 1 + len(rated) - np.searchsorted(np.sort(worst), best, "right")
        rated["rank_high"] = len(rated) - np.searchsorted(np.sort(best), worst, "left")
        rated["tied_with_next"] = np.append(worst[:-1] <= best[1:], False)
    else:
        tied = rated["rank"] == rated["rank"].shift(-1)
        rated = rated.assign(rank_low=None, rank_high=None, tied_with_next=tied)
    types = {"rank_low": "Int64", "rank_high": "Int64"}
    parts = [part.astype(types) for part in (rated, rest) if len(part)]
    return pd.concat(parts, ignore_index=True).assign(deals_to_separate=np.nan)
