"""The training loop: to a budget, with progress, checkpoints, metrics and exact resumption."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from threadpoolctl import threadpool_limits

from arena.core.agents import Agent, Policy
from arena.core.steps import watching
from arena.core.trainer import Trainer
from arena.games.game import Game, backend_or_none
from arena.games.tree_game import TreeGame
from arena.loading.checkpoints import (
    MANIFEST,
    Checkpoint,
    Progress,
    SavedPolicy,
    fitting,
    saves_a_table,
    write_checkpoint,
)
from arena.loading.recipes import Recipe
from arena.support.progress import log, progress_bar
from arena.support.text import call_text
from arena.training.advancing import Advancer
from arena.training.event_log import EventLog
from arena.training.metrics import Metrics, renamed
from arena.training.schedule import Schedule
from arena.training.scores import Evaluator, LoadAgent
from arena.training.snapshots import Snapshots
from arena_kernels.errors import ArenaError

CHECKPOINT_SECONDS = 120
SAVING_SHARE = 0.05  # of the time, at most, for the checkpoints on the way
IDLE_ITERATIONS, IDLE_SECONDS = 10, 10  # without a step, after which there will be none


@dataclass(frozen=True)
class Monitoring:
    """What a run gives besides its policy."""

    schedule: Schedule | None = None  # by default, evaluations take about a tenth of the time
    snapshots: bool = False
    tensorboard: bool = False
    callback: Callable[[dict[str, Any]], object] | None = None
    curve: bool = False
    # For comparing trainers: minutes leave evaluation and saving out, and `steps` are always ours.
    comparable: bool = False


@dataclass
class TrainingRun:
    recipe: Recipe
    learner: Trainer
    folder: Path | None
    load_baseline: LoadAgent
    monitoring: Monitoring = field(default_factory=Monitoring)

    def __post_init__(self) -> None:
        learner, folder, so_far = self.learner, self.folder, Progress()
        self.origin = time.monotonic()
        self.save_at = self.origin + CHECKPOINT_SECONDS
        if folder and (folder / MANIFEST).exists():
            checkpoint = Checkpoint.read(folder)
            learner.iterations, so_far = checkpoint.manifest.iterations, checkpoint.progress
            with fitting(folder):
                learner.restore(checkpoint.tensors(checkpoint.manifest.state))
            self.origin -= checkpoint.manifest.seconds
        if folder:
            require_a_way_to_save(self.recipe, learner.game)
        self.advancer = Advancer(learner, so_far)
        if self.recipe.steps and self.advancer.steps is None:
            raise ArenaError(f"{folder} has no count of its steps. Give --iterations or --minutes.")
        self.evaluator = Evaluator(learner, self.load_baseline)
        self.metrics = Metrics(folder, learner.iterations)
        self._monitored = bool(folder or self.monitoring.callback)
        self._events: EventLog | None = None
        self._snapshots: Snapshots | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.origin

    @property
    def amounts(self) -> dict[str, float]:
        seconds = self.advancer.seconds if self.monitoring.comparable else self.seconds
        return {
            "iterations": self.learner.iterations,
            "steps": self.advancer.steps or 0,
            "minutes": (seconds or 0) / 60,
        }

    @property
    def done(self) -> float:
        seconds = 60 * self.amounts["minutes"]
        return self.recipe.fraction_done(self.learner.iterations, seconds, self.advancer.steps)

    def to_the_end(self) -> Policy:
        recipe, learner, game = self.recipe, self.learner, self.learner.game
        if self.done >= 1:
            log.warning(
                "%s has already had %s iterations. To train it further, give a higher total, or "
                "more minutes.",
                self.folder,
                f"{learner.iterations:,}",
            )
            return learner.policy()
        settings = call_text(" ", recipe.config.model_dump()).rstrip()
        log.info(
            "Training %s on %s with the %s preset%s",
            recipe.title,
            game.spec,
            recipe.preset,
            settings,
        )
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(learner.threads))
            interrupted = stack.enter_context(_deferred_interrupt())
            if isinstance(game, TreeGame) and not learner.reports_steps:
                stack.enter_context(watching(type(game.initial_state())))
            if self.folder and self.monitoring.tensorboard:
                self._events = stack.enter_context(closing(EventLog(self.folder)))
            if self.folder and self.monitoring.snapshots:
                self._snapshots = Snapshots(self.folder, learner.iterations)
            policy = self._iterate(interrupted)
            self._save(policy, with_curve=self.monitoring.curve)
        if interrupted.is_set():
            if self.folder:
                log.warning("Stopped, and saved in %s.", self.folder)
            raise KeyboardInterrupt
        return policy

    def _iterate(self, interrupted: threading.Event) -> Policy:
        """The last policy is always evaluated."""
        learner, evaluator, schedule = self.learner, self.evaluator, self.monitoring.schedule
        with progress_bar(self.recipe.title, 1) as show:
            while True:
                if schedule:
                    unit, mark = schedule.unit, schedule.after(self.amounts[schedule.unit])
                else:
                    unit, mark = "iterations", evaluator.due if self._monitored else math.inf
                row = self._advance_towards(unit, mark)
                last = self.done >= 1 or interrupted.is_set()
                saving = self.folder is not None and time.monotonic() > self.save_at
                wanted = self.amounts[unit] >= mark
                if not schedule:
                    wanted = wanted and evaluator.takes_its_turn(self.seconds)
                    wanted = wanted or (saving and evaluator.is_quick(self.seconds))
                policy = self._policy() if last or wanted else None
                if self._monitored and (row or policy):
                    last |= self._record(row, policy)
                if last:
                    return policy or self._evaluated_late()
                if saving:
                    curve = self.monitoring.curve and bool(policy)
                    self._save(policy or self._policy(), with_curve=curve)
                show(self.done, f"{learner.iterations:,} {evaluator.remark}")

    def _advance_towards(self, unit: str, mark: float) -> Mapping[str, float] | None:
        recipe, advancer = self.recipe, self.advancer
        stops = {"iterations": recipe.iterations or math.inf, "steps": recipe.steps or math.inf}
        if unit in stops and mark < stops[unit]:
            stops[unit] = math.ceil(mark)
        row = advancer.advance(**stops)
        if not isinstance(row, Mapping | None):
            raise ArenaError(f"step() must return a dict of figures or None, not {row!r:.100}")
        idle = self.learner.iterations >= IDLE_ITERATIONS or (advancer.seconds or 0) > IDLE_SECONDS
        if recipe.steps and idle and not advancer.steps:
            raise ArenaError(
                f"{recipe.title} has applied no decision to a state of {self.learner.game.spec}, "
                "so a budget in steps would never end. Give iterations or minutes, or have it "
                "call arena.count_steps."
            )
        return row

    def _policy(self) -> Policy:
        policy: Any = self.learner.policy()
        if not isinstance(policy, Agent):
            raise ArenaError(f"policy() must return an arena.Policy, not {type(policy).__name__}")
        return cast(Policy, policy)

    def _evaluated_late(self) -> Policy:
        """The callback has ended the run, at an iteration that was not due."""
        policy = self._policy()
        self._record(None, policy)
        return policy

    def _record(self, reported: Mapping[str, float] | None, policy: Policy | None) -> bool:
        """Evaluates `policy`, if there is one. Returns whether the callback asks for the end."""
        seconds, iteration, advancer = self.seconds, self.learner.iterations, self.advancer
        scores = self.evaluator.evaluate(policy) if policy else {}
        kept = () if self.monitoring.comparable else ("steps",)
        own = {k if k in kept else renamed(k): value for k, value in (reported or {}).items()}
        values = {"seconds": round(seconds, 3), **scores, **own}
        row = self.metrics.add(iteration, values, advancer.steps, advancer.seconds)
        if policy and self._snapshots:
            self._write(self._snapshots.folder_for(iteration), policy, is_snapshot=True)
        if self._events:
            self._events.add(row, advancer.steps or iteration)
        callback = self.monitoring.callback
        return callback is not None and callback({"iteration": iteration, **row}) is True

    def _save(self, policy: Policy, *, with_curve: bool) -> None:
        if self.folder is None:
            return
        started = time.monotonic()
        self.metrics.write()
        self._write(self.folder, policy, is_snapshot=False)
        if with_curve:
            from arena.training.curve import draw_curve

            draw_curve(self.folder, f"{self.recipe.title} on {self.learner.game.spec}")
        ended = time.monotonic()
        self.save_at = ended + max(CHECKPOINT_SECONDS, (ended - started) / SAVING_SHARE)

    def _write(self, folder: Path, policy: Policy, *, is_snapshot: bool) -> None:
        progress = Progress(
            steps=self.advancer.steps,
            training_seconds=self.advancer.seconds,
            target_steps=self.recipe.steps,
            is_snapshot=is_snapshot,
        )
        saved = SavedPolicy.of(self.recipe, self.learner.game, policy)
        write_checkpoint(folder, self.recipe, self.learner, saved, self.seconds, progress)


def require_a_way_to_save(recipe: Recipe, game: Game) -> None:
    if saves_a_table(recipe.kind) and not backend_or_none(game):
        raise ArenaError(
            f"{game.spec} is too large for a policy to be saved as a table. {recipe.title} must "
            "define save_policy() and load_policy()."
        )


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
