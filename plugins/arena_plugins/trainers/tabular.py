"""What the tabular CFR trainers share: a regret and an average for every slot of the tree."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arena

Floats = NDArray[np.float64]


class TabularTrainer(arena.Trainer):
    def setup(self) -> None:
        self.tree = self.game.tree()
        self.regrets = np.zeros(self.tree.num_slots)
        self.average = np.zeros(self.tree.num_slots)

    @abstractmethod
    def iterate(self, count: int) -> None:
        """Do iterations `self.iterations` + 1 to `self.iterations` + `count`."""

    def step(self) -> None:
        self.iterate(1)

    def advance(self, count: int) -> None:
        self.iterate(count)
        self.iterations += count

    def policy(self) -> arena.Policy:
        return self.tree.policy(self.tree.normalised(self.average))

    def state(self) -> dict[str, NDArray[Any]]:
        return {"regrets": self.regrets, "average": self.average}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        self.regrets[:] = state["regrets"]
        self.average[:] = state["average"]


class FullWidthTrainer(TabularTrainer):
    """CFR (Zinkevich et al. 2007) with alternating updates, over the whole tree each iteration."""

    @abstractmethod
    def discounts(self, t: Floats) -> tuple[Floats | float, Floats | float, Floats]:
        """What iteration t keeps of positive and of negative regrets, and its averaging weight."""

    def iterate(self, count: int) -> None:
        t = np.arange(1.0, count + 1) + self.iterations
        schedule = np.column_stack(np.broadcast_arrays(*self.discounts(t)))
        self.kernels.update_regrets(self.tree, self.regrets, self.average, schedule)
