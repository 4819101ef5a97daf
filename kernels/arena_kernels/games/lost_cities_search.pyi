from typing import Any

from arena_kernels.games.lost_cities_values import Evaluator

def choose(network: Evaluator, observation: Any, simulations: int) -> int: ...
