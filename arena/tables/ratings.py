"""Bradley-Terry ratings on the Elo scale."""

import numpy as np
from scipy.optimize import root
from scipy.special import expit

from arena.arrays import FloatArray

CENTRE = 1_500
SCALE = 400 / np.log(10)
PRIOR_SD = 400  # in Elo. A normal prior keeps an entrant that wins every game finite.


def elo_ratings(points: FloatArray) -> FloatArray:
    """The most probable ratings. `points[i, j]` is i's wins over j, plus half their draws."""
    games = points + points.T
    precision = (SCALE / PRIOR_SD) ** 2

    def gradient_and_hessian(strengths: FloatArray) -> tuple[FloatArray, FloatArray]:
        chances = expit(strengths[:, None] - strengths)
        weights = games * chances * chances.T
        gradient = (games * chances - points).sum(axis=1) + precision * strengths
        return gradient, np.diag(weights.sum(axis=1) + precision) - weights

    fit = root(gradient_and_hessian, np.zeros(len(points)), jac=True, method="lm", tol=1e-13)
    ratings: FloatArray = np.round(CENTRE + SCALE * (fit.x - fit.x.mean()), 3)
    return ratings
