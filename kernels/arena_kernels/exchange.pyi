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
    agent: Any,
    observation_type: type,
    num_actions: int,
    source_from_bytes: Callable[[int, bytes], Any],
    checked_action: Callable[[object, tuple[int, ...]], int],
    check: Callable[[], None],
    seconds: float,
) -> bytes: ...
def quick_exchange(reader: int, writer: int, request: bytes) -> tuple[int, bytes]: ...
