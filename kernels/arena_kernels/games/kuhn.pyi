from arena_kernels.games.rules import Rules

class KuhnRules(Rules):
    def __init__(self, players: int) -> None: ...
