"""Leduc poker."""

from collections.abc import Callable
from dataclasses import dataclass

import arena
from arena_kernels.games.leduc import LeducRules
from arena_kernels.rules import Rules
from arena_plugins.games.compiled import CompiledGame

MOST_PAID = 1 + 2 * 2 + 2 * 4  # the ante, and two raises in each round


@dataclass(frozen=True)
class LeducPoker(CompiledGame):
    """Two rounds of betting and a board card. (players=2)"""

    name = "leduc_poker"
    players: int = 2

    def compile(self) -> tuple[Rules, float, float]:
        return LeducRules(self.players), -MOST_PAID, MOST_PAID * (self.players - 1)

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:leduc_poker(players={self.players})"

    def action_name(self, action: int) -> str:
        return ("fold", "call", "raise")[action]


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("leduc_poker", LeducPoker)
