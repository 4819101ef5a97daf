from collections.abc import Callable, Sequence
from typing import Any

class Asker:
    new_game: int | None
    def __init__(
        self,
        reader: int,
        writer: int,
        compact: int,
        asking: int,
        done: int,
        pack: Callable[[Any], Any],
        slowly: Callable[[Any, bytes], bytes],
    ) -> None: ...
    def __call__(self, observation: Any) -> int: ...

class LineAsker:
    reader: int
    writer: int
    unsent: bytes
    texts: dict[Any, bytes]
    actions: dict[bytes, int]
    def __init__(
        self,
        seconds: float,
        fields: Callable[[Any], bytes],
        returns_text: Callable[[tuple[float, ...]], bytes],
        slowly: Callable[[Any, bytes, int, bytes], int],
    ) -> None: ...
    def reset(self, seat: int, seed: int) -> None: ...
    def finish(self, observation: Any, returns: Sequence[float]) -> None: ...
    def request(self, observation: Any, seconds: float) -> bytes: ...
    def __call__(self, observation: Any) -> int: ...

def answer_moves(
    reader: int,
    writer: int,
    compact: int,
    done: int,
    agent: Any,
    observation_type: type,
    num_actions: int,
    source_from_bytes: Callable[[int, bytes], Any],
    checked_action: Callable[[object, tuple[int, ...]], int],
    check: Callable[[], None],
    seconds: float,
) -> bytes: ...
