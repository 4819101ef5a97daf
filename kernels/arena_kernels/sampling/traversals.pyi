from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from arena_kernels.games.states import States
from arena_kernels.sampling.frontier import Frontier

class Traversals(Frontier):
    steps: int
    def __init__(
        self,
        states: States,
        traverser: int,
        count: int,
        seed: int,
        mode: Literal["external", "outcome", "averaging"],
        epsilon: float = 0,
        visits: NDArray[np.uint32] | None = None,
        even_seed: int = 0,
    ) -> None: ...
    @property
    def seats(self) -> NDArray[np.int32]: ...
    def advance(
        self, strategies: NDArray[np.float32], baselines: NDArray[np.float32] | None = None
    ) -> None: ...
    def finish(
        self, trace_decay: float = 1, correct_regrets: bool = True
    ) -> dict[str, NDArray[Any]]: ...
