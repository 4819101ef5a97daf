from arena_kernels.games.rules import Rules

RANK_NAMES: str

class FlopHoldemRules(Rules):
    def __init__(self, ranks: int, suits: int) -> None: ...
