"""The Bradley-Terry fit (Bradley and Terry 1952), as ratings on the Elo scale."""

import numpy as np
from scipy.optimize import root
from scipy.special import expit, ndtri, stdtrit

from arena.core.arrays import FloatArray, IntArray

CENTRE = 1_500
SCALE = 400 / np.log(10)
PRIOR_SD = 400  # in Elo. A normal prior keeps an entrant that wins every game finite.
PRECISION = (SCALE / PRIOR_SD) ** 2
RESAMPLES = 2_000


def elo_ratings(points: FloatArray) -> FloatArray:
    """The most probable ratings. `points[i, j]` is i's wins over j, plus half their draws."""
    games = points + points.T

    def gradient_and_hessian(strengths: FloatArray) -> tuple[FloatArray, FloatArray]:
        chances = expit(strengths[:, None] - strengths)
        gradient = (games * chances - points).sum(axis=1) + PRECISION * strengths
        return gradient, _hessian(games, chances)

    fit = root(gradient_and_hessian, np.zeros(len(points)), jac=True, method="lm", tol=1e-13)
    ratings: FloatArray = np.round(CENTRE + SCALE * (fit.x - fit.x.mean()), 3)
    return ratings


def _hessian(games: FloatArray, chances: FloatArray) -> FloatArray:
    weights = games * chances * chances.T
    hessian: FloatArray = np.diag(weights.sum(axis=1) + PRECISION) - weights
    return hessian


def elo_intervals(ratings: FloatArray, pairs: IntArray, batches: FloatArray) -> FloatArray:
    """95% intervals, [2, entrants], from resampling batches of deals.

    `pairs` is [pairs, 2], and `batches` [pairs, 2, batches] has the first's points and the games.
    Each resample is refitted by one Newton step from `ratings`.
    """
    batches = batches[:, :, batches[:, 1].any(axis=0)]
    size, count = len(ratings), batches.shape[2]
    if count < 2:
        return np.full((2, size), np.nan)
    first, second = pairs.T
    chances = expit((ratings[:, None] - ratings) / SCALE)
    games, surprises = np.zeros((size, size)), np.zeros((size, count))
    games[first, second] = games[second, first] = batches[:, 1].sum(axis=1)
    surprise = batches[:, 0] - batches[:, 1] * chances[first, second, None]
    np.add.at(surprises, first, surprise)
    np.subtract.at(surprises, second, surprise)
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    steps = np.linalg.solve(_hessian(games, chances), surprises) @ (drawn.T - 1)
    # The variance comes from few batches, so widen by the ratio of Student's t to the normal z.
    widening = stdtrit(count - 1, 0.975) / ndtri(0.975) * np.sqrt(count / (count - 1))
    shifts = SCALE * widening * np.quantile(steps, [0.025, 0.975], axis=1)
    intervals: FloatArray = np.round(ratings + shifts, 3)
    return intervals
