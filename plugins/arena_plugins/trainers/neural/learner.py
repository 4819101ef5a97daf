"""A network with its optimiser."""

import copy
import math
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import arena
from arena_kernels.learning.losses import CrossEntropy
from arena_plugins.trainers.neural.config import Optimizer
from arena_plugins.trainers.neural.devices import Network, optimizer_for
from arena_plugins.trainers.neural.inputs import Batch, Inputs, MakeLoss
from arena_plugins.trainers.neural.states import flattened


class Learner:
    copies: tuple[str, ...] = ()  # the names of further networks, which start as copies of it

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        seat: int,
        optimizer: Optimizer,
        momentum: float = 0.9,
    ) -> None:
        self.network, self.inputs, self.seat = network, inputs, seat
        self._descent = optimizer_for(network, optimizer, momentum)
        for name in self.copies:
            setattr(self, name, copy.deepcopy(network))

    def fit(self, batches: Iterable[Batch], loss: MakeLoss, rate: float) -> float:
        """One step for each batch. Returns the mean loss."""
        losses = []
        for batch in batches:
            value, gradients = self.inputs.evaluate(self._descent, self.seat, batch, loss)
            if not math.isfinite(value):
                raise arena.ArenaError(
                    "training diverged: lower the learning rate, or scale the game's features"
                )
            self._descent.descend(gradients, rate)
            losses.append(value)
        return fmean(losses) if losses else math.nan

    def state(self) -> dict[str, Any]:
        networks = {name: getattr(self, name).state() for name in ("network", *self.copies)}
        return networks | self._descent.state()

    def restore(self, state: dict[str, Any]) -> None:
        names = ("network", *self.copies)
        for name in names:
            getattr(self, name).restore(state[name])
        self._descent.restore(flattened({k: v for k, v in state.items() if k not in names}))


class AveragePolicy(Learner):
    """Fits the stored play by supervised learning, with a cross-entropy loss.

    The agent is `smoothed`, a moving average of the weights, which has less of the noise of
    the last few batches.
    """

    copies = ("smoothed",)
    smoothed: Network

    def imitate(self, batches: Iterable[Batch], rate: float, iteration: int) -> float:
        """A sample has a distribution as its `target`, or else one `action`."""
        loss = self.fit(batches, CrossEntropy, rate)
        # About the last tenth of the run, up to 100 iterations.
        self.smoothed.move_towards(self.network, max(10 / (iteration + 9), 0.01))
        return loss
