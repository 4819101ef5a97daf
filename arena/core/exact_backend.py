"""The contract for computing exact figures on a game's sequence form (von Stengel 1996)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from arena.core.exploitability import Exploitability
from arena.support.arrays import FloatArray, IntArray
from arena_kernels.errors import ArenaError

if TYPE_CHECKING:
    from arena import Game, RecurrentPolicy, Tree
    from arena.core.agents import Policy
    from arena.core.kernel_set import KernelSet
    from arena.core.observation import ObservationBatch
    from arena_kernels.factored.treeplex import Treeplex


class ExactBackend(ABC):
    """Computes a game's exact figures: expected returns, best responses and regrets.

    A *slot* is a sequence: an information set with one of its legal actions. Slot 0 is the empty
    sequence. A *strategy* is a float array with each slot's probability, for all seats at once, and
    1 in slot 0. Information sets are ordered by seat, and a parent comes before its children.
    `threads` changes no bit of a result, and None means every core.
    """

    game: Game
    num_slots: int
    num_infosets: int
    seat_starts: IntArray  # [seats + 1] into information sets
    # The tree, if every history is listed. AIVAT, policy estimation and fast play need it.
    histories: Tree | None = None

    def prepare(self) -> None:  # noqa: B027
        """Do now whatever was put off until first use."""

    @abstractmethod
    def require_tables(self, count: float, work: str) -> None:
        """Raise `NoTreeError` if the machine cannot hold `count` numbers for each slot."""

    # The layout.

    @property
    @abstractmethod
    def treeplex(self) -> Treeplex: ...

    @abstractmethod
    def first_slots(self, infosets: IntArray) -> IntArray:
        """Each information set's first slot. One past the last set gives `num_slots`."""

    @abstractmethod
    def parent_slots(self, infosets: IntArray) -> IntArray: ...

    @abstractmethod
    def infosets_of(self, slots: IntArray) -> IntArray:
        """The information set of each slot, or -1 for the empty sequence."""

    @abstractmethod
    def batch_at(self, infosets: IntArray) -> ObservationBatch: ...

    @abstractmethod
    def infosets_in(self, batch: ObservationBatch) -> IntArray: ...

    @abstractmethod
    def stored_keys(self) -> list[tuple[int, str]]:
        """The seats and keys that a checkpoint stores, to recognise this game and order."""

    def slots(self, seat: int) -> slice:
        return slice(*self.first_slots(self.seat_starts[seat : seat + 2]).tolist())

    def slots_of(self, infosets: IntArray) -> IntArray:
        """All the slots of each information set in turn."""
        firsts = self.first_slots(infosets)
        counts = self.first_slots(infosets + 1) - firsts
        offsets: IntArray = np.repeat(firsts - counts.cumsum() + counts, counts)
        return offsets + np.arange(len(offsets))

    def with_ancestors(self, infosets: IntArray) -> IntArray:
        """These information sets and all that their seats pass on the way there, sorted."""
        found = newest = np.unique(infosets)
        while len(newest):
            parents = self.infosets_of(np.unique(self.parent_slots(newest)))
            newest = np.setdiff1d(parents[parents >= 0], found)
            found = np.sort(np.concatenate((found, newest)))
        return found

    # Policies.

    @abstractmethod
    def answers(self, policy: Policy | RecurrentPolicy) -> Iterator[FloatArray]:
        """Yield a policy's probabilities from slot 1 on, or raise `InconsistentPolicyError`."""

    def collect(self, answers: Iterable[FloatArray]) -> FloatArray:
        return np.concatenate(([1.0], *answers))

    def strategy(self, policy: Policy | RecurrentPolicy) -> FloatArray:
        """Ask a policy what it does everywhere."""
        return self.collect(self.answers(policy))

    def seconds_to_ask(self, policy: Policy | RecurrentPolicy) -> float:
        """Estimate how long `strategy` would take. It is 0 where that is always quick."""
        return 0

    @abstractmethod
    def policy(self, strategy: FloatArray) -> Policy:
        """A frozen policy that plays the strategy."""

    def _require_shape(self, strategy: FloatArray) -> None:
        if np.shape(strategy) != (self.num_slots,):
            raise ArenaError(
                f"a strategy for {self.game.spec} has {self.num_slots:,} numbers, not the shape "
                f"{np.shape(strategy)}"
            )

    # Strategies.

    @abstractmethod
    def normalised(self, weights: FloatArray, *, threads: int | None = None) -> FloatArray:
        """The strategy that plays in proportion to each slot's weight; uniform where all are 0."""

    @abstractmethod
    def is_strategy(self, array: FloatArray) -> bool: ...

    @staticmethod
    def _require_weights(weights: FloatArray) -> None:
        """A trainer that has diverged would otherwise pass for uniform play."""
        if not np.isfinite(weights[1:].sum()) or weights[1:].min(initial=0) < -1e-9:
            raise ArenaError("a strategy's weights must be finite, and not negative")

    def profile(self, strategies: Sequence[FloatArray | None]) -> FloatArray:
        """One strategy that takes each seat's slots from that seat's own, where it has one."""
        profile = np.ones(self.num_slots)
        for seat, strategy in enumerate(strategies):
            if strategy is not None:
                slots = self.slots(seat)
                profile[slots] = strategy[slots]
        return profile

    @abstractmethod
    def expected_returns(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> FloatArray: ...

    def returns_of(
        self, strategies: Sequence[FloatArray], kernels: KernelSet, threads: int | None = None
    ) -> FloatArray:
        """Each seat's expected return, when seat k plays `strategies[k]`."""
        return self.expected_returns(self.profile(strategies), kernels, threads)

    @abstractmethod
    def best_responses(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Each seat's best return against the others, and a pure strategy that gets it."""

    def exploitability(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> Exploitability:
        returns = self.expected_returns(strategy, kernels, threads)
        best, _ = self.best_responses(strategy, kernels, threads)
        return Exploitability.of(self.game, best - returns, returns, "exact")

    @abstractmethod
    def reached_values(
        self, seat: int, strategy: FloatArray, threads: int | None = None
    ) -> FloatArray:
        """For each of the seat's slots: the chance of its information set, times its value."""

    @abstractmethod
    def update_regrets(
        self,
        regrets: FloatArray,
        average: FloatArray,
        schedule: FloatArray,
        kernels: KernelSet,
        threads: int | None = None,
        predictions: FloatArray | None = None,
    ) -> None:
        """Run CFR in place, as `KernelSet.update_regrets` does.

        `predictions` are added to the regrets before they are matched, and become each iteration's
        own regrets (Farina et al. 2021).
        """
