import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.network import Perceptron

_Floats = NDArray[np.float32]

class Backpropagation:
    def __init__(self, network: Perceptron) -> None: ...
    def forward(self, features: _Floats, rows: NDArray[np.intp] | None = None) -> _Floats: ...
