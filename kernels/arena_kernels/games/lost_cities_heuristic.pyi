import numpy as np
from numpy.typing import NDArray

from arena_kernels.games.lost_cities import LostCitiesRules

def choose_actions(rules: LostCitiesRules, features: NDArray[np.float32]) -> NDArray[np.intp]: ...
