from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arena_kernels.exact.flat_tree import FlatTree

def play_tree(
    tree: FlatTree, strategy: NDArray[np.float64], roots: Sequence[int], first_deal: int, count: int
) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int32]]: ...
