"""Advance a learner in batches of iterations, and keep count of its steps and its time."""

import math
import time
from collections.abc import Mapping

from arena.core.steps import StepCounter
from arena.core.trainer import Trainer
from arena.loading.checkpoints import Progress

BATCH_SECONDS = 0.05  # batches double while they take less
BATCH_STEPS = 2_000_000


class Advancer:
    """Iterations that report nothing are batched."""

    def __init__(self, learner: Trainer, so_far: Progress) -> None:
        self._learner, self._stride = learner, 1
        self.counter = StepCounter(so_far.steps or 0)
        # A checkpoint of release 0.1 has neither count, so both stay unknown.
        self._knows_steps = so_far.steps is not None or not learner.iterations
        self.seconds = so_far.training_seconds if learner.iterations else 0.0

    @property
    def steps(self) -> int | None:
        return self.counter.total if self._knows_steps else None

    def advance(self, iterations: float, steps: float) -> Mapping[str, float] | None:
        """One batch, which stops at `iterations`, and at the first iteration to reach `steps`."""
        learner = self._learner
        stride = self._stride if steps == math.inf else self._stride_towards(steps)
        count, started = int(min(stride, iterations - learner.iterations)), time.monotonic()
        with self.counter.counting():
            row = learner.advance(count)
        seconds = time.monotonic() - started
        if self.seconds is not None:
            self.seconds += seconds
        if row is None and count == self._stride and seconds < BATCH_SECONDS:
            self._stride *= 2
        return row

    def _stride_towards(self, steps: float) -> int:
        """Half the way. It follows from the counts and not from the clock, so runs repeat."""
        done, total = self._learner.iterations, self.counter.total
        if not total or type(self._learner).advance is Trainer.advance:
            return 1
        return max(1, min(done, int(min((steps - total) / 2, BATCH_STEPS) * done / total)))
