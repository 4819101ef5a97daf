"""What a neural trainer does besides its algorithm: devices, seeds, saving and resuming."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

import arena
from arena_kernels.learning.heads import probabilities
from arena_plugins.trainers.neural.config import NetworkConfig
from arena_plugins.trainers.neural.devices import Network, on_device
from arena_plugins.trainers.neural.game_profile import profile_of
from arena_plugins.trainers.neural.inputs import Head, Inputs, TreeInputs
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.states import flattened, nested


class Part(Protocol):
    """Something that training changes. Its state is nested dicts of arrays."""

    def state(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...


class NeuralTrainer(arena.Trainer):
    config: NetworkConfig
    reports_steps = True

    @classmethod
    def head(cls, config: Any) -> Head:
        """From the saved networks' outputs to a distribution."""
        return probabilities

    @classmethod
    def check(cls, game: arena.Game, config: NetworkConfig, device: str) -> None:
        if not game.num_features:
            raise arena.ArenaError(f"{game.spec} has no features, which a network needs")
        if config.symmetric and not (game.symmetry or game.permutations):
            raise arena.ArenaError(f"{game.spec} declares no symmetry: set symmetric = false")
        if device != "cpu":
            from arena_plugins.trainers.neural.gpu.twins import require_device

            require_device(device)

    def setup(self) -> None:
        game = self.game
        self.rng = np.random.default_rng([self.seed, 0])
        self.seats = range(game.num_players)
        quarter = float(game.max_return - game.min_return) / 4
        self.scale = self.config.return_scale or min(quarter, 30)
        self.inputs = self._make_inputs()

    def wants_tree(self) -> bool:
        return False

    def _make_inputs(self) -> Inputs:
        try:
            if self.wants_tree():
                return TreeInputs(self.game.tree())
        except arena.NoTreeError:
            pass
        return Inputs(self.game)

    def network(self, views: int = 1) -> Network:
        return on_device(self.new_network(views), self.game, self.device)

    def new_network(self, views: int) -> arena.Network:
        scales = profile_of(self.game).sizes if self.config.scale_features else None
        return _network(self.game, self.config, self.new_seed(), views, scales)

    def policy_of(self, networks: Sequence[Network]) -> NetworkPolicy:
        """The agent that plays with these networks on the CPU: one for each seat, or for all."""
        weights = {
            f"{seat}.{name}": array
            for seat in self.seats
            for name, array in networks[seat % len(networks)].state().items()
        }
        return self.load_policy(self.game, self.config, weights)

    def new_seed(self) -> int:
        return int(self.rng.integers(2**63))

    @property
    def decay(self) -> float:
        return decay_after(self.iterations, self.config.decay_iterations)

    def step(self) -> Mapping[str, float]:
        iteration = self.iterations + 1
        self.rng = np.random.default_rng([self.seed, iteration])
        return self.iterate(iteration)

    @abstractmethod
    def iterate(self, iteration: int) -> Mapping[str, float]:
        """One iteration, counted from 1. All its randomness comes from `self.rng`."""

    @abstractmethod
    def parts(self) -> Mapping[str, Part]:
        """All that training changes, by name."""

    def state(self) -> dict[str, Any]:
        return flattened({name: part.state() for name, part in self.parts().items()})

    def restore(self, state: dict[str, Any]) -> None:
        parts = nested(state)
        for name, part in self.parts().items():
            part.restore(parts[name])

    @classmethod
    def save_policy(cls, game: arena.Game, policy: Any) -> dict[str, Any]:
        return arena.weights_of(policy.networks)

    @classmethod
    def load_policy(
        cls, game: arena.Game, config: NetworkConfig, tensors: dict[str, Any]
    ) -> NetworkPolicy:
        seats = range(game.num_players)
        scales = np.ones(game.num_features) if config.scale_features else None
        networks = [_network(game, config, 0, 1, scales) for _ in seats]
        return NetworkPolicy(game, arena.load_weights(networks, tensors), cls.head(config))


def decay_after(iterations: int, scale: int) -> float:
    """The factor on a learning rate, or on a bonus for exploring."""
    return float((1 + iterations / scale) ** -0.5)


def _network(
    game: arena.Game, config: NetworkConfig, seed: int, views: int, scales: ArrayLike | None
) -> arena.Network:
    return arena.Network(
        game,
        config.hidden,
        seed=seed,
        symmetric=config.symmetric,
        layer_norm=config.layer_norm,
        scales=scales,
        views=views,
    )
