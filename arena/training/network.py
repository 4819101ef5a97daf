"""A small neural network that runs in compiled code, with no torch."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.games.game import Game
from arena.support.arrays import BoolArray, Features, Tensors
from arena_kernels.errors import ArenaError, whole_number
from arena_kernels.learning.heads import probabilities
from arena_kernels.learning.network import Perceptron
from arena_kernels.learning.permutations import Permutations, forward_pass

Floats = NDArray[np.float32]
MAX_WIDTH = 8_192


class Seen(Protocol):
    @property
    def features(self) -> Features: ...
    @property
    def legal(self) -> BoolArray: ...


class Network:
    """A perceptron with ReLUs, from features [B, F] to outputs [B, A + 1].

    There is an output for each action, and one more, such as a value. All start at zero.

    `symmetric` shares the weights among the groups of `game.symmetry`, and among the observations
    that `game.permutations` turn into each other. A network without groups may divide the features
    by `scales`, and normalise its last hidden layer. With several `views`, it takes that many
    seats' features side by side.
    """

    def __init__(
        self,
        game: Game,
        hidden: Sequence[int] = (64, 64),
        *,
        seed: int = 0,
        symmetric: bool = False,
        layer_norm: bool = False,
        scales: ArrayLike | None = None,
        views: int = 1,
    ) -> None:
        if symmetric and not (game.symmetry or game.permutations):
            raise ArenaError(f"{game.spec} declares no symmetry: set symmetric = false")
        whole_number("the number of hidden layers", len(hidden), 1, 16)
        self._build(
            game.permutations if symmetric else None,
            game.num_features,
            game.num_actions + 1,
            [whole_number("a layer's width", each, 1, MAX_WIDTH) for each in hidden],
            whole_number("views", views, 1, game.num_players),
            game.symmetry if symmetric else None,
            layer_norm,
            scales is not None,
        )
        rng, inputs = np.random.default_rng(seed), 0
        for name, array in self.weights.items():
            if name.startswith(("layers", "contexts")):  # as torch's linear layers start
                inputs = array.shape[1] if array.ndim == 2 else inputs
                array[:] = rng.uniform(-1, 1, array.shape) / max(inputs, 1) ** 0.5
        if "norm.weight" in self.weights:
            self.weights["norm.weight"][:] = 1
        if scales is not None and self.kernel.scales is not None:
            self.kernel.scales[:] = np.tile(scales, views)

    def _build(self, pairs: Any, *design: Any) -> None:
        self._design, self.kernel = (pairs, *design), Perceptron(*design)
        features, outputs, _, views = design[:4]
        self.permutations = Permutations(pairs, features, outputs - 1, views) if pairs else None
        self.weights = self.by_name(self.kernel.values)

    def by_name(self, flat: Floats) -> dict[str, Floats]:
        """Views of an array that is laid out as the weights are, with torch's names and shapes."""
        views = {}
        for name, (start, rows, columns, width) in self.kernel.matrices.items():
            matrix = flat[start : start + rows * width].reshape(rows, width)[:, :columns]
            views[name] = matrix[0] if "bias" in name or "norm" in name else matrix.T
        return views

    def __call__(self, features: ArrayLike) -> Floats:
        return forward_pass(self.kernel.outputs, self.permutations, features)[0]

    def probabilities(self, seen: Seen) -> Floats:
        """The softmax of the legal actions' outputs. It is an actor for `Episodes`."""
        return probabilities(self(seen.features), seen.legal)

    def move_towards(self, other: Self, share: float) -> None:
        """One step of a moving average of the other's weights."""
        values = self.kernel.values
        values += np.float32(share) * (other.kernel.values - values)

    def _arrays(self) -> dict[str, Floats]:
        return self.weights | ({} if self.kernel.scales is None else {"scales": self.kernel.scales})

    def state(self) -> Tensors:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        fill(self._arrays(), state)

    def __getstate__(self) -> tuple[tuple[Any, ...], Tensors]:
        return self._design, self.state()

    def __setstate__(self, state: tuple[tuple[Any, ...], Tensors]) -> None:
        self._build(*state[0])
        self.restore(state[1])


def fill(arrays: Mapping[str, NDArray[Any]], stored: Mapping[str, NDArray[Any]]) -> None:
    """Copy the stored arrays into those of the same names, once all are known to fit."""
    for name in sorted(arrays.keys() | stored.keys()):
        ours, theirs = (np.shape(each[name]) if name in each else None for each in (arrays, stored))
        if ours != theirs:
            raise ArenaError(f"the weights do not fit: {name} has the shape {theirs}, not {ours}")
    for name, array in arrays.items():
        array[...] = stored[name]
