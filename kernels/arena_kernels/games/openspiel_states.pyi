from typing import Any

from arena_kernels.games.states import States

class OpenSpielStates(States):
    def __init__(self, game: Any) -> None: ...
