import numpy as np
from numpy.typing import NDArray

from arena_kernels.exact.flat_tree import FlatTree

class ExternalSampling:
    steps: int
    def __init__(
        self,
        tree: FlatTree,
        regrets: NDArray[np.float64],
        average: NDArray[np.float64],
        *,
        floor_regrets: bool,
        linear_averaging: bool,
    ) -> None: ...
    def run(self, seed: int, done: int, count: int) -> None: ...
