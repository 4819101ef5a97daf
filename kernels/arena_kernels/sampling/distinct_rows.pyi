import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.intp]

class DistinctRows:
    def __len__(self) -> int: ...
    def number(
        self, features: NDArray[np.float32], legal_mask: NDArray[np.bool_]
    ) -> tuple[_Indices, _Indices]: ...
