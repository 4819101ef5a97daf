"""`arena.train`: a new run, or one that resumes from a checkpoint."""

import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.core.agents import Policy
from arena.core.errors import SystemFailure
from arena.core.files import claim_folder
from arena.core.games import Game
from arena.core.kernel_set import DEFAULT_KERNELS
from arena.loading.checkpoints import MANIFEST, Checkpoint
from arena.loading.games import load_game
from arena.loading.recipes import Recipe, gather_options, make_recipe, trainer_class
from arena.loading.trust import is_installed_entrant
from arena.training.entrants import load_agent, start_trainer
from arena.training.loop import TrainingRun
from arena_kernels.errors import ArenaError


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
    learner = start_trainer(recipe, game, threads, device or "cpu", kernels)
    try:
        with claim_folder(folder, subfolders=()):
            return TrainingRun(recipe, learner, folder, load_agent, with_curve=True).to_the_end()
    except SystemFailure as error:
        if resume or not (folder and (folder / MANIFEST).exists()):
            raise
        raise SystemFailure(f"{error} Add --resume, as it has saved a checkpoint.") from error


def _resumed_recipe(checkpoint: Checkpoint, name: str, asked: Any, game: Game) -> Recipe:
    checkpoint.require_game(game)
    saved, folder = checkpoint.recipe(), checkpoint.folder
    if name != saved.trainer:
        raise ArenaError(f"{folder} was trained by {saved.trainer}, not by {name}")
    if trainer_class(name).learns_a_response and "opponent" not in asked:
        opponent = str(saved.config.model_dump()["opponent"])
        if not is_installed_entrant(opponent):
            setting = shlex.quote(f"opponent={json.dumps(opponent, ensure_ascii=False)}")
            raise ArenaError(
                f"{folder} names an opponent that may run code, and that runs only when you name "
                f"it. If you trust it, add --set {setting}"
            )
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
