"""The value network in torch, for training. The kernel `lost_cities/values.pyx` runs it in play."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from arena_kernels.lost_cities.values import (
    HEAD_WIDTH,
    INPUTS,
    OUTPUT_POINTS,
    PART_WIDTH,
    STAGES,
)


class ValueNetwork(nn.Module):
    def __init__(self, one: int, two: int, win: float, rng: np.random.Generator) -> None:
        super().__init__()

        def normal(std: float, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.tensor(rng.normal(0, std, shape), dtype=torch.float32))

        self.first, self.first_bias = normal(0.1, INPUTS, one), normal(0, one)
        self.second, self.second_bias = normal(one**-0.5, one, two), normal(0, two)
        self.third = normal(0.3 * two**-0.5, two, PART_WIDTH)
        self.stages = normal(0, STAGES, PART_WIDTH)
        self.fourth, self.fourth_bias = normal(0.1, PART_WIDTH, HEAD_WIDTH), normal(0, HEAD_WIDTH)
        self.output, self.holding = normal(0.1, 2, HEAD_WIDTH), normal(0, two, 10)
        self.register_buffer("win", torch.tensor([float(win)]))

    def forward(self, inputs: Tensor, stages: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[B, colours, INPUTS], [B] -> the corrections to the lead and to its variance, both [B],
        and the log odds that the other seat holds each unseen card, [B, colours, 10]."""
        layer = torch.addmm(self.first_bias, inputs.flatten(0, 1), self.first).relu_()
        layer = torch.addmm(self.second_bias, layer, self.second).relu_()
        layer = layer.view(*inputs.shape[:2], -1)
        total = layer.sum(dim=1) @ self.third + self.stages.index_select(0, stages)
        head = torch.addmm(self.fourth_bias, total[:, 1:].relu(), self.fourth[1:])
        outputs = head[:, :2] + head[:, 2:].relu() @ self.output[:, 2:].T
        return total[:, 0] + outputs[:, 0], outputs[:, 1], layer @ self.holding

    def losses(
        self, inputs: Tensor, stages: Tensor, targets: Tensor, unseen: Tensor, held: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The lead's and the variance's squared errors, and the hidden cards' cross-entropy."""
        lead, variance, logits = self(inputs, stages)
        return (
            (lead - targets[:, 0] / OUTPUT_POINTS).square().mean(),
            (variance - targets[:, 1] / OUTPUT_POINTS**2).square().mean(),
            (unseen * softplus(logits) - held * logits).sum(dim=2).mean(),
        )
