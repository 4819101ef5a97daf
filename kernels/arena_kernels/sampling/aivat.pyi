from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arena_kernels.exact.flat_tree import FlatTree

def control_variates(
    tree: FlatTree,
    strategy: NDArray[np.float64],
    known: Sequence[bool],
    moves: NDArray[np.int32],
    lengths: NDArray[np.int32],
) -> NDArray[np.float64]: ...
