"""Matching pennies, for any number of players in a ring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import arena
from arena_plugins.games.repeated import RepeatedGame


@dataclass(frozen=True)
class MatchingPennies(RepeatedGame):
    """Match the next seat; the last must differ. (players=2, rounds=1)"""

    name = "matching_pennies"
    actions = ("heads", "tails")
    scoring = (
        "A seat gets 1 if its choice is the same as the next seat's, and otherwise -1. But the "
        "last seat gets 1 if its choice differs from seat 0's, and otherwise -1."
    )
    players: int = 2
    rounds: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(constant_sum=0.0 if self.players == 2 else None)

    def payoffs(self, actions: tuple[int, ...]) -> Sequence[int]:
        wanted = (*actions[1:], 1 - actions[0])
        return [1 if action == goal else -1 for action, goal in zip(actions, wanted, strict=True)]


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("matching_pennies", MatchingPennies)
