"""The exact back end for games with too many histories to list. It works from a factorisation."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from arena.core.agents import Policy, ask
from arena.core.exact_backend import ExactBackend
from arena.core.exploitability import Exploitability
from arena.core.observation import Observation, ObservationBatch
from arena.core.recurrent import RecurrentPolicy, unrolled
from arena.exact.consistency import ConfirmedSample
from arena.exact.tabular_policy import TabularPolicy, strategy_in
from arena.exact.treeplex_passes import Passes
from arena.support.arrays import FloatArray, IntArray
from arena.support.memory import require_memory
from arena.support.progress import log, progress_bar
from arena_kernels.errors import NoTreeError
from arena_kernels.factored.infosets import InfosetSources, first_slots_seen
from arena_kernels.factored.treeplex import Treeplex

if TYPE_CHECKING:
    from arena import Game
    from arena.core.kernel_set import KernelSet
    from arena_kernels.factored.factorisation import Factorisation
    from arena_kernels.games.states import SourceBatch

CHUNK = 8_192  # information sets in one question to a policy
SAMPLE = 1_024  # information sets that are asked again, with all that lead to them
INDEX_BYTES = 6  # for each information set
MAX_SLOTS = 2**31 - 1
TRIAL_SECONDS, LONG_SECONDS = 3, 120  # after the first, a notice if asking will pass the second


class FactoredBackend(ExactBackend):
    """Computes exact figures from a game's factorisation, without listing its histories.

    It numbers the information sets when they are first needed. Its strategies are read-only, so
    that they can be shared without copies. It has kernels of its own, and uses no `KernelSet`.
    """

    def __init__(self, game: Game, factorisation: Factorisation) -> None:
        self.game, self.factorisation = game, factorisation
        self.num_infosets, self.num_slots = factorisation.num_infosets, factorisation.num_slots
        self.require_tables(1.5, f"exact figures for {game.spec}")
        if self.num_slots > MAX_SLOTS:
            raise NoTreeError(f"{game.spec} is past the limit of {MAX_SLOTS:,} sequences")

    def require_tables(self, count: float, work: str) -> None:
        require_memory(8 * count * self.num_slots + INDEX_BYTES * self.num_infosets, work)

    def prepare(self) -> None:
        _ = self.treeplex

    @cached_property
    def treeplex(self) -> Treeplex:
        return Treeplex(self.factorisation)

    @cached_property
    def seat_starts(self) -> IntArray:  # type: ignore[override]
        return np.array(self.treeplex.seat_starts)

    def first_slots(self, infosets: IntArray) -> IntArray:
        return self.treeplex.first_slots(np.ascontiguousarray(infosets, np.intp))

    def parent_slots(self, infosets: IntArray) -> IntArray:
        return self.treeplex.parent_slots(infosets)

    def infosets_of(self, slots: IntArray) -> IntArray:
        return self.treeplex.infosets_of(np.ascontiguousarray(slots, np.intp))

    def batch_at(self, infosets: IntArray) -> ObservationBatch:
        return _InfosetBatch(self, infosets)

    def sources(self, infosets: IntArray) -> SourceBatch:
        return InfosetSources(self.treeplex, Observation, infosets)

    def infosets_in(self, batch: ObservationBatch) -> IntArray:
        if isinstance(batch, _InfosetBatch) and batch._backend is self:
            return batch._infosets
        return self.infosets_of(self.first_slots_seen(batch))

    def first_slots_seen(self, batch: ObservationBatch) -> IntArray:
        return first_slots_seen(self.treeplex, batch)

    def stored_keys(self) -> list[tuple[int, str]]:
        return [(obs.seat, obs.key) for obs in self.batch_at(self._sample)]

    @cached_property
    def _sample(self) -> IntArray:
        """A fixed sample of information sets, whose keys checkpoints store.

        It is spread by a large prime, since the layout repeats.
        """
        return np.unique(np.arange(SAMPLE) * 2_654_435_761 % self.num_infosets)

    def _chunk(self, first: int) -> ObservationBatch:
        return self.batch_at(np.arange(first, min(first + CHUNK, self.num_infosets)))

    def answers(self, policy: Policy | RecurrentPolicy) -> Iterator[FloatArray]:
        policy, slot = unrolled(policy, self), 1
        sample = ConfirmedSample(self, policy, self.with_ancestors(self._sample))
        for first in range(0, self.num_infosets, CHUNK):
            chunk = ask(policy, self._chunk(first))
            sample.compare(slot, chunk)
            slot += len(chunk)
            yield chunk

    def seconds_to_ask(self, policy: Policy | RecurrentPolicy) -> float:
        if strategy_in(policy, self) is not None:
            return 0
        batch, started = self._chunk(self.num_infosets // 4), time.monotonic()
        ask(unrolled(policy, self), batch)
        return (time.monotonic() - started) * self.num_infosets / len(batch)

    def collect(self, answers: Iterable[FloatArray]) -> FloatArray:
        strategy, done, started, judged = np.empty(self.num_slots), 1, 0.0, False
        strategy[0] = 1
        with progress_bar(f"Asking at {self.num_infosets:,} information sets", 1) as show:
            for chunk in answers:
                strategy[done : done + len(chunk)] = chunk
                done, started = done + len(chunk), started or time.monotonic()
                show(done / self.num_slots, "")
                if not judged and (seconds := time.monotonic() - started) > TRIAL_SECONDS:
                    judged = True
                    self._warn_if_long(seconds * self.num_slots / done)
        return _frozen(strategy)

    def _warn_if_long(self, seconds: float) -> None:
        if seconds > LONG_SECONDS:
            log.warning(
                "At this pace, asking the policy at all %s information sets takes about %s "
                "minutes. It is quickest on batch.features, batch.legal and batch.seats alone. "
                "To do without exact figures, give arena exploit --minutes, or a tournament "
                "--questions 0.",
                f"{self.num_infosets:,}",
                f"{seconds / 60:,.0f}",
            )

    def strategy(self, policy: Policy | RecurrentPolicy) -> FloatArray:
        table = strategy_in(policy, self)
        return super().strategy(policy) if table is None else table

    def policy(self, strategy: FloatArray) -> Policy:
        self._require_shape(strategy)
        strategy = np.ascontiguousarray(strategy, np.float64)
        return TabularPolicy(
            self, _frozen(strategy.copy()) if strategy.flags.writeable else strategy
        )

    def normalised(self, weights: FloatArray, *, threads: int | None = None) -> FloatArray:
        self._require_weights(weights)
        with Passes(self.treeplex, threads) as passes:
            return _frozen(passes.normalised(weights))

    def is_strategy(self, array: FloatArray) -> bool:
        return self.treeplex.is_strategy(array)

    def expected_returns(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> FloatArray:
        return self.returns_of([strategy] * 2, kernels, threads)

    def returns_of(
        self, strategies: Sequence[FloatArray], kernels: KernelSet, threads: int | None = None
    ) -> FloatArray:
        """Both seats' returns, from one pass: a factorisation has two, and a constant sum."""
        assert self.game.constant_sum is not None
        with Passes(self.treeplex, threads) as passes:
            (first,) = passes.values(0, strategies[1], [passes.following(strategies[0])])
        return np.array([first, self.game.constant_sum - first])

    def best_responses(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> tuple[FloatArray, FloatArray]:
        response = np.zeros(self.num_slots)
        response[0] = 1
        with Passes(self.treeplex, threads) as passes:
            best = [passes.values(seat, strategy, [passes.responding(response)]) for seat in (0, 1)]
        return np.concatenate(best), _frozen(response)

    def exploitability(
        self, strategy: FloatArray, kernels: KernelSet, threads: int | None = None
    ) -> Exploitability:
        with Passes(self.treeplex, threads) as passes:
            both = [passes.following(strategy), passes.responding()]
            returns, best = np.transpose([passes.values(seat, strategy, both) for seat in (0, 1)])
        return Exploitability.of(self.game, best - returns, returns, "exact")

    def reached_values(
        self, seat: int, strategy: FloatArray, threads: int | None = None
    ) -> FloatArray:
        values = np.empty(self.num_slots)
        with Passes(self.treeplex, threads) as passes:
            passes.reached_values(seat, strategy, values)
        return values[self.slots(seat)]

    def update_regrets(
        self,
        regrets: FloatArray,
        average: FloatArray,
        schedule: FloatArray,
        kernels: KernelSet,
        threads: int | None = None,
        predictions: FloatArray | None = None,
    ) -> None:
        with Passes(self.treeplex, threads) as passes:
            passes.update_regrets(regrets, average, schedule, predictions)


def _frozen(array: FloatArray) -> FloatArray:
    array.setflags(write=False)
    return array


class _InfosetBatch(ObservationBatch):
    def __init__(self, backend: FactoredBackend, infosets: IntArray) -> None:
        seats = (infosets >= backend.seat_starts[1]).astype(int)
        super().__init__(backend.sources(infosets), backend.treeplex.legal(infosets), seats)
        self._backend, self._infosets = backend, infosets
