"""A tournament's options, which are the same in a file, on the command line and in Python."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from arena.core.errors import refuse_a_newer_format
from arena.core.kernel_set import DEFAULT_KERNELS
from arena.core.seeds import MAX_SEED
from arena.core.settings import Settings, read_toml, tidy_keys, validate
from arena.evaluation.measure import DEFAULT_QUESTIONS, MAX_QUESTIONS, Budget
from arena.hosting.contract import Limits
from arena.loading.user_code import find_path
from arena.tournament.entries import Entry
from arena_kernels.errors import ArenaError

FILE_FORMAT = 1
MAX_DEALS = 10**9
QUESTIONS_A_DEAL, FEWEST_QUESTIONS = 50, 3_000  # by default


class Rules(Limits):
    """The options that can change a result."""

    deals: int | None = Field(default=None, ge=1, le=MAX_DEALS)
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    questions: int | None = Field(default=None, ge=0, le=MAX_QUESTIONS)
    exploit_minutes: float | None = Field(default=None, gt=0)
    gauntlet: str | None = None
    until_decided: bool = False
    margin: float = Field(default=0.01, ge=0)
    raw: bool = False
    openings: int | str | None = None

    @field_validator("openings", mode="before")
    @classmethod
    def _number_or_path(cls, given: Any) -> Any:
        if isinstance(given, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", given):
            return int(given)
        if isinstance(given, bool) or not isinstance(given, int | str | os.PathLike):
            raise ValueError("give a number of decisions, or a file")
        return given if isinstance(given, int) else os.fspath(given)

    @property
    def most_deals(self) -> int:
        return self.deals or (10_000 if self.until_decided else 1_000)

    @property
    def has_seed(self) -> bool:
        return "seed" in self.model_fields_set

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))


class Options(Rules):
    workers: int | None = Field(default=None, ge=1, le=1_024)
    out: Path | None = None
    in_process: bool = False
    scheduler: str | None = None
    kernels: str = DEFAULT_KERNELS
    replay_timeouts: bool = False

    @property
    def budget(self) -> Budget:
        questions = self.questions
        if questions is None:
            questions = max(QUESTIONS_A_DEAL * self.most_deals, FEWEST_QUESTIONS)
            questions = min(questions, DEFAULT_QUESTIONS)
        explain = self.out is not None  # only the report shows the leaks
        return Budget(
            questions, self.exploit_minutes, self.seed, self.kernels, explain, self.workers
        )

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "Options":
        """Those of `values` that are options. None stands for the default."""
        given = {key: values[key] for key in cls.model_fields if values.get(key) is not None}
        return validate(cls, given, "the tournament")


class LabelledSpec(Settings):
    spec: str
    label: str | None = None


def as_labelled_specs(given: Any) -> Any:
    if not isinstance(given, list):
        return given
    return [
        validate(LabelledSpec, each if isinstance(each, dict) else {"spec": each}, f"entry {k}")
        for k, each in enumerate(given, 1)
    ]


class TournamentFile(Rules):
    format: int = Field(default=1, ge=1)
    game: str | None = None
    agents: list[LabelledSpec] = Field(default_factory=list)

    @field_validator("agents", mode="before")
    @classmethod
    def _as_tables(cls, agents: Any) -> Any:
        return as_labelled_specs(agents)

    @classmethod
    def read(cls, path: Path) -> "TournamentFile":
        values = tidy_keys(read_toml(path), str(path))
        if isinstance(found := values.get("format"), int):
            refuse_a_newer_format(path, found, FILE_FORMAT)
        if "trainers" in values and "agents" not in values:
            raise ArenaError(f"{path} is a study file, for `arena study`")
        file = validate(cls, values, str(path))
        if isinstance(file.openings, str):
            return file.model_copy(update={"openings": str(find_path(file.openings, path.parent))})
        return file

    def entries(self, path: Path) -> list[Entry]:
        return [Entry(agent.spec, agent.label, path.parent, str(path)) for agent in self.agents]
