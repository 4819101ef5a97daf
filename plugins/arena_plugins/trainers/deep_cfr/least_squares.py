"""Fit a network's output layer by least squares (as in Levine et al. 2017, for DQN).

A few gradient steps leave the advantages some iterations behind their targets. Regret matching on
late advantages goes round in wide cycles, which the average strategy is slow to cancel.
"""

import torch
from torch import Tensor

from arena_plugins.trainers.neural.networks import Perceptron

RIDGE = 1e-3  # on the change to the weights, for each unit of the samples' weight


@torch.no_grad()
def fit_output_layer(
    network: Perceptron, features: Tensor, legal: Tensor, targets: Tensor, weights: Tensor
) -> None:
    """Each action's output is fitted where it is legal. [B, F], [B, A], [B, A], [B]."""
    hidden, head = network.last_hidden(features), network.head
    errors = (targets - head(hidden)[:, :-1]).double()
    inputs = torch.nn.functional.pad(hidden, (0, 1), value=1).double()
    weighted = inputs * (weights / weights.sum())[:, None]
    ridge = RIDGE * torch.eye(inputs.shape[1], dtype=inputs.dtype, device=inputs.device)
    for action in legal.any(dim=0).nonzero()[:, 0].tolist():
        rows = legal[:, action]
        own = weighted[rows].T
        change = torch.linalg.solve(own @ inputs[rows] + ridge, own @ errors[rows, action])
        head.weight[action] += change[:-1]
        head.bias[action] += change[-1]
