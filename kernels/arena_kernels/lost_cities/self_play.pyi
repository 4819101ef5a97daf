from typing import Any

from numpy.typing import NDArray

from arena_kernels.lost_cities.values import Evaluator

class SelfPlay:
    steps: int
    def __init__(
        self,
        network: Evaluator,
        games: int,
        seed: int,
        *,
        temperature: float,
        decay: float,
        toll: float,
        quirks: float,
    ) -> None: ...
    def batch(self) -> dict[str, NDArray[Any]]: ...
