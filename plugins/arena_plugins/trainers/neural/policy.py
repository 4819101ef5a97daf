"""The agent that a neural trainer produces."""

from collections.abc import Sequence

import arena
from arena_plugins.trainers.neural.inputs import Head


class NetworkPolicy(arena.NetworkPolicy):
    """It refuses any game but its own, and those that translate it."""

    def __init__(self, game: arena.Game, networks: Sequence[arena.Network], head: Head) -> None:
        super().__init__(list(networks), head)
        self.trained_on = game.spec

    def setup(self, game: arena.Game) -> None:
        if game.spec != self.trained_on:
            raise arena.ArenaError(f"this policy is for {self.trained_on}, not for {game.spec}")
