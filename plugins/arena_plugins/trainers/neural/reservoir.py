"""Reservoir sampling: Algorithm R of Vitter (1985), "Random Sampling with a Reservoir"."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arena
from arena_plugins.trainers.neural.inputs import Rows, take


class Reservoir:
    """A uniform sample of all rows ever added: observations with targets, and perhaps weights."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.seen = 0
        self._arrays: Rows = {}

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    @property
    def rows(self) -> Rows:
        return {name: array[: len(self)] for name, array in self._arrays.items()}

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        numbers = self.seen + np.arange(len(next(iter(rows.values()))))
        places = np.where(numbers < self.capacity, numbers, rng.integers(numbers + 1))
        kept = np.flatnonzero(places < self.capacity)[::-1]
        kept = kept[np.unique(places[kept], return_index=True)[1]]  # the latest for each place
        self._write(places[kept], take(rows, kept))
        self.seen += len(numbers)

    def _write(self, places: NDArray[np.intp] | slice, rows: Rows) -> None:
        for name, array in rows.items():
            if name not in self._arrays:
                try:  # the system commits the memory only as it fills
                    self._arrays[name] = np.empty((self.capacity, *array.shape[1:]), array.dtype)
                except MemoryError as error:
                    raise arena.ArenaError(f"lower the memories' capacity: {error}") from None
            self._arrays[name][places] = array

    def batches(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Rows]:
        """Drawn with replacement, so `size` may exceed the memory's. Weights average 1."""
        for _ in range(count if len(self) else 0):
            batch = take(self._arrays, rng.integers(len(self), size=size))
            if "weight" in batch:
                batch["weight"] = (batch["weight"] / batch["weight"].mean()).astype(np.float32)
            yield batch

    def state(self) -> dict[str, Any]:
        return {"seen": np.array(self.seen), "rows": self.rows}

    def restore(self, state: dict[str, Any]) -> None:
        self.seen = int(state["seen"])
        self._write(slice(len(self)), state.get("rows", {}))
