"""Train a `Network` by Adam (Kingma and Ba 2015) or by SOAP (Vyas et al. 2024).

SOAP runs Adam in the eigenbases of each gradient matrix's row and column covariances. Where a
network's inputs are strongly correlated, plain Adam learns at a fraction of its speed.
"""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from arena.support.arrays import Tensors
from arena.training.network import Floats, Network, fill
from arena_kernels.errors import ArenaError
from arena_kernels.learning.descent import Descent
from arena_kernels.learning.permutations import forward_pass

ADAM_SQUARE_RATE, ADAM_EPSILON = 0.001, 1e-8
SQUARE_RATE = 0.01  # SOAP's
GATHER_EVERY, ROTATE_EVERY = 4, 128  # steps
WIDEST = 1_024  # a longer side of a matrix keeps its own axes
# Few distinct inputs give gradients of low rank. Their other directions hold rounding errors, which
# a floor under the squares, as a share of the mean square, keeps from becoming full steps.
FLOOR = 1e-7
SIDES = (("rows", "left"), ("columns", "right"))  # the stored names of their products and bases

_libraries = cache(ThreadpoolController)


class Optimizer:
    """A step is `forward`, and then `descend` with the loss's gradient in those outputs."""

    def __init__(
        self, network: Network, kind: Literal["adam", "soap"] = "soap", momentum: float = 0.9
    ) -> None:
        if kind not in ("adam", "soap") or not 0 <= momentum < 1:
            raise ArenaError('an optimizer is "adam" or "soap", with a momentum from 0 to under 1')
        self.network, self._kind, self._momentum = network, kind, momentum
        self._kernel = kernel = Descent(network.kernel, WIDEST if kind == "soap" else 0)
        self._means, self._squares = network.by_name(kernel.means), network.by_name(kernel.squares)
        self._steps, self._size = 0, sum(each.size for each in network.weights.values())
        self._to_layers: Callable[[Floats], Floats] = np.asarray
        # By a weight's name and axis. The kernel holds each matrix transposed.
        self._sides = {
            (name, side ^ (network.weights[name].ndim == 2)): arrays
            for (name, side), arrays in kernel.sides.items()
        }
        for _, basis, inverse in self._sides.values():
            basis[:] = inverse[:] = np.eye(len(basis))

    def forward(self, features: ArrayLike, rows: ArrayLike | None = None) -> Floats:
        """The network's outputs for the features, or for `features[rows]` with no copy made."""
        permutations = self.network.permutations
        outputs, self._to_layers = forward_pass(self._kernel.forward, permutations, features, rows)
        return outputs

    def descend(self, gradients: ArrayLike, rate: float) -> None:
        """`gradients` [B, A + 1] are the loss's, in the outputs of the last `forward`."""
        kernel, steps, mean_rate = self._kernel, self._steps + 1, 1 - self._momentum
        new, old = kernel.differentiate(
            self._to_layers(np.ascontiguousarray(gradients, np.float32))
        )
        if not math.isfinite(new):
            raise ArenaError(
                "training diverged: lower the learning rate, or scale the game's features"
            )
        self._steps = steps
        if self._kind == "adam":
            root = math.sqrt(1 - (1 - ADAM_SQUARE_RATE) ** steps)
            rate *= root / (1 - self._momentum**steps)
            kernel.update(mean_rate, ADAM_SQUARE_RATE, 0, ADAM_EPSILON * root, rate)
            return
        if steps % GATHER_EVERY == 1:
            kernel.gather(1 - SQUARE_RATE)
        if steps % ROTATE_EVERY == 0 or steps.bit_count() == 1:
            with _libraries().limit(limits=1, user_api="blas"):
                self._change_bases()
        square_rate = max(SQUARE_RATE, 1 / steps)
        floor = FLOOR * (old + square_rate * (new - old)) / self._size + 1e-16
        kernel.update(mean_rate, square_rate, floor, 0, rate)

    def _change_bases(self) -> None:
        """The squares are carried over as the variances of uncorrelated entries."""
        for (name, axis), (products, basis, inverse) in self._sides.items():
            new = np.linalg.eigh(products.astype(float)).eigenvectors.astype(np.float32)
            change = inverse @ new
            for moments, factor in ((self._means, change), (self._squares, change * change)):
                old = np.atleast_2d(moments[name])
                old[:] = old @ factor if axis else factor.T @ old
            basis[:], inverse[:] = new, new.T

    def _arrays(self) -> dict[str, NDArray[Any]]:
        """Views of the moments, and a copy of the count of steps, by their stored names."""
        arrays: dict[str, NDArray[Any]] = {}
        for number, name in enumerate(self._means):
            mean, square = self._means[name], self._squares[name]
            if self._kind == "adam":
                arrays |= {f"adam/means/{number}": mean, f"adam/squares/{number}": square}
                arrays[f"adam/steps/{number}"] = np.array(self._steps, np.float32)
            else:
                arrays[f"moments/{name}/mean"] = np.atleast_2d(mean)
                arrays[f"moments/{name}/square"] = np.atleast_2d(square)
                arrays["steps"] = np.array([self._steps])
        for (name, axis), side in self._sides.items():
            arrays |= {f"moments/{name}/{kind}": side[k] for k, kind in enumerate(SIDES[axis])}
        return arrays

    def state(self) -> Tensors:
        """Its own arrays, without the network's."""
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        fill(self._arrays(), state)
        self._steps = int(state["adam/steps/0" if self._kind == "adam" else "steps"].item())
        for _, basis, inverse in self._sides.values():
            inverse[:] = basis.T
