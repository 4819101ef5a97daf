"""`arena.Network`'s two designs as torch modules, with the same names for their weights."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

import arena


class Perceptron(nn.Module):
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

    def forward(self, features: Tensor) -> Tensor:
        if self.scales is not None:
            features = features / self.scales
        for layer in self.layers:
            features = layer(features).relu_()
        outputs: Tensor = self.head(self.norm(features) if self.norm else features)
        return outputs


class SymmetricNetwork(nn.Module):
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


def module_like(network: arena.Network, game: arena.Game) -> nn.Module:
    """A module with the network's design and weights. The caller's random state is left alone."""
    weights, features = network.state(), network.kernel.num_features
    hidden = [len(each) for name, each in weights.items() if name.startswith("layers")][::2]
    with torch.random.fork_rng(devices=[]):
        module: nn.Module
        if "shared_head.bias" in weights:
            module = SymmetricNetwork(game, hidden, features // game.num_features, *game.symmetry)
        else:
            scales = torch.ones(features) if "scales" in weights else None
            module = Perceptron(features, hidden, game.num_actions, scales, "norm.bias" in weights)
    arena.load_weights(module, weights)
    return module
