"""A network with its optimiser."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

import arena
from arena_plugins.trainers.neural.adam import Adam
from arena_plugins.trainers.neural.config import Optimizer
from arena_plugins.trainers.neural.inputs import Head, Inputs, Rows
from arena_plugins.trainers.neural.networks import Network, action_values, log_probabilities
from arena_plugins.trainers.neural.soap import Soap


class Learner:
    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        seat: int,
        optimizer: Optimizer,
        momentum: float = 0.9,
    ) -> None:
        self.network = network.to(inputs.device)
        self.inputs, self.seat = inputs, seat
        self._optimizer = (
            Soap(self.network, 1 - momentum)
            if optimizer == "soap"
            else Adam(self.network, momentum)
        )

    def apply(self, head: Head, rows: Rows) -> Tensor:
        return self.inputs.apply(self.network, head, self.seat, rows)

    def action_error(self, batch: Rows) -> Tensor:
        """The squared error of the value of each sample's `action`, against its `target`."""
        tensor = self.inputs.tensor
        values = self.apply(action_values, batch).gather(1, tensor(batch["action"])[:, None])
        return (values[:, 0] - tensor(batch["target"])).square()

    def fit(self, batches: Iterable[Rows], loss_of: Callable[[Rows], Tensor], rate: float) -> float:
        """One step for each batch, on the weighted mean of `loss_of` [B]. Returns the mean loss."""
        losses = []
        for batch in batches:
            each = loss_of(batch)
            loss = (
                each * self.inputs.tensor(batch["weight"]) if "weight" in batch else each
            ).mean()
            self._optimizer.descend(loss, rate)
            losses.append(loss.detach())
        if not losses:
            return math.nan
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise arena.ArenaError(
                "training diverged: lower the learning rate, or scale the game's features"
            )
        return mean

    def state(self) -> dict[str, Any]:
        return self._optimizer.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._optimizer.restore(state)


@torch.no_grad()
def move_towards(mean: Network, network: Network, share: float) -> None:
    """One step of a moving average of the weights."""
    for old, new in zip(mean.parameters(), network.parameters(), strict=True):
        old.lerp_(new, share)


class AveragePolicy(Learner):
    """Fits the stored play by supervised learning, with a cross-entropy loss.

    The agent is `smoothed`, a moving average of the weights, which has less of the noise of
    the last few batches.
    """

    def __init__(self, network: Network, inputs: Inputs, seat: int, optimizer: Optimizer) -> None:
        super().__init__(network, inputs, seat, optimizer)
        self.smoothed = copy.deepcopy(self.network)

    def imitate(self, batches: Iterable[Rows], rate: float, iteration: int) -> float:
        loss = self.fit(batches, self._cross_entropy, rate)
        # About the last tenth of the run, up to 100 iterations.
        move_towards(self.smoothed, self.network, max(10 / (iteration + 9), 0.01))
        return loss

    def _cross_entropy(self, batch: Rows) -> Tensor:
        """A sample has a distribution as its `target`, or else one `action`."""
        logs = self.apply(log_probabilities, batch)
        if "action" in batch:
            return -logs.gather(1, self.inputs.tensor(batch["action"])[:, None])[:, 0]
        return -(self.inputs.tensor(batch["target"]) * logs).sum(dim=1)

    def state(self) -> dict[str, Any]:
        return super().state() | {"smoothed": arena.weights_of(self.smoothed)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        arena.load_weights(self.smoothed, state["smoothed"])
