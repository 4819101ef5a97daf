from collections.abc import Callable
from typing import Any

class Asker:
    new_game: int | None
    def __init__(
        self,
        reader: int,
        writer: int,
        asking: int,
        done: int,
        pack: Callable[[Any], Any],
        slowly: Callable[[Any, bytes], bytes],
    ) -> None: ...
    def __call__(self, observation: Any) -> int: ...

def answer_moves(
    reader: int,
    writer: int,
    asking: int,
    done: int,
    player: Any,
    observation_type: type,
    num_actions: int,
    sight_from: Callable[[int, bytes], Any],
    check: Callable[[], None],
    seconds: float,
) -> bytes: ...
