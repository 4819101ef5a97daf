from collections.abc import Callable
from typing import Any

class GameStruct:
    sizes: tuple[int, int, int]
    state_size: int
    hides: bool
    determinizes: bool
    has_view: bool
    def __init__(
        self,
        rules: Any,
        view: Callable[[bytes, int], Any] | None = None,
        token: Callable[[int], str] | None = None,
    ) -> None: ...
