"""What a neural trainer does besides its algorithm: devices, seeds, saving and resuming."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike

import arena
from arena_plugins.trainers.neural.config import NetworkConfig
from arena_plugins.trainers.neural.game_profile import profile_of
from arena_plugins.trainers.neural.inputs import Inputs, MergingInputs, TreeInputs
from arena_plugins.trainers.neural.networks import Network, make_network, probabilities
from arena_plugins.trainers.neural.policy import NetworkPolicy, torch_threads


class Part(Protocol):
    """Something that training changes. Its state is nested dicts of arrays."""

    def state(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...


class NeuralTrainer(arena.Trainer):
    config: NetworkConfig
    reports_steps = True
    head = staticmethod(probabilities)  # from the saved networks' outputs to a distribution

    @classmethod
    def check(cls, game: arena.Game, config: NetworkConfig, device: str) -> None:
        if not game.num_features:
            raise arena.ArenaError(f"{game.spec} has no features, which a network needs")
        if config.symmetric and not game.symmetry:
            raise arena.ArenaError(f"{game.spec} declares no symmetry: set symmetric = false")
        if device == "cpu":
            return
        with warnings.catch_warnings(action="ignore"):
            gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
        if device not in gpus and not (gpus and device == "cuda"):
            found = ", ".join(gpus) or "no CUDA GPU"
            raise arena.ArenaError(
                f'there is no device "{device}": PyTorch {torch.__version__} finds {found}. '
                "Use --device cpu."
            )

    def setup(self) -> None:
        game = self.game
        self.rng = np.random.default_rng([self.seed, 0])
        self.seats = range(game.num_players)
        self.scale = self.config.return_scale or min((game.max_return - game.min_return) / 4, 30)
        self.inputs = self._make_inputs()

    def wants_tree(self) -> bool:
        return False

    def _make_inputs(self) -> Inputs:
        try:
            if self.wants_tree():
                return TreeInputs(self.game.tree(), self.device)
        except arena.NoTreeError:
            pass
        return (MergingInputs if self.config.merge_samples else Inputs)(self.game, self.device)

    def network(self, views: int = 1) -> Network:
        scales = profile_of(self.game).sizes if self.config.scale_features else None
        return _network(self.game, self.config, self.new_seed(), views, scales)

    def new_seed(self) -> int:
        return int(self.rng.integers(2**63))

    @property
    def decay(self) -> float:
        return decay_after(self.iterations, self.config.decay_iterations)

    def step(self) -> Mapping[str, float]:
        iteration = self.iterations + 1
        self.rng = np.random.default_rng([self.seed, iteration])
        with torch_threads(self.threads):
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
        policy = NetworkPolicy(game, networks, cls.head)
        try:
            arena.load_weights(policy.networks, tensors)
        except RuntimeError as error:
            raise arena.ArenaError(f"the weights do not fit {game.spec}: {error}") from None
        return policy


def decay_after(iterations: int, scale: int) -> float:
    """The factor on a learning rate, or on a bonus for exploring."""
    return float((1 + iterations / scale) ** -0.5)


def _network(
    game: arena.Game, config: NetworkConfig, seed: int, views: int, scales: ArrayLike | None
) -> Network:
    hidden, symmetric = config.hidden, config.symmetric
    return make_network(game, hidden, symmetric, seed, views, scales, config.layer_norm)


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        is_dict = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{name}/") if is_dict else {prefix + name: value}
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, array in flat.items():
        *folders, name = path.split("/")
        level = tree
        for folder in folders:
            level = level.setdefault(folder, {})
        level[name] = array
    return tree
