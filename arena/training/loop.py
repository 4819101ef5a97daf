"""The training loop: to a budget, with progress, checkpoints, metrics and exact resumption."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from arena.core.agents import Policy
from arena.core.progress import log, progress_bar
from arena.core.text import call_text
from arena.core.trainer import Trainer
from arena.loading.checkpoints import MANIFEST, Checkpoint, SavedPolicy, fitting, write_checkpoint
from arena.loading.recipes import Recipe
from arena.training.metrics import Metrics
from arena.training.scores import LoadAgent

CHECKPOINT_SECONDS = 120
SAVING_SHARE = 0.05  # of the time, at most, for the checkpoints on the way


@dataclass
class TrainingRun:
    recipe: Recipe
    learner: Trainer
    folder: Path | None
    load_baseline: LoadAgent
    with_curve: bool = False

    def __post_init__(self) -> None:
        learner, folder = self.learner, self.folder
        self.origin = time.monotonic()
        self.save_at = self.origin + CHECKPOINT_SECONDS
        if folder and (folder / MANIFEST).exists():
            checkpoint = Checkpoint.read(folder)
            learner.iterations = checkpoint.manifest.iterations
            with fitting(folder):
                learner.restore(checkpoint.tensors(checkpoint.manifest.state))
            self.origin -= checkpoint.manifest.seconds
        self.metrics = Metrics(folder, learner, self.load_baseline) if folder else None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.origin

    @property
    def done(self) -> float:
        return self.recipe.fraction_done(self.learner.iterations, self.seconds)

    def to_the_end(self) -> Policy:
        recipe, learner = self.recipe, self.learner
        if self.done >= 1:
            log.warning(
                "%s has already had %s iterations. To train it further, give a higher total, or "
                "more minutes.",
                self.folder,
                f"{learner.iterations:,}",
            )
            return learner.policy()
        settings = recipe.config.model_dump()
        log.info(
            "Training %s on %s with the %s preset%s",
            recipe.trainer,
            learner.game.spec,
            recipe.preset,
            call_text(" ", settings).rstrip(),
        )
        with threadpool_limits(learner.threads), _deferred_interrupt() as interrupted:
            self._iterate(interrupted)
            policy = learner.policy()
            self._save(policy)
        if interrupted.is_set():
            if self.folder:
                log.warning("Stopped, and saved in %s.", self.folder)
            raise KeyboardInterrupt
        return policy

    def _iterate(self, interrupted: threading.Event) -> None:
        learner, metrics = self.learner, self.metrics
        stride = 1
        with progress_bar(self.recipe.trainer, 1) as show:
            while self.done < 1 and not interrupted.is_set():
                stop = min(self.recipe.iterations or math.inf, metrics.due if metrics else math.inf)
                count = int(min(stride, stop - learner.iterations))
                started = time.monotonic()
                row = learner.advance(count)
                # Steps that report nothing are batched, up to a tenth of a second's worth.
                if row is None and count == stride and time.monotonic() - started < 0.05:
                    stride *= 2
                if metrics:
                    going_on = self.done < 1  # the last policy is evaluated as it is saved
                    wanted = going_on and metrics.wants_evaluation(self.seconds)
                    metrics.add(row, self.seconds, learner.policy() if wanted else None)
                    if going_on and time.monotonic() > self.save_at:
                        self._save(learner.policy(), evaluate=metrics.is_quick(self.seconds))
                show(self.done, f"{learner.iterations:,} {metrics.remark if metrics else ''}")

    def _save(self, policy: Policy, *, evaluate: bool = True) -> None:
        if self.folder is None or self.metrics is None:
            return
        learner, started = self.learner, time.monotonic()
        self.metrics.add(None, self.seconds, policy if evaluate else None)
        self.metrics.write()
        saved = SavedPolicy.of(self.recipe, learner.game, policy)
        write_checkpoint(self.folder, self.recipe, learner, saved, self.seconds)
        if self.with_curve and evaluate:
            from arena.training.curve import draw_curve

            draw_curve(self.folder, f"{self.recipe.trainer} on {learner.game.spec}")
        ended = time.monotonic()
        self.save_at = ended + max(CHECKPOINT_SECONDS, (ended - started) / SAVING_SHARE)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """A first Ctrl-C waits for the iteration to end, so that what is saved is whole."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(number: int, frame: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
