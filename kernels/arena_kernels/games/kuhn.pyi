from typing import NamedTuple

from arena_kernels.rules import Rules

class KuhnView(NamedTuple):
    card: int | None
    history: tuple[int, ...]
    pot: int

class KuhnRules(Rules):
    def __init__(self, players: int) -> None: ...
