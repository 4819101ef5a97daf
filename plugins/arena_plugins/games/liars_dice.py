"""Liar's dice."""

from collections.abc import Callable
from dataclasses import dataclass

import arena
from arena_kernels.games.liars_dice import LiarsDiceRules
from arena_kernels.games.rules import Rules
from arena_plugins.games.compiled import CompiledGame


@dataclass(frozen=True)
class LiarsDice(CompiledGame):
    """One die each, the highest face wild. (sides=6)"""

    name = "liars_dice"
    sides: int = 6

    def compile(self) -> tuple[Rules, float, float]:
        return LiarsDiceRules(self.sides), -1, 1

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:liars_dice(dice_sides={self.sides})"

    def action_name(self, action: int) -> str:
        quantity, face = divmod(action, self.sides)
        return "liar" if quantity == 2 else f"{quantity + 1}x{face + 1}"

    def outcome_name(self, outcome: int) -> str:
        return f"a {outcome + 1}"


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("liars_dice", LiarsDice)
