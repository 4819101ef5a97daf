"""Checkpoint folders: a JSON manifest that names two safetensors files.

The tensors are written under new names first and the manifest is replaced last, so a crash at any
moment leaves a whole checkpoint.
"""

import errno
import hashlib
import json
import operator
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from arena.core.agents import Policy
from arena.core.arrays import Tensors
from arena.core.errors import did_you_mean, one_line, refuse_a_newer_format
from arena.core.files import replacing, write_atomically
from arena.core.games import Game
from arena.core.settings import Settings, validate
from arena.core.trainer import Trainer
from arena.loading.recipes import Recipe, trainer_class
from arena_kernels.errors import ArenaError

FORMAT = 1
MANIFEST = "checkpoint.json"


@contextmanager
def fitting(place: object) -> Iterator[None]:
    """Around the use of saved tensors, whose names and shapes may not be those expected."""
    try:
        yield
    except ArenaError:
        raise
    except (LookupError, ValueError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise ArenaError(
            f"{place} is damaged, or does not fit its settings: {one_line(error)}"
        ) from error


@dataclass(frozen=True)
class SavedPolicy:
    """A trained policy as plain data."""

    trainer: str
    config: dict[str, Any]
    tensors: Tensors
    folder: Path | None = None  # the checkpoint that it is in, if any

    @classmethod
    def of(cls, recipe: Recipe, game: Game, policy: Policy) -> Self:
        tensors = trainer_class(recipe.trainer).save_policy(game, policy)
        return cls(recipe.trainer, recipe.config.model_dump(mode="json"), tensors)

    def policy(self, game: Game) -> Policy:
        trainer = trainer_class(self.trainer)
        config = validate(trainer.Config, self.config, self.trainer)
        with fitting(self.folder or self.trainer):
            return trainer.load_policy(game, config, self.tensors)

    def fingerprint(self) -> str:
        """Of the tensors and the settings, which both decide how the policy plays."""
        digest = hashlib.sha256(safetensors.numpy.save(_contiguous(self.tensors)))
        if self.config:
            digest.update(json.dumps(self.config, sort_keys=True).encode())
        return f"{self.trainer} {digest.hexdigest()[:32]}"


class TensorFile(Settings):
    file: str
    sha256: str


class Manifest(Settings):
    format: int
    game: str
    game_version: int
    trainer: str
    preset: str
    config: dict[str, Any]
    seed: int
    iterations: int
    seconds: float
    threads: int
    device: str
    target_iterations: int | None
    target_minutes: float | None
    policy: TensorFile
    state: TensorFile


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not folder.is_dir():
            siblings = (each.name for each in folder.parent.glob("*/"))
            raise ArenaError(f"there is no folder {folder}.{did_you_mean(folder.name, siblings)}")
        if not path.is_file():
            raise ArenaError(f"{folder} is not a checkpoint: it has no {MANIFEST}")
        try:
            values = json.loads(path.read_bytes())
            found = operator.index(values["format"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise ArenaError(f"{path} is damaged: {one_line(error)}") from None
        refuse_a_newer_format(folder, found, FORMAT)
        return cls(folder, validate(Manifest, values, str(path)))

    def require_game(self, game: Game) -> None:
        saved = self.manifest
        if (saved.game, saved.game_version) != (game.spec, game.version):
            raise ArenaError(
                f"{self.folder} was trained on {saved.game} (version {saved.game_version}), and "
                f"cannot play {game.spec} (version {game.version})"
            )

    def recipe(self) -> Recipe:
        saved = self.manifest
        config = validate(trainer_class(saved.trainer).Config, saved.config, str(self.folder))
        budget = saved.target_iterations, saved.target_minutes
        return Recipe(saved.trainer, saved.preset, config, saved.seed, *budget)

    def saved_policy(self) -> SavedPolicy:
        saved = self.manifest
        return SavedPolicy(saved.trainer, saved.config, self.tensors(saved.policy), self.folder)

    def tensors(self, entry: TensorFile) -> Tensors:
        path = self.folder / Path(entry.file).name
        if not path.is_file():
            raise ArenaError(f"{self.folder} is damaged: it has no file {path.name}")
        try:
            intact = _digest(path) == entry.sha256
        except OSError as error:
            raise ArenaError(f"{path}: {error.strerror}") from None
        if not intact:
            raise ArenaError(f"{path} is damaged: it does not match its hash in {MANIFEST}")
        with fitting(path):
            return safetensors.numpy.load_file(path)


def write_checkpoint(
    folder: Path, recipe: Recipe, learner: Trainer, policy: SavedPolicy, seconds: float
) -> None:
    game, iterations = learner.game, learner.iterations
    old = Checkpoint.read(folder).manifest if (folder / MANIFEST).exists() else None
    new = Manifest(
        format=FORMAT,
        game=game.spec,
        game_version=game.version,
        trainer=recipe.trainer,
        preset=recipe.preset,
        config=policy.config,
        seed=recipe.seed,
        iterations=iterations,
        seconds=seconds,
        threads=learner.threads,
        device=learner.device,
        target_iterations=recipe.iterations,
        target_minutes=recipe.minutes,
        policy=_write_tensors(folder / f"policy-{iterations}.safetensors", policy.tensors),
        state=_write_tensors(folder / f"state-{iterations}.safetensors", learner.state()),
    )
    write_atomically(folder / MANIFEST, new.model_dump_json(indent=2).encode() + b"\n")
    if old and old.iterations != iterations:
        for part in ("policy", "state"):  # not by the manifest's names, which could be any file's
            (folder / f"{part}-{old.iterations}.safetensors").unlink(missing_ok=True)


def _contiguous(tensors: Tensors) -> Tensors:
    """safetensors takes an array's memory as it lies, whatever its strides."""
    return {name: np.asarray(array, order="C") for name, array in tensors.items()}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write_tensors(path: Path, tensors: Tensors) -> TensorFile:
    with replacing(path) as partial:
        try:
            safetensors.numpy.save_file(_contiguous(tensors), partial)
        except safetensors.SafetensorError as error:
            code = re.search(r"(?:os error|code:) (\d+)", str(error))  # only its text has it
            number = int(code[1]) if code else errno.EIO
            raise OSError(number, os.strerror(number), str(path)) from error
    return TensorFile(file=path.name, sha256=_digest(path))
