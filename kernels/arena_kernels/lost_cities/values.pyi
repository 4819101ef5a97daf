from collections.abc import Mapping
from typing import Any

from arena_kernels.lost_cities.rules import LostCitiesRules

INPUTS: int
PART_WIDTH: int
HEAD_WIDTH: int
STAGES: int
OUTPUT_POINTS: int

class Evaluator:
    def __init__(self, rules: LostCitiesRules, weights: Mapping[str, Any]) -> None: ...
