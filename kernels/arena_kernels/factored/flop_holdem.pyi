from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.games.flop_holdem import FlopHoldemRules

class FlopFactorisation(Factorisation):
    def __init__(self, rules: FlopHoldemRules) -> None: ...
