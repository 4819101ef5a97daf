import numpy as np
from numpy.typing import NDArray

def legal_probabilities(
    rows: NDArray[np.float64], legal: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], int]: ...
def draw_actions(
    probabilities: NDArray[np.float64], legal: NDArray[np.bool_], draws: NDArray[np.float64]
) -> NDArray[np.intp]: ...
