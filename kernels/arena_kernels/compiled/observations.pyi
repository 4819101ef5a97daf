from typing import Any

from arena_kernels.compiled.game_struct import GameStruct

def source_from_bytes(game: GameStruct, seat: int, data: bytes) -> Any: ...
