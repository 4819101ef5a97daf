"""A game compiled to flat arrays, and policies as tables over it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from arena.core.agents import Policy, WrongShapeError, ask
from arena.core.exact_backend import ExactBackend
from arena.core.kernel_set import KernelSet
from arena.core.observation import Observation, ObservationBatch
from arena.core.recurrent import RecurrentPolicy, unrolled
from arena.core.steps import count_steps, is_counting
from arena.exact.consistency import InconsistentPolicyError, consistent_answers
from arena.exact.sequences import Sequences
from arena.exact.tabular_policy import TabularPolicy, strategy_in
from arena.exact.treeplex_passes import Passes
from arena.support.arrays import BoolArray, Features, FloatArray, IntArray
from arena.support.memory import require_memory
from arena_kernels.errors import ArenaError, InconsistentKeysError
from arena_kernels.exact.flat_tree import FlatTree, estimated_nodes
from arena_kernels.exact.node_values import action_values
from arena_kernels.factored.listed import ListedHistories
from arena_kernels.factored.treeplex import Treeplex

if TYPE_CHECKING:
    from arena import TreeGame

MAX_INFOSETS = 1_000_000  # up to USUAL_NODES; a higher limit on nodes raises it in proportion
USUAL_NODES = 20_000_000
NODE_BYTES = 100  # at the peak of compiling


def max_infosets(max_nodes: int) -> int:
    return max(MAX_INFOSETS, max_nodes * MAX_INFOSETS // USUAL_NODES)


class Tree(ExactBackend):
    """A game's sequence form, with a node for every history. All its arrays are read-only.

    Its base class, `ExactBackend`, defines slots and strategies.
    """

    game: TreeGame
    starts: IntArray  # [information sets + 1] into slots

    def __init__(self, game: TreeGame) -> None:
        self.game, self.histories = game, self
        limit = game.max_tree_nodes
        if limit > USUAL_NODES and (nodes := estimated_nodes(game.states(), limit)) <= limit:
            require_memory(NODE_BYTES * nodes, "its tree")
        try:
            self.flat = FlatTree(game.states(), limit, max_infosets(limit))
        except InconsistentKeysError:
            if (pool := game._keyed_by_history()) is None:
                raise
            self.flat = FlatTree(pool, limit, max_infosets(limit))
        arrays = self.flat.arrays
        self.num_slots = self.flat.num_slots
        self.seat_starts, self.starts = arrays["seat_starts"], arrays["starts"]
        self.parents: IntArray = arrays["parents"]  # [information sets] the slot before each
        self.actions: IntArray = arrays["actions"]  # [slots]
        self.terminal_slots: IntArray = arrays["terminal_slots"]  # [terminals, seats] last slots
        self.payoffs: FloatArray = arrays["payoffs"]  # [terminals, seats]
        self.reaches: FloatArray = arrays["reaches"]  # [terminals] chance's part
        self.seats: IntArray = np.repeat(np.arange(game.num_players), np.diff(self.seat_starts))
        self.num_infosets = len(self.seats)
        if (mask_bytes := self.num_infosets * game.num_actions) > NODE_BYTES * USUAL_NODES:
            require_memory(mask_bytes, "its masks of legal actions")
        self.legal: BoolArray = np.zeros((len(self.seats), game.num_actions), np.bool_)
        self.legal[self._spread(np.arange(len(self.seats))), self.actions[1:]] = True
        for array in (self.terminal_slots, self.reaches, self.seats, self.legal):
            array.setflags(write=False)
        self._check_returns()

    def _check_returns(self) -> None:
        """Check the declared bounds and sum, which forfeits and exploitability rely on."""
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

    def require_tables(self, count: float, work: str) -> None:
        """Refuse nothing, since tables are small beside the tree that is already in memory."""

    def first_slots(self, infosets: IntArray) -> IntArray:
        return self.starts[infosets]

    def parent_slots(self, infosets: IntArray) -> IntArray:
        return self.parents[infosets]

    def infosets_of(self, slots: IntArray) -> IntArray:
        return np.searchsorted(self.starts, slots, side="right") - 1

    def batch(self) -> ObservationBatch:
        """Every information set's observation, in order."""
        return _TreeBatch(self, slice(None))

    def batch_at(self, infosets: IntArray) -> ObservationBatch:
        return _TreeBatch(self, infosets)

    def infosets_in(self, batch: ObservationBatch) -> IntArray:
        if isinstance(batch, _TreeBatch) and batch._tree is self:
            return np.arange(self.num_infosets)[batch._infosets]
        if len(self.infosets) < self.num_infosets:
            return np.array([self._by_history[_history(obs)] for obs in batch], int)
        return np.array([self.infosets[obs.seat, obs.key] for obs in batch], int)

    @cached_property
    def _by_history(self) -> dict[tuple[int, bytes], int]:
        return {_history(obs): number for number, obs in enumerate(self.batch())}

    def stored_keys(self) -> list[tuple[int, str]]:
        return [(obs.seat, obs.key) for obs in self.batch()]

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

    def answers(self, policy: Policy | RecurrentPolicy) -> Iterator[FloatArray]:
        if (strategy := strategy_in(policy, self)) is not None:
            yield strategy[1:]
            return
        policy = unrolled(policy, self)
        try:
            answers = consistent_answers(partial(ask, policy), self.batch)
        except InconsistentPolicyError as error:
            cause = error.__cause__
            if not (isinstance(cause, WrongShapeError) and cause.shape == self.legal.shape):
                raise
            answers = ask(policy, self.batch())  # it is one table in this tree's order
        yield answers

    def policy(self, strategy: FloatArray) -> Policy:
        self._require_shape(strategy)
        return _DensePolicy(self, np.concatenate(([1.0], strategy[1:]), dtype=np.float64))

    def _spread(self, per_infoset: np.ndarray) -> np.ndarray:
        return np.repeat(per_infoset, np.diff(self.starts))

    def normalised(self, weights: np.ndarray, *, threads: int | None = None) -> FloatArray:
        self._require_weights(weights)
        totals = self._spread(np.add.reduceat(weights, self.starts[:-1]))
        strategy = np.ones(self.num_slots)
        strategy[1:] = self._spread(1 / np.diff(self.starts))
        np.divide(weights[1:], totals, out=strategy[1:], where=totals > 0)
        return strategy

    def is_strategy(self, array: FloatArray) -> bool:
        sums = np.add.reduceat(array, self.starts[:-1])
        return bool(array[0] == 1 and array.min() >= 0 and np.abs(sums - 1).max(initial=0) < 1e-12)

    def expected_returns(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> FloatArray:
        self._count_passes(1)
        return kernels.expected_returns(self, strategy)

    def best_responses(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> tuple[FloatArray, FloatArray]:
        self._count_passes(self.game.num_players)
        return kernels.best_responses(self, strategy)

    def realization_plan(self, strategy: FloatArray) -> FloatArray:
        """Each slot's probability, times those of the seat's own moves before it."""
        self._require_shape(strategy)
        return self._sequences.plan(np.asarray(strategy, np.float64))

    def counterfactual_values(self, strategy: FloatArray) -> FloatArray:
        """For each slot, what its seat then earns, weighted by chance's and the others' reach."""
        return self._backed_up(strategy, self.payoffs)

    def action_values(self, strategy: FloatArray) -> FloatArray:
        """For each slot, its seat's expected return; 0 where the others never lead there."""
        values = self.counterfactual_values(strategy)
        reach = self._backed_up(strategy, np.ones_like(self.payoffs), passes=0)
        return np.divide(values, reach, out=np.zeros_like(values), where=reach > 0)

    def _backed_up(self, strategy: FloatArray, payoffs: FloatArray, passes: int = 1) -> FloatArray:
        sequences, plan = self._sequences, self.realization_plan(strategy)
        self._count_passes(passes)
        values = np.zeros(self.num_slots)
        for seat, paid in enumerate(payoffs.T):
            values += sequences.by_last_slot(
                sequences.counterfactual_reach(plan, seat) * paid, seat
            )
        values = sequences.back_up(values, np.asarray(strategy, np.float64))[0]
        values[0] = 0
        return values

    @cached_property
    def _sequences(self) -> Sequences:
        return Sequences(self)

    def _count_passes(self, count: int) -> None:
        """Count passes over the tree as steps. One takes every decision of every history once."""
        if is_counting():
            count_steps(count * self._decisions)

    @cached_property
    def _decisions(self) -> int:
        players, counts, _, _ = self.flat.arrays["nodes"].T
        return int(counts[players >= 0].sum(dtype=np.int64))

    def reached_values(
        self, seat: int, strategy: FloatArray, threads: int | None = None
    ) -> FloatArray:
        return action_values(self.flat, strategy)[self.slots(seat)]

    def update_regrets(
        self,
        regrets: FloatArray,
        average: FloatArray,
        schedule: FloatArray,
        kernels: KernelSet,
        threads: int | None = None,
        predictions: FloatArray | None = None,
    ) -> None:
        """Run iterations of CFR. With predictions, which kernel sets lack, it uses `Passes`."""
        self._count_passes(len(schedule) * self.game.num_players)
        if predictions is None:
            kernels.update_regrets(self, regrets, average, schedule)
            return
        with Passes(self.treeplex, 1) as passes:
            passes.update_regrets(regrets, average, schedule, predictions)

    @cached_property
    def treeplex(self) -> Treeplex:
        return Treeplex(ListedHistories(self.flat))


def _history(obs: Observation) -> tuple[int, bytes]:
    moves = getattr(obs._source, "moves", None)
    if moves is None:
        raise ArenaError("this game's keys forget the past, and a copied observation has no more")
    return obs.seat, moves.tobytes()


class _TreeBatch(ObservationBatch):
    def __init__(self, tree: Tree, infosets: IntArray | slice) -> None:
        legal, seats = tree.legal[infosets].copy(), tree.seats[infosets].copy()
        order = tree.flat.arrays["source_order"][infosets]
        super().__init__(tree.flat.sources, legal, seats, order)
        self._tree, self._infosets = tree, infosets

    @cached_property
    def features(self) -> Features:
        return self._tree.features[self._infosets].copy()


class _DensePolicy(TabularPolicy):
    """A tabular policy that keeps a whole row for each information set, to answer quickly."""

    backend: Tree

    @cached_property
    def _rows(self) -> FloatArray:
        rows = np.zeros(self.backend.legal.shape)
        rows[self.backend.legal] = self.strategy[1:]
        return rows

    def probabilities(self, batch: ObservationBatch) -> FloatArray:
        return self._rows[self.backend.infosets_in(batch)]
