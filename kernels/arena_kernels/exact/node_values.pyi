import numpy as np
from numpy.typing import NDArray

from arena_kernels.exact.flat_tree import FlatTree

def action_values(tree: FlatTree, strategy: NDArray[np.float64]) -> NDArray[np.float64]: ...
