"""Where samples wait to be trained on: observations, each with a target and perhaps a weight."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arena
from arena_plugins.trainers.neural.inputs import Rows, take


class Reservoir:
    """A uniform sample of all that was ever added: Vitter's Algorithm R."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.seen = 0
        self._arrays: Rows = {}

    def __len__(self) -> int:
        return min(self.seen, self.capacity)

    @property
    def rows(self) -> Rows:
        return {name: array[: len(self)] for name, array in self._arrays.items()}

    def _places(self, numbers: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
        """Where the samples of these numbers go. Past the capacity, they are dropped."""
        return np.where(numbers < self.capacity, numbers, rng.integers(numbers + 1))

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        numbers = self.seen + np.arange(len(next(iter(rows.values()))))
        places = self._places(numbers, rng)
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


class Window(Reservoir):
    """The latest samples."""

    def _places(self, numbers: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
        return numbers % self.capacity


class MergedMemory:
    """All samples ever added for the rows of a table, as a weighted mean target for each row.

    Squared error and cross-entropy have the same gradient on the means as on the samples, so this
    acts as a reservoir without a limit.
    """

    def __init__(self, rows: int, actions: int) -> None:
        self.seen = 0
        self.weights = np.zeros(rows)
        self.totals = np.zeros((rows, actions))

    def __len__(self) -> int:
        return self.seen

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        size = len(self.weights)
        self.seen += len(rows["row"])
        self.weights += np.bincount(rows["row"], rows["weight"], size)
        for action in np.flatnonzero(rows["target"].any(axis=0)):
            weighted = rows["weight"] * rows["target"][:, action]
            self.totals[:, action] += np.bincount(rows["row"], weighted, size)

    def batches(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Rows]:
        """Every row, if they fit in a batch. Otherwise rows drawn in proportion to weight."""
        met = np.flatnonzero(self.weights)
        weights = self.weights[met]
        means: Rows = {
            "row": met,
            "target": (self.totals[met] / weights[:, None]).astype(np.float32),
        }
        if len(met) > size:
            for chosen in rng.choice(len(met), (count, size), p=weights / weights.sum()):
                yield take(means, chosen)
        elif len(met):
            yield from [means | {"weight": (weights / weights.mean()).astype(np.float32)}] * count

    def state(self) -> dict[str, Any]:
        return {"seen": np.array(self.seen), "weights": self.weights, "totals": self.totals}

    def restore(self, state: dict[str, Any]) -> None:
        self.seen = int(state["seen"])
        self.weights[:] = state["weights"]
        self.totals[:] = state["totals"]
