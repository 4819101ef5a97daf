"""Train to a budget, with progress, checkpoints, a learning curve and exact resumption."""

import hashlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from arena.agents import Policy
from arena.files import claim_folder
from arena.games import Game
from arena.kernel_set import DEFAULT_KERNELS
from arena.loading.code_hash import LIVE, combined, hash_package
from arena.loading.games import load_game
from arena.loading.origins import fingerprint_of
from arena.loading.specs import call_text
from arena.progress import log, progress_bar
from arena.registry import plugins
from arena.training.checkpoint import MANIFEST, Checkpoint, SavedPolicy, fitting, write_checkpoint
from arena.training.metrics import Metrics
from arena.training.recipe import Recipe, gather_options, make_recipe, trainer_class
from arena.training.trainer import Trainer
from arena_kernels.errors import ArenaError

CHECKPOINT_SECONDS = 120


def train(
    trainer: str,
    game: Game | str,
    *,
    config: Mapping[str, Any] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    iterations: int | None = None,
    minutes: float | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    threads: int | None = None,
    device: str | None = None,
    kernels: str = DEFAULT_KERNELS,
) -> Policy:
    """Train until `iterations` in all are done, or `minutes` more have passed.

    With `out`, the folder gets a checkpoint, `metrics.csv` and a learning curve.
    """
    game = load_game(game)
    name, asked = gather_options(
        trainer, config, preset=preset, seed=seed, iterations=iterations, minutes=minutes
    )
    folder = None if out is None else Path(out)
    if resume:
        if folder is None:
            raise ArenaError("resuming needs the checkpoint's folder as `out`")
        checkpoint = Checkpoint.read(folder)
        recipe = _resumed_recipe(checkpoint, name, asked, game)
        threads = checkpoint.manifest.threads if threads is None else threads
        device = device or checkpoint.manifest.device
    else:
        if folder and (folder / MANIFEST).exists():
            raise ArenaError(
                f"{folder} already holds a checkpoint. Add --resume to train it further, or "
                "choose another folder."
            )
        recipe = make_recipe(name, asked, game)
    threads = 1 if threads is None else threads
    learner = recipe.start(game, threads=threads, device=device or "cpu", kernels=kernels)
    with claim_folder(folder):
        return _Run(recipe, learner, folder, with_curve=True).to_the_end()


def trained(recipe: Recipe, game: Game, cache: Path | None, kernels: str) -> SavedPolicy:
    """The policy for a trainer that entered a tournament. `cache` keeps it, even half trained."""
    folder = None
    module = plugins().get("trainer", recipe.trainer).module
    code = combined(hash_package(module), fingerprint_of(game)) if cache else LIVE
    if cache and code != LIVE:
        identity = repr((recipe, game.spec, game.version, kernels, code)).encode()
        folder = cache / f"{recipe.trainer}-{hashlib.sha256(identity).hexdigest()[:12]}"
        if (folder / MANIFEST).exists():
            checkpoint = Checkpoint.read(folder)
            done = checkpoint.manifest
            if _fraction_done(recipe, done.iterations, done.seconds) >= 1:
                return checkpoint.saved_policy()
            if trainer_class(recipe.trainer).restore is Trainer.restore:
                (folder / MANIFEST).unlink()  # it cannot go on, so it starts again
    learner = recipe.start(game, threads=1, device="cpu", kernels=kernels)
    with claim_folder(folder):
        policy = _Run(recipe, learner, folder).to_the_end()
    return replace(SavedPolicy.of(recipe, game, policy), folder=folder)


def _resumed_recipe(checkpoint: Checkpoint, name: str, asked: Any, game: Game) -> Recipe:
    checkpoint.require_game(game)
    saved, folder = checkpoint.recipe(), checkpoint.folder
    if name != saved.trainer:
        raise ArenaError(f"{folder} was trained by {saved.trainer}, not by {name}")
    before = {"preset": saved.preset, "seed": saved.seed, **saved.config.model_dump()}
    wanted = make_recipe(name, before | asked, game)
    after = {"preset": wanted.preset, "seed": wanted.seed, **wanted.config.model_dump()}
    for key, value in after.items():
        if value != before[key]:
            raise ArenaError(
                f"{folder} was trained with {key} = {before[key]!r}, and cannot go on with "
                f"{value!r}. Leave that setting out, or train into another folder."
            )
    recipe = saved.with_budget(asked.get("iterations"), asked.get("minutes"))
    if "minutes" in asked:
        recipe = replace(recipe, minutes=asked["minutes"] + checkpoint.manifest.seconds / 60)
    return recipe


def _fraction_done(recipe: Recipe, iterations: int, seconds: float) -> float:
    by_time = seconds / 60 / (recipe.minutes or math.inf) if iterations else 0
    return max(iterations / (recipe.iterations or math.inf), by_time)


class _Run:
    def __init__(
        self, recipe: Recipe, learner: Trainer, folder: Path | None, *, with_curve: bool = False
    ) -> None:
        self.recipe, self.learner, self.folder = recipe, learner, folder
        self.with_curve = with_curve
        self.origin = self.saved_at = time.monotonic()
        if folder and (folder / MANIFEST).exists():
            checkpoint = Checkpoint.read(folder)
            learner.iterations = checkpoint.manifest.iterations
            with fitting(folder):
                learner.restore(checkpoint.tensors(checkpoint.manifest.state))
            self.origin -= checkpoint.manifest.seconds
        self.metrics = Metrics(folder, learner) if folder else None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.origin

    @property
    def done(self) -> float:
        return _fraction_done(self.recipe, self.learner.iterations, self.seconds)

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
                    if going_on and time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
                        self._save(learner.policy())
                show(self.done, f"{learner.iterations:,} {metrics.remark if metrics else ''}")

    def _save(self, policy: Policy) -> None:
        if self.folder is None or self.metrics is None:
            return
        learner = self.learner
        self.metrics.add(None, self.seconds, policy)
        self.metrics.write()
        saved = SavedPolicy.of(self.recipe, learner.game, policy)
        write_checkpoint(self.folder, self.recipe, learner, saved, self.seconds)
        if self.with_curve:
            from arena.training.curve import draw_curve

            draw_curve(self.folder, f"{self.recipe.trainer} on {learner.game.spec}")
        self.saved_at = time.monotonic()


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
