"""Phantom tic-tac-toe and dark hex, with OpenSpiel's rules and action numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import arena
from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.factored.phantom import phantom_factorisation
from arena_kernels.games.phantom import CELL_NAMES, PhantomRules
from arena_kernels.games.rules import Rules
from arena_plugins.games.compiled import CompiledGame

ADDED_IN = "0.2"


@dataclass(frozen=True)
class PhantomGame(CompiledGame):
    """A seat that tries a taken cell tries again, or in an abrupt game loses its turn."""

    is_hex: ClassVar[bool]
    abrupt: bool = False

    def compile(self) -> tuple[Rules, float, float]:
        return PhantomRules(self.is_hex, self.abrupt), -1, 1

    def factorisation(self) -> Factorisation:
        return phantom_factorisation(self.is_hex, self.abrupt)

    def action_name(self, action: int) -> str:
        return CELL_NAMES[action]

    def describe(self, view: Any) -> str:
        tries = [CELL_NAMES[cell] + " (taken)" * (cell in view.theirs) for cell in view.tries]
        return f"after {', '.join(tries)}" if tries else "an empty board"


class PhantomTicTacToe(PhantomGame):
    """Tic-tac-toe in which the other seat's marks are hidden. (abrupt=false)"""

    name = "phantom_tic_tac_toe"
    is_hex = False

    @property
    def openspiel_twin(self) -> str:
        return "openspiel:phantom_ttt" + "(gameversion=abrupt)" * self.abrupt


class DarkHex(PhantomGame):
    """Hex on 3×3 cells, in which the other seat's stones are hidden. (abrupt=false)"""

    name = "dark_hex"
    is_hex = True

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:dark_hex(board_size=3{', gameversion=adh' * self.abrupt})"


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("phantom_tic_tac_toe", PhantomTicTacToe)
    register("dark_hex", DarkHex)
