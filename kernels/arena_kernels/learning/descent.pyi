import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.backward import Backpropagation
from arena_kernels.learning.network import Perceptron

_Floats = NDArray[np.float32]

class Descent(Backpropagation):
    means: _Floats
    squares: _Floats
    gradient: _Floats
    sides: dict[tuple[str, int], _Floats]
    def __init__(self, network: Perceptron, widest: int) -> None: ...
    def differentiate(self, gradients: _Floats) -> tuple[float, float]: ...
    def gather(self, kept: float) -> None: ...
    def update(
        self, mean_rate: float, square_rate: float, floor: float, epsilon: float, rate: float
    ) -> None: ...
