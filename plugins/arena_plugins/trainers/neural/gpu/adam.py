"""Adam (Kingma and Ba 2015), in functional form: torch's class costs a quarter of a small step."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

import arena

SETTINGS: dict[str, Any] = {
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}


class Adam:
    def __init__(self, network: nn.Module, momentum: float) -> None:
        self._settings: dict[str, Any] = SETTINGS | {"beta1": momentum}
        self.network = network
        self._parameters: list[Tensor] = list(network.parameters())
        self._moments = {
            "means": [torch.zeros_like(each) for each in self._parameters],
            "squares": [torch.zeros_like(each) for each in self._parameters],
            "steps": [each.new_zeros(()) for each in self._parameters],
        }

    def descend(self, loss: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(loss, self._parameters))
        means, squares, steps = self._moments.values()
        with torch.no_grad():
            adam(self._parameters, gradients, means, squares, [], steps, lr=rate, **self._settings)

    def state(self) -> dict[str, Any]:
        moments = {
            name: {str(number): tensor.cpu().numpy() for number, tensor in enumerate(tensors)}
            for name, tensors in self._moments.items()
        }
        return {"network": arena.weights_of(self.network), "adam": moments}

    def restore(self, state: dict[str, Any]) -> None:
        arena.load_weights(self.network, state["network"])
        for name, tensors in self._moments.items():
            for number, tensor in enumerate(tensors):
                tensor.copy_(torch.tensor(state["adam"][name][str(number)]))
