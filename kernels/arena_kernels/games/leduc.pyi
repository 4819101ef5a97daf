from typing import NamedTuple

from arena_kernels.rules import Rules

class LeducView(NamedTuple):
    rank: int | None
    suit: int | None
    board_rank: int | None
    board_suit: int | None
    history: tuple[tuple[int, ...], tuple[int, ...]]
    pot: int
    to_call: int
    paid: tuple[int, ...]
    folded: tuple[bool, ...]

class LeducRules(Rules):
    def __init__(self, players: int) -> None: ...
