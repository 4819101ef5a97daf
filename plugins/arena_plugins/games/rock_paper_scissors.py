"""Rock, paper, scissors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import arena
from arena_plugins.games.repeated import RepeatedGame


@dataclass(frozen=True)
class RockPaperScissors(RepeatedGame):
    """A win pays 1, and a loss costs 1. (rounds=1)"""

    name = "rock_paper_scissors"
    actions = ("rock", "paper", "scissors")
    scoring = (
        "Rock beats scissors, scissors beats paper, and paper beats rock. A win pays 1, a draw 0, "
        "and a loss -1."
    )
    constant_sum = 0.0
    players = 2
    rounds: int = 1

    def payoffs(self, actions: tuple[int, ...]) -> Sequence[int]:
        return ((0, 0), (1, -1), (-1, 1))[(actions[0] - actions[1]) % 3]


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("rock_paper_scissors", RockPaperScissors)
