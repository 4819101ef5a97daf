"""The statistics of one seat's play in one iteration."""

import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.rows import add_rows

POLICIES = ("average", "response")


class Tally:
    def __init__(self, actions: int) -> None:
        self._steps = np.zeros(2, np.intp)
        self._totals = np.zeros((2, actions))  # of each action's probability
        self.entropy = 0.0  # summed over the best response's steps
        self.pushes = 0

    def add(self, chances: NDArray[np.float32], responding: NDArray[np.bool_]) -> None:
        policies = responding.astype(np.intp)
        self._steps += np.bincount(policies, minlength=2)
        add_rows(self._totals, policies, chances, np.ones(len(policies)))

    def add_responses(self, chances: NDArray[np.float32]) -> None:
        """Steps of the best response, all of which were pushed."""
        self.add(chances, np.ones(len(chances), np.bool_))
        self.entropy -= float(np.vdot(chances, np.log(chances.clip(1e-30))))
        self.pushes += len(chances)

    def figures(self) -> dict[str, float]:
        steps = self._steps.tolist()
        figures = {
            "steps": sum(steps),
            "pushes": self.pushes,
            "entropy": self.entropy / (steps[1] or np.nan),
        }
        for policy in (1, 0):
            shares = (self._totals[policy] / (steps[policy] or np.nan)).tolist()
            figures |= {f"{POLICIES[policy]}_action_{k}": share for k, share in enumerate(shares)}
        return figures
