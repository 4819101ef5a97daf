"""A game compiled to flat arrays, and policies as tables over it."""

from __future__ import annotations

import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from arena.core.agents import Policy, WrongShapeError, ask
from arena.core.arrays import BoolArray, Features, FloatArray, IntArray
from arena.core.consistency import InconsistentPolicyError, consistent_answers
from arena.core.exact_backend import ExactBackend
from arena.core.kernel_set import KernelSet
from arena.core.observation import ObservationBatch
from arena_kernels.errors import ArenaError
from arena_kernels.exact.flat_tree import FlatTree

if TYPE_CHECKING:
    from arena.core.games import Game, TreeGame

MAX_INFOSETS = 1_000_000


class Tree(ExactBackend):
    """A game's sequence form, with a node for every history. All its arrays are read-only.

    Its base class, `ExactBackend`, defines slots and strategies.
    """

    game: TreeGame

    def __init__(self, game: TreeGame) -> None:
        self.game, self.histories = game, self
        self.flat = FlatTree(game.states(), game.max_tree_nodes, MAX_INFOSETS)
        arrays = self.flat.arrays
        self.num_slots = self.flat.num_slots
        self.seat_starts, self.starts = arrays["seat_starts"], arrays["starts"]
        self.parents: IntArray = arrays["parents"]  # [information sets] the slot before each
        self.actions: IntArray = arrays["actions"]  # [slots]
        self.terminal_slots: IntArray = arrays["terminal_slots"]  # [terminals, seats] last slots
        self.payoffs: FloatArray = arrays["payoffs"]  # [terminals, seats]
        self.reaches: FloatArray = arrays["reaches"]  # [terminals] chance's part
        self.seats: IntArray = np.repeat(np.arange(game.num_players), np.diff(self.seat_starts))
        self.legal: BoolArray = np.zeros((len(self.seats), game.num_actions), np.bool_)
        self.legal[self._spread(np.arange(len(self.seats))), self.actions[1:]] = True
        for array in (self.terminal_slots, self.reaches, self.seats, self.legal):
            array.setflags(write=False)
        self._check_returns()

    def _check_returns(self) -> None:
        """Forfeits and exploitability assume the declared bounds and sum, so check them."""
        game, low, high = self.game, self.payoffs.min(), self.payoffs.max()
        min_return, max_return, _ = game._declared
        if low < min_return - 1e-9 or high > max_return + 1e-9:
            raise ArenaError(
                f"{game.spec} pays from {low:g} to {high:g}, outside its min_return and "
                f"max_return of {min_return:g} and {max_return:g}"
            )
        if game.constant_sum is not None:
            sums = np.einsum("ts->t", self.payoffs)
            worst = sums[np.abs(sums - game.constant_sum).argmax()]
            if abs(worst - game.constant_sum) > 1e-6:
                raise ArenaError(
                    f"{game.spec} has constant_sum = {game.constant_sum:g}, but one game's "
                    f"returns add up to {worst:g}"
                )

    def batch(self) -> ObservationBatch:
        """Every information set's observation, in order."""
        return _TreeBatch(self)

    @cached_property
    def features(self) -> Features:
        arrays = self.flat.arrays
        rows: Features = self.flat.sources.features()[arrays["source_order"]]
        rows.setflags(write=False)
        return rows

    @cached_property
    def infosets(self) -> dict[tuple[int, str], int]:
        """The number of each (seat, key)."""
        return {(obs.seat, obs.key): number for number, obs in enumerate(self.batch())}

    def expected_returns(self, strategy: FloatArray, kernels: KernelSet) -> FloatArray:
        return kernels.expected_returns(self, strategy)

    def best_responses(self, strategy: FloatArray, kernels: KernelSet) -> tuple[FloatArray, ...]:
        return kernels.best_responses(self, strategy)

    def strategy(self, policy: Policy) -> FloatArray:
        if isinstance(policy, _TabularPolicy) and policy.tree is self and policy.is_exact:
            return policy.strategy.copy()
        try:
            answers = consistent_answers(partial(ask, policy), self.batch)
        except InconsistentPolicyError as error:
            cause = error.__cause__
            if not (isinstance(cause, WrongShapeError) and cause.shape == self.legal.shape):
                raise
            answers = ask(policy, self.batch())  # it is one table in this tree's order
        return np.concatenate(([1.0], answers))

    def policy(self, strategy: FloatArray) -> Policy:
        if np.shape(strategy) != (self.num_slots,):
            raise ArenaError(
                f"a strategy for {self.game.spec} has {self.num_slots:,} numbers, not the shape "
                f"{np.shape(strategy)}"
            )
        return _TabularPolicy(self, np.concatenate(([1.0], strategy[1:]), dtype=np.float64))


class _TreeBatch(ObservationBatch):
    def __init__(self, tree: Tree) -> None:
        arrays = tree.flat.arrays
        super().__init__(
            tree.flat.sources, tree.legal.copy(), tree.seats.copy(), arrays["source_order"]
        )
        self._tree = tree

    @cached_property
    def features(self) -> Features:
        return self._tree.features.copy()


class _TabularPolicy(Policy):
    def __init__(self, tree: Tree, strategy: FloatArray) -> None:
        self.tree, self.strategy = tree, strategy
        # Then it needs none of the checks and the rescaling that a policy's answers get.
        self.is_exact = tree.is_strategy(strategy)

    @cached_property
    def _table(self) -> FloatArray:
        table = np.zeros(self.tree.legal.shape)
        table[self.tree.legal] = self.strategy[1:]
        return table

    def setup(self, game: Game) -> None:
        if game.spec != self.tree.game.spec:
            raise ArenaError(f"this policy is for {self.tree.game.spec}, not for {game.spec}")

    def probabilities(self, batch: ObservationBatch) -> FloatArray:
        if isinstance(batch, _TreeBatch) and batch._tree is self.tree:
            return self._table.copy()
        return self._table[[self.tree.infosets[obs.seat, obs.key] for obs in batch]]

    def __deepcopy__(self, memo: object) -> Policy:
        return copy.copy(self)
