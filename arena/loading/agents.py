"""Agents by spec: registered ones, trainers, unpackaged code and checkpoint folders."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.agents import Agent
from arena.games import Game
from arena.kernel_set import DEFAULT_KERNELS
from arena.loading.games import load_game
from arena.loading.sources import (
    CodeSource,
    LiveSource,
    RegisteredSource,
    SavedSource,
    Source,
    start,
)
from arena.loading.specs import call_text, exists, parse_spec, split_label
from arena.loading.user_code import find_path, locate
from arena.progress import log
from arena.registry import plugins
from arena.settings import tidy_keys
from arena.training.checkpoint import MANIFEST, Checkpoint
from arena.training.recipe import Recipe, recipe_from_spec
from arena_kernels.errors import ArenaError


@dataclass(frozen=True)
class Candidate:
    """A spec that has been read and checked. Nothing has been trained or run yet."""

    label: str
    spec: str
    origin: Source | Recipe
    place: str = ""  # the file that it is written in, for errors

    def source(
        self, game: Game, *, cache: Path | None = None, kernels: str = DEFAULT_KERNELS
    ) -> Source:
        if isinstance(self.origin, Source):
            return self.origin

        from arena.training.loop import trained

        return SavedSource(trained(self.origin, game, cache, kernels))


def read_candidate(thing: Any, game: Game, folder: Path = Path()) -> Candidate:
    """`thing` is a spec, whose paths are relative to `folder`, or a live class or object."""
    if not isinstance(thing, str | os.PathLike):
        name = getattr(thing, "__name__", type(thing).__name__)
        return Candidate(name, f"<{name}>", LiveSource(thing))
    label, text = split_label(spec_text(thing), folder)
    default, origin = _read(text, game, folder)
    return Candidate(default if label is None else label, text, origin)


def spec_text(thing: str | os.PathLike[str]) -> str:
    """A path object is a path, even if an agent has its name."""
    text = os.fspath(thing)
    clashes = not isinstance(thing, str) and plugins().find(("agent", "trainer"), text)
    return f"./{text}" if clashes else text


def _read(text: str, game: Game, folder: Path) -> tuple[str, Source | Recipe]:
    spec = parse_spec(text, folder)
    if location := locate(spec.target, folder):
        return call_text(location.name, spec.arguments), CodeSource(location, spec.arguments)
    path = find_path(spec.target, folder)
    registered = plugins().find(("agent", "trainer"), spec.target)
    if not registered and (exists(path / MANIFEST) or set(spec.target) & set("/\\")):
        if spec.arguments:
            raise ArenaError(f"{path} is a checkpoint folder, which takes no arguments")
        checkpoint = Checkpoint.read(path)
        checkpoint.require_game(game)
        return path.resolve().name, SavedSource(checkpoint.saved_policy())
    entry = plugins().get("agent", spec.target, also=["trainer"])
    if exists(path / MANIFEST):
        log.warning(
            '"%s" means the registered %s. For the checkpoint of that name, write ./%s',
            spec.target,
            entry.kind,
            spec.target,
        )
    if entry.kind == "trainer":
        arguments = tidy_keys(spec.arguments, entry.name)
        return call_text(entry.name, arguments), recipe_from_spec(entry.name, arguments, game)
    return call_text(entry.name, spec.arguments), RegisteredSource(entry.name, spec.arguments)


def load_agent(spec: str | os.PathLike[str], game: Game | str) -> Agent:
    """Any agent spec, set up for `game`. A trainer is trained first."""
    game = load_game(game)
    return start(read_candidate(spec, game).source(game).factory(game), game)
