"""A network with its optimiser."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

import arena
from arena_plugins.trainers.neural.inputs import Head, Inputs, Rows
from arena_plugins.trainers.neural.networks import Network, action_values, log_probabilities

ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}


class Learner:
    def __init__(self, network: Network, inputs: Inputs, seat: int) -> None:
        self.network = network.to(inputs.device)
        self.inputs, self.seat = inputs, seat
        self._parameters: list[Tensor] = list(self.network.parameters())
        self._adam = {
            "means": [torch.zeros_like(each) for each in self._parameters],
            "squares": [torch.zeros_like(each) for each in self._parameters],
            "steps": [each.new_zeros(()) for each in self._parameters],
        }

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
            self._descend(loss, rate)
            losses.append(loss.detach())
        if not losses:
            return math.nan
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise arena.ArenaError(
                "training diverged: lower the learning rate, or scale the game's features"
            )
        return mean

    def _descend(self, loss: Tensor, rate: float) -> None:
        """Functional Adam: for small networks, the optimiser class costs a quarter of a step."""
        gradients = list(torch.autograd.grad(loss, self._parameters))
        means, squares, steps = self._adam.values()
        with torch.no_grad():
            adam(self._parameters, gradients, means, squares, [], steps, lr=rate, **ADAM)

    def state(self) -> dict[str, Any]:
        moments = {
            name: {str(number): tensor.cpu().numpy() for number, tensor in enumerate(tensors)}
            for name, tensors in self._adam.items()
        }
        return {"network": arena.weights_of(self.network), "adam": moments}

    def restore(self, state: dict[str, Any]) -> None:
        arena.load_weights(self.network, state["network"])
        for name, tensors in self._adam.items():
            for number, tensor in enumerate(tensors):
                tensor.copy_(torch.tensor(state["adam"][name][str(number)]))


class AveragePolicy(Learner):
    """Fits the stored play by supervised learning, with a cross-entropy loss.

    The agent is `smoothed`, a moving average of the weights, which has less of the noise of
    the last few batches.
    """

    def __init__(self, network: Network, inputs: Inputs, seat: int) -> None:
        super().__init__(network, inputs, seat)
        self.smoothed = copy.deepcopy(self.network)

    def imitate(self, batches: Iterable[Rows], rate: float, iteration: int) -> float:
        loss = self.fit(batches, self._cross_entropy, rate)
        share = max(10 / (iteration + 9), 0.01)  # about the last tenth of the run, up to 100
        with torch.no_grad():
            for mean, new in zip(self.smoothed.parameters(), self._parameters, strict=True):
                mean.lerp_(new, share)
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
