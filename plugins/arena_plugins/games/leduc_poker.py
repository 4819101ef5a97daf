"""Leduc poker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arena
from arena_kernels.games.leduc import LeducRules
from arena_kernels.games.rules import Rules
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

    def outcome_name(self, outcome: int) -> str:
        return self._card(*divmod(outcome, 2))

    def _card(self, rank: int, suit: int) -> str:
        return "3456789TJQK"[rank - self.players - 1] + "♠♥"[suit]

    def describe(self, view: Any) -> str:
        parts = ["no card" if view.rank is None else self._card(view.rank, view.suit)]
        if view.board_rank is not None:
            parts.append(f"board {self._card(view.board_rank, view.board_suit)}")
        parts.append(f"pot {view.pot}")
        if rounds := [" ".join(map(self.action_name, each)) for each in view.history if each]:
            parts.append(f"after {' / '.join(rounds)}")
        return ", ".join(parts)


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("leduc_poker", LeducPoker)
