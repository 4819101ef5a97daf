"""SOAP: Vyas et al. (2024), "SOAP: Improving and Stabilizing Shampoo using Adam".

It runs Adam in the eigenbases of each gradient matrix's row and column covariances. Where a
network's inputs are strongly correlated, plain Adam learns at a fraction of this speed.
"""

from typing import Any

import torch
from torch import Tensor, nn

from arena import load_weights, weights_of

MEAN_RATE, SQUARE_RATE = 0.05, 0.01
GATHER_EVERY, ROTATE_EVERY = 4, 128  # steps
WIDEST = 1_024  # a longer side of a matrix keeps its own axes
Moments = dict[str, Tensor]


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(-1, tensor.shape[-1])


def _initial(matrix: Tensor) -> Moments:
    moments = {"mean": torch.zeros_like(matrix), "square": torch.zeros_like(matrix)}
    for size, products, basis in zip(
        matrix.shape, ("rows", "columns"), ("left", "right"), strict=True
    ):
        if 1 < size <= WIDEST:
            moments[basis] = torch.eye(size, device=matrix.device)
            moments[products] = 0 * moments[basis]
    return moments


def _eigenbasis(products: Tensor) -> Tensor:
    basis: Tensor = torch.linalg.eigh(products.double().nan_to_num()).eigenvectors
    return basis.float().contiguous()


def _rotated(matrix: Tensor, moments: Moments) -> Tensor:
    matrix = moments["left"].T @ matrix if "left" in moments else matrix
    return matrix @ moments["right"] if "right" in moments else matrix


def _unrotated(matrix: Tensor, moments: Moments) -> Tensor:
    matrix = moments["left"] @ matrix if "left" in moments else matrix
    return matrix @ moments["right"].T if "right" in moments else matrix


class Soap:
    def __init__(self, network: nn.Module, mean_rate: float = MEAN_RATE) -> None:
        self.network, self._mean_rate = network, mean_rate
        self._parameters = list(network.parameters())
        self._steps = 0
        self._moments = {
            name: _initial(_as_matrix(each.detach())) for name, each in network.named_parameters()
        }

    def descend(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        self._steps += 1
        with torch.no_grad():
            for each, gradient, moments in zip(
                self._parameters, gradients, self._moments.values(), strict=True
            ):
                step = self._direction(_as_matrix(gradient), moments)
                each.sub_(step.view_as(each), alpha=rate)

    def _direction(self, gradient: Tensor, moments: Moments) -> Tensor:
        steps, mean, square = self._steps, moments["mean"], moments["square"]
        if steps % GATHER_EVERY == 1:
            if "rows" in moments:
                moments["rows"].addmm_(gradient, gradient.T, beta=1 - SQUARE_RATE)
            if "columns" in moments:
                moments["columns"].addmm_(gradient.T, gradient, beta=1 - SQUARE_RATE)
        if steps % ROTATE_EVERY == 0 or steps.bit_count() == 1:
            unrotated = _unrotated(mean, moments)
            for products, basis in (("rows", "left"), ("columns", "right")):
                if basis in moments:
                    moments[basis].copy_(_eigenbasis(moments[products]))
            mean.copy_(_rotated(unrotated, moments))
        rotated = _rotated(gradient, moments)
        mean.lerp_(rotated, self._mean_rate)
        square.lerp_(rotated.square(), max(SQUARE_RATE, 1 / steps))
        return _unrotated(mean / square.sqrt().add_(1e-8), moments)

    def state(self) -> dict[str, Any]:
        moments = {
            name: {kind: tensor.cpu().numpy().copy() for kind, tensor in each.items()}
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
