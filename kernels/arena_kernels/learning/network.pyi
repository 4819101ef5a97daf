from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def aligned_zeros(size: int) -> _Floats: ...

class Perceptron:
    num_features: int
    num_outputs: int
    size: int
    values: _Floats
    scales: _Floats | None
    matrices: dict[str, tuple[int, int, int, int]]
    def __init__(
        self,
        features: int,
        outputs: int,
        hidden: list[int],
        views: int,
        symmetry: tuple[int, Sequence[Sequence[int]]] | None,
        layer_norm: bool,
        scaled: bool,
    ) -> None: ...
    def outputs(self, features: _Floats, rows: NDArray[np.intp] | None = None) -> _Floats: ...
