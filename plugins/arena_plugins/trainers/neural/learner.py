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
        self._networks = {"network": network}

    def copy_as(self, name: str) -> Network:
        """A copy of the network, which is saved with it under that name."""
        return self._networks.setdefault(name, copy.deepcopy(self.network))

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
        networks = {name: each.state() for name, each in self._networks.items()}
        return networks | self._descent.state()

    def restore(self, state: dict[str, Any]) -> None:
        for name, network in self._networks.items():
            network.restore(state.pop(name))
        self._descent.restore(flattened(state))


class AveragePolicy(Learner):
    """Fits the stored play by supervised learning, with a cross-entropy loss.

    The agent is `smoothed`, a moving average of the weights, which has less of the noise of
    the last few batches.
    """

    def __init__(self, network: Network, inputs: Inputs, seat: int, optimizer: Optimizer) -> None:
        super().__init__(network, inputs, seat, optimizer)
        self.smoothed = self.copy_as("smoothed")

    def imitate(self, batches: Iterable[Batch], rate: float, smoothing: float) -> float:
        """A sample has a distribution as its `target`, or else one `action`."""
        loss = self.fit(batches, CrossEntropy, rate)
        self.smoothed.move_towards(self.network, smoothing)
        return loss
