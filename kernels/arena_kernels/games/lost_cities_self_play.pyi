import numpy as np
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
    def __len__(self) -> int: ...
    def batch(
        self, numbers: NDArray[np.intp]
    ) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]: ...
