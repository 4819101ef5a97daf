"""A study's options, which are the same in a file, on the command line and in Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from arena.core.steps import MAX_STEPS
from arena.loading.recipes import MAX_ITERATIONS
from arena.studies.measures import MEASURES
from arena.support.errors import did_you_mean
from arena.support.seeds import MAX_SEED
from arena.support.settings import Settings, read_versioned_toml, validate
from arena.support.text import shortened
from arena.tournament.options import MAX_DEALS, LabelledSpec, as_labelled_specs
from arena_kernels.errors import ArenaError

FILE_FORMAT = 1
MAX_RUNS = 10_000
BUDGETS = ("steps", "iterations", "minutes")


class Design(Settings):
    """The options that can change a result."""

    seeds: list[int] = Field(default=[0, 1, 2, 3, 4])
    steps: int | None = Field(default=None, ge=1, le=MAX_STEPS)
    iterations: int | None = Field(default=None, ge=1, le=MAX_ITERATIONS)
    minutes: float | None = Field(default=None, gt=0)
    grid: dict[str, dict[str, Any]] = Field(default_factory=dict)
    evaluate_every: float | None = Field(default=None, gt=0)
    measure: str | None = None
    deals: int = Field(default=1_000, ge=0, le=MAX_DEALS)
    snapshots: bool = False
    tensorboard: bool = False
    threads: int = Field(default=1, ge=1, le=1_024)
    device: str = "cpu"

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, given: Any) -> list[int]:
        seeds = range(given) if type(given) is int and 0 < given <= MAX_RUNS else given
        if not isinstance(seeds, list | tuple | range | np.ndarray) or not len(seeds[:1]):
            raise ValueError(f"give a number of seeds from 1 to {MAX_RUNS:,}, or a list of them")
        seeds = [int(k) if isinstance(k, np.integer) else k for k in seeds[: MAX_RUNS + 1]]
        if not all(type(seed) is int and 0 <= seed <= MAX_SEED for seed in seeds):
            raise ValueError(f"a seed is a whole number from 0 to {MAX_SEED:,}")
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return sorted(seeds)

    @field_validator("steps", "iterations", mode="before")
    @classmethod
    def _whole(cls, given: Any) -> Any:
        return int(given) if isinstance(given, float) and given.is_integer() else given

    @field_validator("measure")
    @classmethod
    def _known(cls, given: str | None) -> str | None:
        name = given and given.strip().casefold().replace("-", "_")
        if given is not None and name not in MEASURES:
            hint = did_you_mean(given, MEASURES) or f" They are: {', '.join(MEASURES)}."
            raise ValueError(f'there is no measure "{shortened(given, 50)}".{hint}')
        return name

    @property
    def budget(self) -> dict[str, Any]:
        return self.model_dump(include=set(BUDGETS), exclude_none=True)


class Options(Design):
    out: Path | None = None
    workers: int | None = Field(default=None, ge=1, le=1_024)
    scheduler: str | None = None

    @classmethod
    def among(cls, values: Mapping[str, Any], file: Design) -> "Options":
        """Those of `values` that are options replace the file's. A budget replaces all three."""
        given = {key: values[key] for key in cls.model_fields if values.get(key) is not None}
        kept = set(Design.model_fields) - set(BUDGETS if given.keys() & BUDGETS else ())
        return validate(cls, file.model_dump(include=kept) | given, "the study")


class StudyFile(Design):
    format: int = Field(default=1, ge=1)
    games: list[str] = Field(min_length=1)
    trainers: list[LabelledSpec] = Field(min_length=1)

    @field_validator("games", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("trainers", mode="before")
    @classmethod
    def _as_tables(cls, given: Any) -> Any:
        return as_labelled_specs([given] if isinstance(given, str) else given)

    @classmethod
    def read(cls, path: Path) -> "StudyFile":
        values = read_versioned_toml(path, FILE_FORMAT)
        if "agents" in values and "trainers" not in values:
            raise ArenaError(f"{path} is a tournament file, for `arena run`")
        return validate(cls, values, str(path))
