"""Compare methods with the seed as the unit, and rank them across games.

The ranking is that of Demšar (2006), "Statistical Comparisons of Classifiers over Multiple Data
Sets": mean ranks, with Nemenyi's critical difference.
"""

import math

import pandas as pd
from scipy import stats

LEVEL = 0.95


def student_interval(values: pd.Series, least: float = -math.inf) -> tuple[float, float, float]:
    """The mean, and its interval. One value gives no interval."""
    values = values.dropna().astype(float)
    if len(values) < 2:
        return values.mean(), math.nan, math.nan
    mean, error = values.mean(), values.std() / math.sqrt(len(values))
    margin = error * float(stats.t.ppf((1 + LEVEL) / 2, len(values) - 1))
    return mean, max(mean - margin, min(least, mean)), mean + margin


def mean_ranks(losses: pd.DataFrame) -> pd.Series:
    """[methods, games], where less is better. Ties share their ranks, and no figure comes last."""
    return losses.round(12).rank(na_option="bottom").mean(axis="columns")


def critical_difference(methods: int, games: int) -> float:
    """Mean ranks that are further apart than this differ, at 95% for all pairs together."""
    if methods < 2:
        return math.nan
    quantile = float(stats.studentized_range.ppf(LEVEL, methods, math.inf)) / math.sqrt(2)
    return quantile * math.sqrt(methods * (methods + 1) / (6 * games))
