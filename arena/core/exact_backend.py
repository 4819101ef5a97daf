"""What computes a game's exact figures, on its sequence form (von Stengel 1996)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from arena.core.arrays import FloatArray, IntArray
from arena.core.exploitability import Exploitability

if TYPE_CHECKING:
    from arena.core.agents import Policy
    from arena.core.games import Game
    from arena.core.kernel_set import KernelSet
    from arena.core.tree import Tree


class ExactBackend(ABC):
    """A *slot* is a sequence: an information set with one of its legal actions.

    Slot 0 is the empty sequence. A *strategy* is a float array with each slot's probability, for
    all seats at once, and 1 in slot 0. Information sets are ordered by seat, and a parent comes
    before its children.
    """

    game: Game
    num_slots: int
    seat_starts: IntArray  # [seats + 1] into information sets
    starts: IntArray  # [information sets + 1] into slots
    # The tree, if every history is listed. AIVAT, policy estimation, leaks and fast play need it.
    histories: Tree | None = None

    @abstractmethod
    def strategy(self, policy: Policy) -> FloatArray:
        """Ask a policy what it does everywhere, passing each batch to `consistent_answers`."""

    @abstractmethod
    def policy(self, strategy: FloatArray) -> Policy:
        """A frozen policy that looks its answers up."""

    @abstractmethod
    def expected_returns(self, strategy: FloatArray, kernels: KernelSet) -> FloatArray: ...

    @abstractmethod
    def best_responses(self, strategy: FloatArray, kernels: KernelSet) -> Sequence[FloatArray]:
        """Each seat's best return against the others, and a pure strategy that gets it."""

    def exploitability(self, strategy: FloatArray, kernels: KernelSet) -> Exploitability:
        returns = self.expected_returns(strategy, kernels)
        best, _ = self.best_responses(strategy, kernels)
        return Exploitability.of(self.game, best - returns, returns, "exact")

    def profile(self, strategies: Sequence[FloatArray | None]) -> FloatArray:
        """One strategy that takes each seat's slots from that seat's own, where it has one."""
        profile = np.ones(self.num_slots)
        for seat, strategy in enumerate(strategies):
            if strategy is not None:
                profile[self.slots(seat)] = strategy[self.slots(seat)]
        return profile

    def _spread(self, per_infoset: np.ndarray) -> np.ndarray:
        return np.repeat(per_infoset, np.diff(self.starts))

    def slots(self, seat: int) -> slice:
        first, end = self.starts[self.seat_starts[seat : seat + 2]]
        return slice(first, end)

    def normalised(self, weights: np.ndarray) -> FloatArray:
        """The strategy that plays in proportion to each slot's weight; uniform where all are 0."""
        totals = self._spread(np.add.reduceat(weights, self.starts[:-1]))
        strategy = np.ones(self.num_slots)
        strategy[1:] = self._spread(1 / np.diff(self.starts))
        np.divide(weights[1:], totals, out=strategy[1:], where=totals > 0)
        return strategy

    def is_strategy(self, array: FloatArray) -> bool:
        sums = np.add.reduceat(array, self.starts[:-1])
        return bool(array[0] == 1 and array.min() >= 0 and np.abs(sums - 1).max(initial=0) < 1e-12)
