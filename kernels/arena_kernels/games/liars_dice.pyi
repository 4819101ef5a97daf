from typing import NamedTuple

from arena_kernels.rules import Rules

class LiarsDiceView(NamedTuple):
    die: int | None
    bids: tuple[tuple[int, int], ...]

class LiarsDiceRules(Rules):
    def __init__(self, sides: int) -> None: ...
