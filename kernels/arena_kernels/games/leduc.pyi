from arena_kernels.games.rules import Rules

class LeducRules(Rules):
    def __init__(self, players: int) -> None: ...
