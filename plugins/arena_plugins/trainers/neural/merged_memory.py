"""Memories that merge the samples of equal observations, in place of a reservoir."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.rows import add_rows
from arena_kernels.sampling.distinct_rows import DistinctRows
from arena_plugins.trainers.neural.inputs import Batch, Indices, Inputs, Rows, take, whole
from arena_plugins.trainers.neural.reservoir import Reservoir


class MergedMemory:
    """All samples ever added for the rows of a table, as a weighted mean target for each row.

    Squared error and cross-entropy have the same gradient on the means as on the samples, so this
    acts as a reservoir without a limit.
    """

    def __init__(self, rows: int, actions: int) -> None:
        self.seen = 0
        self.table: Rows = {}
        self.weights = np.zeros(rows)
        self.totals = np.zeros((rows, actions))

    def __len__(self) -> int:
        return self.seen

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        """A sample has a `row`, a `weight`, and a `target` or else one `action`."""
        places, weights = rows["row"], rows["weight"]
        self.seen += len(places)
        np.add.at(self.weights, places, weights)
        if "action" in rows:
            np.add.at(self.totals.ravel(), places * self.totals.shape[1] + rows["action"], weights)
        else:
            add_rows(self.totals, places, np.ascontiguousarray(rows["target"], np.float32), weights)

    def clear(self) -> None:
        self.seen, self.weights[:], self.totals[:] = 0, 0, 0

    def means(self, chosen: Indices) -> Rows:
        targets = self.totals.take(chosen, axis=0) / self.weights[chosen, None]
        return {"row": chosen, "target": targets.astype(np.float32)}

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        """Rows in proportion to weight, in order: one from each of `count` equal shares of it."""
        sums = self.weights.cumsum()
        marks = (np.arange(count) + rng.random(count)) * (sums[-1] / count)
        return np.asarray(sums.searchsorted(marks.clip(max=np.nextafter(sums[-1], 0)), "right"))

    def batches(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Every row, if they fit in a batch. Otherwise rows drawn in proportion to weight."""
        if np.count_nonzero(self.weights) > size:
            rows = self.observed(self.means(self.draw(size * count, rng)))
            order = rng.permuted(np.arange(size * count).reshape(size, count), axis=1)
            yield from ((rows, chosen) for chosen in order.T.copy())
        elif len(met := np.flatnonzero(self.weights)):
            yield from [
                whole(self.observed(self.means(met) | {"weight": self.weights[met]}))
            ] * count

    passes = batches  # its draws are spread evenly already

    def observed(self, means: Rows) -> Rows:
        """With a table of its own, the rows' observations in place of their numbers."""
        if not self.table:
            return means
        return take(self.table, means["row"]) | {k: v for k, v in means.items() if k != "row"}

    def state(self) -> dict[str, Any]:
        return {"seen": np.array(self.seen), "weights": self.weights, "totals": self.totals}

    def restore(self, state: dict[str, Any]) -> None:
        self.seen = int(state["seen"])
        self.weights[:] = state["weights"]
        self.totals[:] = state["totals"]


class GrowingMemory:
    """A merged memory without the tree: its table grows by each new observation.

    Once there are more of those than its capacity, it becomes a reservoir.
    """

    def __init__(self, capacity: int, actions: int, floor: float = 0) -> None:
        self._capacity, self._actions, self._floor = capacity, actions, floor
        self.clear()

    def clear(self) -> None:
        self._distinct, self._merged = DistinctRows(), MergedMemory(0, self._actions)
        self._reservoir: Reservoir | None = None

    def __len__(self) -> int:
        return len(self._merged if self._reservoir is None else self._reservoir)

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        if self._reservoir is None:
            self._merged.add(rows | {"row": self._numbers(rows)}, rng)
            if len(self._distinct) > self._capacity:
                self._become_a_reservoir(rng)
            return
        kept = {name: rows[name] for name in (*Inputs.names, "weight")}
        kept["target"] = (
            np.arange(self._actions) == rows["action"][:, None]
            if "action" in rows
            else rows["target"]
        )
        self._reservoir.add(kept, rng)

    def _numbers(self, rows: Rows) -> NDArray[np.intp]:
        """Each sample's row of the table."""
        merged, before = self._merged, len(self._distinct)
        numbers, firsts = self._distinct.number(rows["features"], rows["legal"])
        if not merged.table or len(self._distinct) > len(merged.weights):
            size = len(self._distinct) * 5 // 4
            merged.weights, merged.totals = (
                _grown(each, size) for each in (merged.weights, merged.totals)
            )
            merged.table = {
                name: _grown(merged.table.get(name, rows[name][:0]), size) for name in Inputs.names
            }
        for name, array in merged.table.items():
            array[before : before + len(firsts)] = rows[name][firsts]
        return numbers

    def _become_a_reservoir(self, rng: np.random.Generator) -> None:
        """Observations drawn by weight stand for a uniform sample of all that was added."""
        merged = self._merged
        rows = merged.observed(merged.means(merged.draw(self._capacity, rng)))
        rows["weight"] = np.full(self._capacity, merged.weights.sum() / merged.seen)
        self.restore({"reservoir": {"seen": np.array(merged.seen), "rows": rows}})

    def batches(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        memory = self._merged if self._reservoir is None else self._reservoir
        return memory.batches(size, count, rng)

    def passes(self, size: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        memory = self._merged if self._reservoir is None else self._reservoir
        return memory.passes(size, count, rng)

    def state(self) -> dict[str, Any]:
        if self._reservoir is not None:
            return {"reservoir": self._reservoir.state()}
        merged, count = self._merged, len(self._distinct)
        arrays = merged.table | {"weights": merged.weights, "totals": merged.totals}
        return {"seen": np.array(merged.seen)} | {k: v[:count] for k, v in arrays.items()}

    def restore(self, state: dict[str, Any]) -> None:
        self.clear()
        if "reservoir" in state:
            self._reservoir = Reservoir(self._capacity, self._floor)
            self._reservoir.restore(state["reservoir"])
        elif "features" in state:
            count, merged = len(self._numbers(state)), self._merged
            merged.weights[:count], merged.totals[:count] = state["weights"], state["totals"]
            merged.seen = int(state["seen"])


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros((size - len(array), *array.shape[1:]), array.dtype)])


Memory = MergedMemory | GrowingMemory | Reservoir
