from typing import Any

from arena_kernels.states import Sights, States

class FlatTree:
    sights: Sights
    num_players: int
    num_slots: int
    depth: int
    widest: int
    def __init__(self, states: States, max_nodes: int, max_infosets: int) -> None: ...
    @property
    def arrays(self) -> dict[str, Any]: ...
