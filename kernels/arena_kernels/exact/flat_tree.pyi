from typing import Any

from arena_kernels.games.states import SourceBatch, States

class FlatTree:
    sources: SourceBatch
    num_players: int
    num_slots: int
    def __init__(self, states: States, max_nodes: int, max_infosets: int) -> None: ...
    @property
    def arrays(self) -> dict[str, Any]: ...

def estimated_nodes(states: States, max_nodes: int) -> float: ...
