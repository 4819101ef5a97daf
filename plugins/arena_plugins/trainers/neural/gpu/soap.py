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
# Few distinct inputs give gradients of low rank. Their other directions hold rounding errors, which
# a floor under the squares, as a share of the mean square, keeps from becoming full steps.
FLOOR = 1e-7
SIDES = (("rows", "left"), ("columns", "right"))
Moments = dict[str, Tensor]


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(-1, tensor.shape[-1])


def _bases(matrix: Tensor) -> Moments:
    moments = {}
    for size, (products, basis) in zip(matrix.shape, SIDES, strict=True):
        if 1 < size <= WIDEST:
            moments[basis] = torch.eye(size, device=matrix.device)
            moments[products] = 0 * moments[basis]
    return moments


def _gather(gradient: Tensor, moments: Moments) -> None:
    if "rows" in moments:
        moments["rows"].addmm_(gradient, gradient.T, beta=1 - SQUARE_RATE)
    if "columns" in moments:
        moments["columns"].addmm_(gradient.T, gradient, beta=1 - SQUARE_RATE)


def _change_bases(moments: Moments) -> None:
    """The squares are carried over as the variances of uncorrelated entries."""
    for side, (products, basis) in enumerate(SIDES):
        if basis in moments:
            new = torch.linalg.eigh(moments[products].double().nan_to_num()).eigenvectors.float()
            change = moments[basis].T @ new
            for kind, factor in (("mean", change), ("square", change.square())):
                old = moments[kind]
                old.copy_(old @ factor if side else factor.T @ old)
            moments[basis].copy_(new)


def _product(left: Tensor | None, matrix: Tensor, right: Tensor | None, out: Tensor) -> None:
    if right is not None:
        torch.mm(matrix if left is None else left.mm(matrix), right, out=out)
    elif left is not None:
        torch.mm(left, matrix, out=out)
    else:
        out.copy_(matrix)


class Soap:
    """All entries are in flat tensors, since a small network's step costs by the operation."""

    def __init__(self, network: nn.Module, mean_rate: float = MEAN_RATE) -> None:
        self.network, self._mean_rate = network, mean_rate
        self._parameters = list(network.parameters())
        self._steps = 0
        self._matrices = [_as_matrix(each.detach()) for each in self._parameters]
        sizes = [each.numel() for each in self._matrices]
        self._flat = self._matrices[0].new_zeros(3, sum(sizes)).unbind()
        means, squares, self._entries = (
            [
                part.view_as(each)
                for part, each in zip(torch.split(flat, sizes), self._matrices, strict=True)
            ]
            for flat in self._flat
        )
        self._moments = {
            name: {"mean": means[k], "square": squares[k]} | _bases(self._matrices[k])
            for k, (name, _) in enumerate(network.named_parameters())
        }
        sides = [[each.get(basis) for _, basis in SIDES] for each in self._moments.values()]
        transposed = [[None if each is None else each.T for each in pair] for pair in sides]
        self._into = [(a[0], b[1]) for a, b in zip(transposed, sides, strict=True)]
        self._back = [(b[0], a[1]) for a, b in zip(transposed, sides, strict=True)]

    def descend(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        self._steps = steps = self._steps + 1
        for k, moments in enumerate(self._moments.values()):
            gradient = gradients[k].reshape(self._matrices[k].shape)
            if steps % GATHER_EVERY == 1:
                _gather(gradient, moments)
            if steps % ROTATE_EVERY == 0 or steps.bit_count() == 1:
                _change_bases(moments)
            left, right = self._into[k]
            _product(left, gradient, right, self._entries[k])
        mean, square, entries = self._flat
        mean.lerp_(entries, self._mean_rate)
        square.lerp_(entries.square_(), max(SQUARE_RATE, 1 / steps))
        floor = square.mean().mul_(FLOOR).add_(1e-16)
        torch.add(square, floor, out=entries).rsqrt_().mul_(mean)
        for matrix, step, (left, right) in zip(
            self._matrices, self._entries, self._back, strict=True
        ):
            step = step if left is None else left.mm(step)
            if right is None:
                matrix.sub_(step, alpha=rate)
            else:
                matrix.addmm_(step, right, alpha=-rate)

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
