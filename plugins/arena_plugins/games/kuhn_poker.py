"""Kuhn poker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arena
from arena_kernels.games.kuhn import KuhnRules
from arena_kernels.games.rules import Rules
from arena_plugins.games.compiled import CompiledGame


@dataclass(frozen=True)
class KuhnPoker(CompiledGame):
    """One card each and one bet: the smallest poker. (players=2)"""

    name = "kuhn_poker"
    players: int = 2

    def compile(self) -> tuple[Rules, float, float]:
        return KuhnRules(self.players), -2, 2 * (self.players - 1)

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:kuhn_poker(players={self.players})"

    def action_name(self, action: int) -> str:
        return ("pass", "bet")[action]

    def outcome_name(self, outcome: int) -> str:
        return f"card {outcome}"

    def describe(self, view: Any) -> str:
        moves = ", ".join(map(self.action_name, view.history))
        return f"card {view.card}, pot {view.pot}" + (f", after {moves}" if moves else "")


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("kuhn_poker", KuhnPoker)
