from typing import NamedTuple

from arena_kernels.games.rules import Rules

CELL_NAMES: tuple[str, ...]

class PhantomView(NamedTuple):
    mine: tuple[int, ...]
    theirs: tuple[int, ...]
    tries: tuple[int, ...]

class PhantomRules(Rules):
    def __init__(self, is_hex: bool, abrupt: bool) -> None: ...
