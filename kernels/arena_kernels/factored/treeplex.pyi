import numpy as np
from numpy.typing import NDArray

from arena_kernels.factored.factorisation import Factorisation

_Floats = NDArray[np.float64]
_Indices = NDArray[np.integer]

class Treeplex:
    num_infosets: int
    num_slots: int
    scratch_size: int
    summary_size: int
    parts: list[list[tuple[int, int]]]
    seat_starts: tuple[int, ...]
    def __init__(self, game: Factorisation) -> None: ...
    def first_slots(self, infosets: _Indices) -> _Indices: ...
    def infosets_of(self, slots: _Indices) -> _Indices: ...
    def parent_slots(self, infosets: _Indices) -> NDArray[np.int32]: ...
    def legal(self, infosets: _Indices) -> NDArray[np.bool_]: ...
    def is_strategy(self, per_slot: _Floats) -> bool: ...
    def normalise(self, seat: int, part: int, weights: _Floats, strategy: _Floats) -> None: ...
    def descend(
        self,
        seat: int,
        part: int,
        given: _Floats,
        reach: _Floats,
        are_regrets: bool,
        predictions: _Floats | None = None,
    ) -> None: ...
    def summarise(
        self, seat: int, part: int, reach: _Floats, summary: _Floats, scratch: _Floats
    ) -> None: ...
    def multiply(
        self,
        seat: int,
        part: int,
        reach: _Floats,
        values: _Floats,
        above: _Floats,
        scratch: _Floats,
    ) -> None: ...
    def expect(
        self, seat: int, part: int, values: _Floats, above: _Floats, strategy: _Floats
    ) -> None: ...
    def weigh(
        self, seat: int, part: int, values: _Floats, reach: _Floats, out: _Floats
    ) -> None: ...
    def respond(
        self, seat: int, part: int, values: _Floats, above: _Floats, response: _Floats | None = None
    ) -> None: ...
    def update(
        self,
        seat: int,
        part: int,
        values: _Floats,
        above: _Floats,
        reach: _Floats,
        regrets: _Floats,
        average: _Floats,
        predictions: _Floats | None,
        keep_positive: float,
        keep_negative: float,
        weight: float,
    ) -> None: ...
