"""Learned action values that cut the variance of outcome sampling (DREAM, Steinberger et al. 2020).

They read every seat's observation. That leaks nothing, since they never choose an action.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.losses import ActionError
from arena_kernels.learning.rows import RowLog
from arena_plugins.trainers.neural.config import Optimizer
from arena_plugins.trainers.neural.devices import Network
from arena_plugins.trainers.neural.inputs import Inputs, Rows
from arena_plugins.trainers.neural.learner import Learner


class Baseline(Learner):
    """Estimates a seat's remaining return after each action of `seat`, over the return scale."""

    def __init__(self, network: Network, inputs: Inputs, seat: int, optimizer: Optimizer) -> None:
        super().__init__(network, inputs, seat, optimizer)
        self._samples = RowLog()

    def guess(self, rows: Rows) -> NDArray[np.float32]:
        outputs = self.network(rows["history"])
        return outputs[:, :-1] + outputs[:, -1:]

    def note(self, rows: Rows, actions: NDArray[np.intp], gains: NDArray[Any]) -> None:
        self._samples.append(_history(rows) | {"action": actions, "target": gains})

    def catch_up(self, steps: int, size: int, rate: float, rng: np.random.Generator) -> float:
        """Train on the new samples, then discard them: the values change with the strategies."""
        if not self._samples.count:
            return 0
        rows = self._samples.take()
        draws = rng.integers(len(rows["action"]), size=(steps, size))
        return self.fit(((rows, chosen) for chosen in draws), ActionError, rate)


def _history(rows: Rows) -> Rows:
    return {"features": rows["history"], "legal": rows["legal"]}


class Baselines:
    """One for each actor and traverser. In a two-player constant-sum game, one serves both."""

    def __init__(
        self, inputs: Inputs, scale: float, network: Callable[[int], Network], optimizer: Optimizer
    ) -> None:
        game = inputs.game
        self._scale = scale
        self._constant_sum = game.num_players == 2 and game.constant_sum is not None
        seats = range(game.num_players)
        self.learners = {
            (actor, earner): Baseline(network(game.num_players), inputs, actor, optimizer)
            for actor in seats
            for earner in ([actor] if self._constant_sum else seats)
        }

    def _find(self, actor: int, traverser: int) -> tuple[Baseline, float]:
        if self._constant_sum:
            return self.learners[actor, actor], self._scale * (1 if actor == traverser else -1)
        return self.learners[actor, traverser], self._scale

    def guess(self, traverser: int, actor: int, rows: Rows) -> NDArray[np.float32]:
        learner, factor = self._find(actor, traverser)
        return learner.guess(rows) * np.float32(factor)

    def note(self, traverser: int, actor: int, rows: Rows, found: Rows) -> None:
        learner, factor = self._find(actor, traverser)
        learner.note(rows, found["sampled"], found["gains"] / factor)
