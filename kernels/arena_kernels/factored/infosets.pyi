from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena_kernels.factored.treeplex import Treeplex
from arena_kernels.games.states import SourceBatch

class InfosetSources(SourceBatch):
    def __init__(
        self, plex: Treeplex, observation_type: Callable[..., Any], infosets: ArrayLike
    ) -> None: ...

def first_slots_seen(plex: Treeplex, observations: Iterable[Any]) -> NDArray[np.intp]: ...
