"""Liar's dice."""

from collections.abc import Callable
from dataclasses import dataclass

import arena
from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.factored.liars_dice import DiceFactorisation
from arena_kernels.games.liars_dice import LiarsDiceRules
from arena_kernels.games.rules import Rules
from arena_plugins.games.compiled import CompiledGame


@dataclass(frozen=True)
class LiarsDice(CompiledGame):
    """Two seats bid on their hidden dice, the highest face wild. (sides=6, dice=1)"""

    name = "liars_dice"
    sides: int = 6
    dice: int = 1

    def compile(self) -> tuple[Rules, float, float]:
        return LiarsDiceRules(self.sides, self.dice), -1, 1

    def factorisation(self) -> Factorisation:
        return DiceFactorisation(LiarsDiceRules(self.sides, self.dice))

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:liars_dice(dice_sides={self.sides}, numdice={self.dice})"

    def action_name(self, action: int) -> str:
        quantity, face = divmod(action, self.sides)
        return "liar" if quantity == 2 * self.dice else f"{quantity + 1}x{face + 1}"

    def outcome_name(self, outcome: int) -> str:
        return f"a {outcome + 1}"


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("liars_dice", LiarsDice)
