from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float32]

class Permutations:
    def __init__(
        self,
        pairs: Sequence[tuple[Sequence[int], Sequence[int]]],
        features: int,
        actions: int,
        views: int,
    ) -> None: ...

def forward_pass(
    layers: Callable[[_Floats, NDArray[np.intp] | None], _Floats],
    permutations: Permutations | None,
    features: ArrayLike,
    rows: ArrayLike | None = None,
) -> tuple[_Floats, Callable[[_Floats], _Floats]]: ...
