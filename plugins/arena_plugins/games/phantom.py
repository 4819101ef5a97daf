"""Phantom tic-tac-toe and dark hex, with OpenSpiel's rules and action numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import arena
from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.factored.phantom import phantom_factorisation
from arena_kernels.games.phantom import CELL_NAMES, PhantomRules
from arena_kernels.games.rules import Rules


@dataclass(frozen=True)
class PhantomGame(arena.CompiledGame):
    """A seat that tries a taken cell tries again, or in an abrupt game loses its turn."""

    min_return, max_return, constant_sum = -1.0, 1.0, 0.0
    is_hex: ClassVar[bool]
    abrupt: bool = False

    def compile(self) -> Rules:
        return PhantomRules(self.is_hex, self.abrupt)

    def factorisation(self) -> Factorisation:
        return phantom_factorisation(self.is_hex, self.abrupt)

    @property
    def permutations(self) -> list[tuple[list[int], list[int]]]:
        """Two features give the seat, and the others are 11 boards. Hex has only the half turn."""
        cells = np.arange(9).reshape(3, 3)
        images = [np.rot90(cells, turns) for turns in range(0, 4, 2 if self.is_hex else 1)]
        images += [] if self.is_hex else [each.T for each in images]
        boards = range(2, self.num_features, 9)
        return [
            ([0, 1, *(first + cell for first in boards for cell in moved)], moved)
            for moved in (each.ravel().tolist() for each in images)
        ]

    def action_name(self, action: int) -> str:
        return CELL_NAMES[action]

    def describe(self, view: Any) -> str:
        return f"after {_tries(view)}" if view.tries else "an empty board"

    def describe_rules(self) -> str:
        goal = (
            "Dark hex, on a rhombus of 3×3 cells. A cell touches those beside it in its row and "
            "column, and those that are one row lower and one column to the left, or the reverse: "
            "b1 touches a2. Seat 0 wins by linking row 1 to row 3 with its marks, and seat 1 by "
            "linking column a to column c."
            if self.is_hex
            else "Phantom tic-tac-toe, on 3×3 cells. A seat wins with three of its marks in a row, "
            "a column or a diagonal, and a full board with no such line is a draw."
        )
        then = "your turn is over" if self.abrupt else "you try again"
        return (
            f"{goal} A cell is named by its column, a to c, and its row, 1 to 3. From seat 0, the "
            "two seats take turns to mark a cell. You cannot see the other's marks. If you try a "
            f"cell that it has taken, you learn that, and {then}. A win returns 1, and a loss -1."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        view = obs.view
        mine, theirs = (
            ", ".join(CELL_NAMES[cell] for cell in cells) or "none"
            for cells in (view.mine, view.theirs)
        )
        return (
            f"You are seat {obs.seat}. Your marks: {mine}. The other's that you have found: "
            f"{theirs}.\nYour tries, in order: {_tries(view) or 'none'}."
        )

    def draw_view(self, view: Any) -> str:
        marks = ["x" * (cell in view.mine) + "o" * (cell in view.theirs) for cell in range(9)]
        rows = marks[:3], marks[3:6], marks[6:]
        return arena.draw_board(rows, "x: own\no: found", style="hex" if self.is_hex else "squares")


def _tries(view: Any) -> str:
    return ", ".join(CELL_NAMES[cell] + " (taken)" * (cell in view.theirs) for cell in view.tries)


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
