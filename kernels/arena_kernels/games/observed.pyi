from typing import Any

class Observed:
    seat: int
    legal_actions: tuple[int, ...]
    _num_actions: int
    _source: Any
    def __init__(
        self, seat: int, legal_actions: tuple[int, ...], num_actions: int, source: Any
    ) -> None: ...
