"""What to train, checked before any work starts: a trainer, its settings, a seed and a budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from arena.core.errors import did_you_mean
from arena.core.games import Game
from arena.core.registry import plugins
from arena.core.seeds import MAX_SEED
from arena.core.settings import read_toml, tidy_keys, validate
from arena.core.trainer import Trainer, TrainerConfig
from arena.loading.specs import parse_spec
from arena_kernels.errors import ArenaError, positive_number, whole_number

MAX_ITERATIONS = 10**12
RUN_OPTIONS = ("preset", "seed", "iterations", "minutes")


@dataclass(frozen=True)
class Recipe:
    trainer: str
    preset: str
    config: TrainerConfig
    seed: int
    iterations: int | None  # training stops at whichever of these two comes first
    minutes: float | None

    def with_budget(self, iterations: Any, minutes: Any) -> "Recipe":
        if iterations is not None:
            iterations = whole_number("iterations", iterations, 1, MAX_ITERATIONS)
        if minutes is not None:
            positive_number("minutes", minutes)
        if iterations is None and minutes is None:
            return self
        return replace(self, iterations=iterations, minutes=minutes)

    def fraction_done(self, iterations: int, seconds: float) -> float:
        by_time = seconds / 60 / (self.minutes or math.inf) if iterations else 0
        return max(iterations / (self.iterations or math.inf), by_time)


def trainer_class(name: str) -> type[Trainer]:
    trainer = plugins().get("trainer", name).load()
    if not (isinstance(trainer, type) and issubclass(trainer, Trainer)):
        raise ArenaError(f'the trainer "{name}" must be a subclass of arena.Trainer')
    return trainer


def gather_options(text: str, config: Mapping[str, Any] | None, **options: Any) -> tuple[str, Any]:
    """A trainer's name, and all that was asked of it: in its spec, then `config`, then options."""
    spec = parse_spec(text)
    name = plugins().get("trainer", spec.target).name
    given = {key: value for key, value in options.items() if value is not None}
    return name, tidy_keys(spec.arguments, name) | tidy_keys(config or {}, name) | given


def recipe_from_spec(name: str, arguments: Mapping[str, Any], game: Game) -> Recipe:
    recipe = make_recipe(name, arguments, game)
    trainer_class(name).check(game, recipe.config, "cpu")
    return recipe


def make_recipe(name: str, asked: Mapping[str, Any], game: Game) -> Recipe:
    trainer = trainer_class(name)
    preset, values = _preset(trainer, name, asked.get("preset"), game)
    settings = values | dict(asked)
    config = validate(
        trainer.Config, {k: v for k, v in settings.items() if k not in RUN_OPTIONS}, name
    )
    seed = whole_number("seed", settings.get("seed", 0), 0, MAX_SEED)
    default = Recipe(name, preset, config, seed, trainer.default_iterations(config), None)
    return default.with_budget(values.get("iterations"), None).with_budget(
        asked.get("iterations"), asked.get("minutes")
    )


def _preset(trainer: type[Trainer], name: str, wanted: Any, game: Game) -> tuple[str, Any]:
    """A preset's top-level values, overlaid by its `[games.NAME]` table for this game."""
    files = {path.stem: path for path in trainer.presets.glob("*.toml")} if trainer.presets else {}
    preset = str(wanted or ("tuned" if "tuned" in files else "base")).strip().casefold()
    if preset not in files:
        if preset == "base":
            return preset, {}
        choices = sorted({"base", *files})
        hint = did_you_mean(preset, choices) or f" It has: {', '.join(choices)}."
        raise ArenaError(f'{name} has no preset "{wanted}".{hint}')
    values = read_toml(files[preset])
    for_games = values.pop("games", {})
    return preset, values | for_games.get(game.spec, for_games.get(game.name, {}))
