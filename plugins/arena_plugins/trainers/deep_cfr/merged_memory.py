"""The memory that replaces a reservoir when the game's tree is compiled."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena_plugins.trainers.neural.inputs import Rows, take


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
