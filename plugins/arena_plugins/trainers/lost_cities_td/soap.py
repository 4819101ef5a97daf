"""SOAP: Vyas et al. (2024), "SOAP: Improving and Stabilizing Shampoo using Adam".

It runs Adam in the eigenbases of each gradient matrix's row and column covariances. The network's
inputs are strongly correlated, so plain Adam learns at a fraction of this speed.
"""

from typing import Any

import torch
from torch import Tensor

from arena import load_weights, weights_of
from arena_plugins.trainers.lost_cities_td.network import ValueNetwork

MEAN_RATE, SQUARE_RATE = 0.05, 0.01
GATHER_EVERY, ROTATE_EVERY = 4, 128  # steps


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(-1, tensor.shape[-1])


def _initial(matrix: Tensor) -> dict[str, Tensor]:
    rows, columns = map(torch.eye, matrix.shape)
    return {
        "mean": torch.zeros_like(matrix),
        "square": torch.zeros_like(matrix),
        "rows": 0 * rows,
        "columns": 0 * columns,
        "left": rows,
        "right": columns,
    }


def _eigenbasis(products: Tensor) -> Tensor:
    basis: Tensor = torch.linalg.eigh(products.double()).eigenvectors
    return basis.float().contiguous()


class Soap:
    def __init__(self, network: ValueNetwork) -> None:
        self.network = network
        self._steps = 0
        self._moments = {
            name: _initial(_as_matrix(each.detach())) for name, each in network.named_parameters()
        }

    def descend(self, loss: Tensor, rate: float) -> None:
        parameters = list(self.network.parameters())
        gradients = torch.autograd.grad(loss, parameters)
        self._steps += 1
        with torch.no_grad():
            for each, gradient, moments in zip(
                parameters, gradients, self._moments.values(), strict=True
            ):
                step = self._direction(_as_matrix(gradient), **moments)
                each.sub_(step.view_as(each), alpha=rate)

    def _direction(
        self,
        gradient: Tensor,
        mean: Tensor,
        square: Tensor,
        rows: Tensor,
        columns: Tensor,
        left: Tensor,
        right: Tensor,
    ) -> Tensor:
        steps = self._steps
        if steps % GATHER_EVERY == 1:
            rows.addmm_(gradient, gradient.T, beta=1 - SQUARE_RATE)
            columns.addmm_(gradient.T, gradient, beta=1 - SQUARE_RATE)
        if steps % ROTATE_EVERY == 0 or steps.bit_count() == 1:
            unrotated = left @ mean @ right.T
            left.copy_(_eigenbasis(rows))
            right.copy_(_eigenbasis(columns))
            mean.copy_(left.T @ unrotated @ right)
        rotated = left.T @ gradient @ right
        mean.lerp_(rotated, MEAN_RATE)
        square.lerp_(rotated.square(), max(SQUARE_RATE, 1 / steps))
        return left @ (mean / (square.sqrt() + 1e-8)) @ right.T

    def state(self) -> dict[str, Any]:
        moments = {
            name: {kind: tensor.numpy().copy() for kind, tensor in each.items()}
            for name, each in self._moments.items()
        }
        steps = torch.tensor([self._steps]).numpy()
        return {"network": weights_of(self.network), "moments": moments, "steps": steps}

    def restore(self, state: dict[str, Any]) -> None:
        load_weights(self.network, state["network"])
        self._steps = int(state["steps"][0])
        for name, each in self._moments.items():
            for kind, tensor in each.items():
                tensor.copy_(torch.tensor(state["moments"][name][kind]))
