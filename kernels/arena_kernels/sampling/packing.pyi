from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

def pack_blocks(
    batches: Iterable[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]], deals: int, block: int
) -> list[tuple[int, bytes, bytes, bytes]]: ...
