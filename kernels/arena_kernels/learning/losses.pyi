from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Indices = NDArray[np.intp]

class Loss:
    def __init__(self, samples: dict[str, NDArray[Any]], *, value_weight: float = 1) -> None: ...
    def __call__(
        self, outputs: _Floats, chosen: _Indices, places: _Indices | None = None
    ) -> tuple[float, _Floats]: ...

class SquaredError(Loss): ...
class ActionError(Loss): ...
class CrossEntropy(Loss): ...

class PpoLoss(Loss):
    def __init__(
        self,
        samples: dict[str, NDArray[Any]],
        *,
        clip: float,
        value_weight: float,
        entropy: float,
        barrier: float,
        proximal: float,
    ) -> None: ...
