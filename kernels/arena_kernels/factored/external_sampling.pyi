import numpy as np
from numpy.typing import NDArray

from arena_kernels.factored.treeplex import Treeplex

class FactoredSampling:
    steps: int
    def __init__(
        self,
        plex: Treeplex,
        regrets: NDArray[np.float64],
        average: NDArray[np.float64],
        *,
        floor_regrets: bool,
        linear_averaging: bool,
    ) -> None: ...
    def run(self, seed: int, done: int, count: int) -> None: ...
