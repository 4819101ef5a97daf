from typing import Any

from arena_kernels.lost_cities.values import Evaluator

def choose(network: Evaluator, observation: Any, simulations: int) -> int: ...
