"""The networks. Each maps features [B, F] to a number for every action and one more, [B, A + 1]."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import arena


class Network(nn.Module):
    def start_at(self, outputs: Tensor) -> None:
        """Give the same `outputs` [A] for every input, until trained."""
        raise NotImplementedError


class Perceptron(Network):
    def __init__(
        self,
        features: int,
        hidden: Sequence[int],
        actions: int,
        scales: Tensor | None = None,
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        self.scales: Tensor | None
        self.register_buffer("scales", scales)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([features, *hidden]))
        self.norm = nn.LayerNorm(hidden[-1]) if layer_norm else None
        self.head = nn.Linear(hidden[-1], actions + 1)

    def last_hidden(self, features: Tensor) -> Tensor:
        if self.scales is not None:
            features = features / self.scales
        for layer in self.layers:
            features = layer(features).relu_()
        return self.norm(features) if self.norm else features

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.last_hidden(features))
        return outputs

    def start_at(self, outputs: Tensor) -> None:
        self.head.bias.data[:-1] = outputs


class SymmetricNetwork(Network):
    """For games whose groups, such as the colours of Lost Cities, are interchangeable.

    Every group goes through the same layers, which also see the mean over the groups. Whatever is
    learnt about one group is thus known of all. The features are `views` seats' side by side, each
    with `block` numbers for every group and then some that they share.
    """

    def __init__(
        self, game: arena.Game, hidden: Sequence[int], views: int, block: int, own: list[list[int]]
    ) -> None:
        super().__init__()
        self.views, self.groups, self.block = views, len(own), block
        shared = game.num_features - self.groups * block
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([views * block, *hidden]))
        self.contexts = nn.ModuleList(
            nn.Linear(*pair, bias=False) for pair in pairwise([views * shared, *hidden])
        )
        grouped = [action for actions in own for action in actions]
        others = sorted(set(range(game.num_actions + 1)) - set(grouped))
        self.head = nn.Linear(hidden[-1], len(own[0]))
        self.shared_head = nn.Linear(hidden[-1], len(others))
        self.order: Tensor
        self.register_buffer("order", torch.tensor(grouped + others).argsort(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        by_view, size = features.reshape(len(features), self.views, -1), self.groups * self.block
        groups = (
            torch.unflatten(by_view[..., :size], 2, (self.groups, -1)).transpose(1, 2).flatten(2)
        )
        groups, context = groups.contiguous(), by_view[..., size:].flatten(1)
        for layer, from_context in zip(self.layers, self.contexts, strict=True):
            groups = (layer(groups) + from_context(context)[:, None]).relu_()
            context = groups.mean(dim=1)
        outputs = torch.cat([self.head(groups).flatten(1), self.shared_head(context)], dim=1)
        return outputs.index_select(1, self.order)

    def start_at(self, outputs: Tensor) -> None:
        raise arena.ArenaError("a symmetric network cannot start with its actions unequal")


def make_network(
    game: arena.Game,
    hidden: Sequence[int],
    symmetric: bool,
    seed: int,
    views: int = 1,
    scales: ArrayLike | None = None,
    layer_norm: bool = False,
) -> Network:
    """A network whose outputs start at zero. The caller's random state is left alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network: Network
        if symmetric and game.symmetry:
            network = SymmetricNetwork(game, hidden, views, *game.symmetry)
        else:
            each = None if scales is None else torch.tensor(scales).float().repeat(views)
            features = views * game.num_features
            network = Perceptron(features, hidden, game.num_actions, each, layer_norm)
    for name, parameter in network.named_parameters():
        if "head" in name:
            nn.init.zeros_(parameter)
    return network


def log_probabilities(outputs: Tensor, legal: Tensor) -> Tensor:
    """[B, A + 1], [B, A] -> [B, A]. Illegal actions are masked before the softmax, and get 0."""
    logits = outputs[:, :-1].masked_fill(~legal, -math.inf)
    return logits.log_softmax(dim=1).masked_fill(~legal, 0)


def probabilities(outputs: Tensor, legal: Tensor) -> Tensor:
    return outputs[:, :-1].masked_fill(~legal, -math.inf).softmax(dim=1)


def best_actions(outputs: Tensor, legal: Tensor) -> Tensor:
    """Equal shares for the legal actions with the highest output."""
    values = outputs[:, :-1].masked_fill(~legal, -math.inf)
    best = values == values.amax(dim=1, keepdim=True)
    return best / best.sum(dim=1, keepdim=True)


def action_values(outputs: Tensor, legal: Tensor) -> Tensor:
    """The last output is the state's value, and the others are each action's difference."""
    return outputs[:, :-1] + outputs[:, -1:]
