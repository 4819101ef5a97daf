from arena_kernels.games.rules import Rules

class LiarsDiceRules(Rules):
    def __init__(self, sides: int, dice: int = 1) -> None: ...
