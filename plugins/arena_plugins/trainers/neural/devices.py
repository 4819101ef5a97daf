"""A network is compiled on the CPU, and in torch on a GPU. Only the second imports torch."""

import copy
from collections.abc import Mapping
from typing import Any, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

import arena
from arena_plugins.trainers.neural.config import Optimizer

Floats = NDArray[np.float32]


class Network(Protocol):
    """What the trainers use of `arena.Network`."""

    def __call__(self, features: Floats) -> Floats: ...
    def move_towards(self, other: Self, share: float) -> None: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...


class Descent(Protocol):
    """What they use of `arena.Optimizer`."""

    def forward(self, features: Floats, rows: NDArray[np.intp] | None = None) -> Floats: ...
    def descend(self, gradients: Floats, rate: float) -> None: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, state: Mapping[str, Any]) -> None: ...


def on_device(network: arena.Network, game: arena.Game, device: str) -> Network:
    if device == "cpu":
        return network
    from arena_plugins.trainers.neural.gpu.twins import TorchNetwork

    return TorchNetwork(network, game, device)


def scaled(network: Network, factor: float) -> Network:
    """A copy whose outputs are multiplied by `factor`."""
    twin, state = copy.deepcopy(network), network.state()
    twin.restore({k: each * factor if "head" in k else each for k, each in state.items()})
    return twin


def optimizer_for(network: Network, kind: Optimizer, momentum: float) -> Descent:
    if isinstance(network, arena.Network):
        return arena.Optimizer(network, kind, momentum)
    from arena_plugins.trainers.neural.gpu.twins import TorchNetwork, TorchOptimizer

    return TorchOptimizer(cast(TorchNetwork, network), kind, momentum)
