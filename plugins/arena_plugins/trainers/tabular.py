"""What the tabular CFR trainers share: a regret and an average for every slot of the game."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arena

Floats = NDArray[np.float64]


class TabularTrainer(arena.Trainer):
    reports_steps = True
    tables = 5  # numbers for each slot, at the peak of saving a checkpoint

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        super().check(game, config, device)
        game.exact_backend().require_tables(cls.tables, f"tabular CFR on {game.spec}")

    def setup(self) -> None:
        self.backend = self.game.exact_backend()
        self.regrets = np.zeros(self.backend.num_slots)
        self.average = np.zeros(self.backend.num_slots)

    @abstractmethod
    def iterate(self, count: int) -> None:
        """Do iterations `self.iterations` + 1 to `self.iterations` + `count`."""

    def step(self) -> None:
        self.iterate(1)

    def advance(self, count: int) -> None:
        self.iterate(count)
        self.iterations += count

    def policy(self) -> arena.Policy:
        return self.backend.policy(self.backend.normalised(self.average, threads=self.threads))

    def state(self) -> dict[str, NDArray[Any]]:
        """The two back ends order slots differently, so the second one leaves a mark."""
        mark = {} if self.backend.histories else {"factored": np.ones(1)}
        return {"regrets": self.regrets, "average": self.average, **mark}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        own = self.state()
        if ("factored" in own) != ("factored" in state):
            raise arena.ArenaError("this checkpoint was trained with another max_tree_nodes")
        for name, table in own.items():
            table[:] = state[name]


class FullWidthTrainer(TabularTrainer):
    """CFR (Zinkevich et al. 2007) with alternating updates, over the whole game each iteration."""

    predictions: Floats | None = None

    @abstractmethod
    def discounts(self, t: Floats) -> tuple[Floats | float, Floats | float, Floats]:
        """What iteration t keeps of positive and of negative regrets, and its averaging weight."""

    def iterate(self, count: int) -> None:
        t = np.arange(1.0, count + 1) + self.iterations
        schedule = np.column_stack(np.broadcast_arrays(*self.discounts(t)))
        self.backend.update_regrets(
            self.regrets, self.average, schedule, self.kernels, self.threads, self.predictions
        )
