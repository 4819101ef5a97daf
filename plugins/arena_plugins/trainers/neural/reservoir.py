"""Reservoir sampling: Algorithm R of Vitter (1985), "Random Sampling with a Reservoir"."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import arena
from arena_kernels.learning.rows import copy_rows
from arena_plugins.trainers.neural.inputs import Batch, Indices, Rows

TYPES = {"weight": np.float64, "target": np.float32}  # as the losses read them


class Reservoir:
    """A uniform sample of all rows ever added: observations with targets, and perhaps weights.

    With a `floor`, a new row is kept with at least that probability, so the old ones fade
    exponentially, as in the NFSP paper's hold'em.
    """

    def __init__(self, capacity: int, floor: float = 0) -> None:
        self.capacity, self._most_seen = capacity, int(min(capacity / max(floor, 1e-18), 1e18))
        self.seen = 0
        self._arrays: Rows = {}

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    @property
    def rows(self) -> Rows:
        return {name: array[: len(self)] for name, array in self._arrays.items()}

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        numbers = self.seen + np.arange(len(next(iter(rows.values()))))
        if self.seen + len(numbers) <= self.capacity:
            self._write(numbers, rows, None)
            self.seen += len(numbers)
            return
        draws = rng.random(len(numbers)) * np.minimum(numbers + 1, self._most_seen)
        places = np.where(numbers < self.capacity, numbers, draws.astype(np.intp))
        kept = np.flatnonzero(places < self.capacity)[::-1]
        kept = kept[np.unique(places[kept], return_index=True)[1]]  # the latest for each place
        self._write(places[kept], rows, kept)
        self.seen += len(numbers)

    def clear(self) -> None:
        self.seen = 0

    def _write(self, places: Indices | None, rows: Rows, chosen: Indices | None) -> None:
        for name, array in rows.items():
            if name not in self._arrays:
                shape, kind = (self.capacity, *array.shape[1:]), TYPES.get(name, array.dtype)
                try:  # the system commits the memory only as it fills
                    self._arrays[name] = np.empty(shape, kind)
                except MemoryError as error:
                    raise arena.ArenaError(f"lower the memories' capacity: {error}") from None
            copy_rows(self._arrays[name], places, array, chosen)

    def batches(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Drawn with replacement, so `size` may exceed the memory's."""
        if len(self):
            rows = self.rows
            yield from ((rows, chosen) for chosen in rng.integers(len(self), size=(count, size)))

    def passes(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """As `batches`, but no row comes twice until all have come. It suits rows used only now."""
        if len(self):
            rows, orders = self.rows, range(-(-size * count // len(self)))
            order = np.concatenate([rng.permutation(len(self)) for _ in orders])[: size * count]
            yield from ((rows, chosen) for chosen in order.reshape(count, size))

    def state(self) -> dict[str, Any]:
        return {"seen": np.array(self.seen), "rows": self.rows}

    def restore(self, state: dict[str, Any]) -> None:
        self.seen = int(state["seen"])
        rows = state.get("rows", {})
        if any(len(array) != len(self) for array in rows.values()):
            raise ValueError("a memory has not the length that it states")
        self._write(None, rows, None)
