from collections.abc import Callable
from typing import Any

from arena_kernels.compiled.game_struct import GameStruct
from arena_kernels.games.states import States

class CompiledStates(States):
    def __init__(
        self,
        game: GameStruct,
        observation_type: Callable[..., Any],
        *,
        keys: bool = True,
        seen: Any = None,
        max_length: int = 0,
    ) -> None: ...

class SingleState:
    def __init__(
        self,
        game: GameStruct,
        observation_type: Callable[..., Any],
        seen: Any = None,
        seed: int = 0,
    ) -> None: ...
    def clone(self) -> SingleState: ...
    def current_player(self) -> int: ...
    def legal_actions(self) -> tuple[int, ...]: ...
    def chance_outcomes(self) -> list[tuple[int, float]]: ...
    def apply(self, move: int) -> None: ...
    def returns(self) -> tuple[float, ...]: ...
    def observe(self, seat: int) -> Any: ...
