from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.games.liars_dice import LiarsDiceRules

class DiceFactorisation(Factorisation):
    def __init__(self, rules: LiarsDiceRules) -> None: ...
