from typing import Any

from numpy.typing import NDArray

from arena_kernels.games.lost_cities_values import Evaluator

class SelfPlay:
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
