"""Liar's dice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arena
from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.factored.liars_dice import DiceFactorisation
from arena_kernels.games.liars_dice import LiarsDiceRules
from arena_kernels.games.rules import Rules


@dataclass(frozen=True)
class LiarsDice(arena.CompiledGame):
    """Two seats bid on their hidden dice, the highest face wild. (sides=6, dice=1)"""

    name = "liars_dice"
    min_return, max_return, constant_sum = -1.0, 1.0, 0.0
    sides: int = 6
    dice: int = 1

    def compile(self) -> Rules:
        return LiarsDiceRules(self.sides, self.dice)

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

    def describe_rules(self) -> str:
        return (
            f"Liar's dice, for two seats. Each rolls {self.dice} hidden "
            f"{'die' if self.dice == 1 else 'dice'} with faces 1 to {self.sides}. From seat 0, "
            "they bid in turn. A bid such as 2x3 claims that at least 2 of all the dice show a 3, "
            f"where a {self.sides} counts as any face. Each bid must have a higher quantity than "
            "the last, or the same quantity and a higher face. In place of a bid a seat may say "
            "liar, which ends the game: the last bidder wins if its claim is true, and loses if "
            "not. A win returns 1, and a loss -1."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        moves = ", ".join(f"seat {k % 2} says {bid}" for k, bid in enumerate(self._bids(obs.view)))
        return (
            f"You are seat {obs.seat}. You rolled {' '.join(_faces(obs.view))}.\n"
            f"{f'So far: {moves}.' if moves else 'Nobody has bid yet.'}"
        )

    def draw_view(self, view: Any) -> str:
        return arena.draw_cards({"own dice": _faces(view)}, ", ".join(self._bids(view)))

    def _bids(self, view: Any) -> list[str]:
        return [f"{quantity}x{face}" for quantity, face in view.bids]


def _faces(view: Any) -> list[str]:
    rolled = view.dice if hasattr(view, "dice") else [view.die]
    return [str(face) for face in rolled if face]


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("liars_dice", LiarsDice)
