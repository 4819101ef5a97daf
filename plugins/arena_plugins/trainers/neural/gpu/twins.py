"""Stand-ins for `arena.Network` and `arena.Optimizer`, whose weights are on a torch device.

Features go to the device, and outputs come back, so the losses are the same code on either.
"""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

import arena
from arena_kernels.learning.permutations import forward_pass
from arena_plugins.trainers.neural.gpu.adam import Adam
from arena_plugins.trainers.neural.gpu.networks import module_like
from arena_plugins.trainers.neural.gpu.soap import Soap
from arena_plugins.trainers.neural.states import flattened, nested

Floats = NDArray[np.float32]


def require_device(device: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if device not in gpus and not (gpus and device == "cuda"):
        found = ", ".join(gpus) or "no CUDA GPU"
        raise arena.ArenaError(
            f'there is no device "{device}": PyTorch {torch.__version__} finds {found}. '
            "Use --device cpu."
        )


class TorchNetwork:
    def __init__(self, network: arena.Network, game: arena.Game, device: str) -> None:
        self.module, self.device = module_like(network, game).to(device), device
        self.permutations = network.permutations

    def __call__(self, features: Floats) -> Floats:
        return forward_pass(self._layers, self.permutations, features)[0]

    def _layers(self, features: Floats, rows: object) -> Floats:
        with torch.inference_mode():
            outputs: Floats = self.module(torch.tensor(features, device=self.device)).cpu().numpy()
        return outputs

    @torch.no_grad()
    def move_towards(self, other: Self, share: float) -> None:
        for old, new in zip(self.module.parameters(), other.module.parameters(), strict=True):
            old.lerp_(new, share)

    def state(self) -> dict[str, Any]:
        return arena.weights_of(self.module)

    def restore(self, state: dict[str, Any]) -> None:
        arena.load_weights(self.module, state)


class TorchOptimizer:
    def __init__(self, network: TorchNetwork, kind: str, momentum: float) -> None:
        self.network, module = network, network.module
        self._steps = Soap(module, 1 - momentum) if kind == "soap" else Adam(module, momentum)

    def forward(self, features: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        permutations = self.network.permutations
        outputs, self._to_layers = forward_pass(self._layers, permutations, features, rows)
        return outputs

    def _layers(self, features: Floats, rows: NDArray[np.intp] | None) -> Floats:
        chosen = features if rows is None else features.take(rows, axis=0)
        self._outputs = self.network.module(torch.tensor(chosen, device=self.network.device))
        outputs: Floats = self._outputs.detach().cpu().numpy().copy()
        return outputs

    def descend(self, gradients: Floats, rate: float) -> None:
        gradients = self._to_layers(gradients)
        self._steps.descend((self._outputs * self._outputs.new_tensor(gradients)).sum(), rate)

    def state(self) -> dict[str, Any]:
        return flattened({k: v for k, v in self._steps.state().items() if k != "network"})

    def restore(self, state: Mapping[str, Any]) -> None:
        self._steps.restore(nested(state) | {"network": self.network.state()})
