from typing import Any

import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.intp]

def copy_rows(
    out: NDArray[Any], places: _Indices | None, source: NDArray[Any], chosen: _Indices | None
) -> None: ...
def add_rows(
    totals: NDArray[np.float64],
    places: _Indices,
    rows: NDArray[np.float32],
    weights: NDArray[np.float64],
) -> None: ...

class RowLog:
    count: int
    def append(self, rows: dict[str, NDArray[Any]], kept: _Indices | None = None) -> None: ...
    def take(self) -> dict[str, NDArray[Any]]: ...
