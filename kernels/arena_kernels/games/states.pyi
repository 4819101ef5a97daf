from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class SourceBatch:
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Any: ...
    def features(self) -> NDArray[np.float32]: ...

def listed_sources(observations: Iterable[Any]) -> SourceBatch: ...

class States:
    num_players: int
    num_actions: int
    num_features: int
    def __init__(
        self,
        start: Callable[[int], Any],
        num_players: int,
        num_actions: int,
        num_features: int,
        max_length: int = 0,
    ) -> None: ...

def refuse_shared_parts(pool: States) -> None: ...
