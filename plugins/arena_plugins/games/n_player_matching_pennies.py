"""The majority game."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import arena
from arena_plugins.games.repeated import RepeatedGame


@dataclass(frozen=True)
class MajorityPennies(RepeatedGame):
    """Side with the majority of the others. (players=4, rounds=1)"""

    name = "n_player_matching_pennies"
    actions = ("heads", "tails")
    scoring = (
        "A seat gets 1 if more of the others agree with it than not, -1 if fewer do, and "
        "otherwise 0."
    )
    players: int = 4
    rounds: int = 1

    def payoffs(self, actions: tuple[int, ...]) -> Sequence[int]:
        # The number of other players who agree, minus the number who do not.
        margins = [2 * actions.count(action) - 1 - self.players for action in actions]
        return [(margin > 0) - (margin < 0) for margin in margins]


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("n_player_matching_pennies", MajorityPennies)
