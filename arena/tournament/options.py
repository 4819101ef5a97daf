"""A tournament's options, which are the same in a file, on the command line and in Python."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from arena.core.kernel_set import DEFAULT_KERNELS
from arena.evaluation.measure import (
    DEFAULT_CALLS,
    DEFAULT_QUESTIONS,
    MAX_CONCURRENCY,
    MAX_QUESTIONS,
    Budget,
)
from arena.games.game import Game, backend_or_none
from arena.games.teams import teams_of
from arena.hosting.connections.contract import Limits
from arena.loading.user_code import find_path
from arena.play.sides import Sides
from arena.stats.rank_by import require_measure
from arena.support.seeds import BLOCK, MAX_SEED
from arena.support.settings import Settings, read_versioned_toml, validate
from arena.tournament.entries import Entry
from arena_kernels.errors import ArenaError

FILE_FORMAT = 1
MAX_DEALS = MAX_GAMES = 10**9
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
    schedule: Literal["round_robin", "ladder", "knockout"] = "round_robin"
    games: int | None = Field(default=None, ge=2, le=MAX_GAMES)
    seeding: str | None = None
    rank_by: Literal["return", "elo", "nash", "exploitability"] = "return"
    partners: Literal["self", "mixed"] = "self"
    roster: str | None = None
    label_pattern: str | None = None

    @field_validator("schedule", "rank_by", "partners", mode="before")
    @classmethod
    def _as_spelt_here(cls, given: Any) -> Any:
        return re.sub("[- ]", "_", given.strip().casefold()) if isinstance(given, str) else given

    @field_validator("seeding", "roster", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return os.fspath(given) if isinstance(given, os.PathLike) else given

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
    live: bool = False
    concurrency: int = Field(default=1, ge=1, le=MAX_CONCURRENCY)

    @property
    def budget(self) -> Budget:
        questions = self.questions
        if questions is None:
            questions = max(QUESTIONS_A_DEAL * self.most_deals, FEWEST_QUESTIONS)
            questions = min(questions, DEFAULT_QUESTIONS)
        explain = self.out is not None  # only the report shows the leaks
        calls = DEFAULT_CALLS if self.questions is None else self.questions
        return Budget(
            questions,
            self.exploit_minutes,
            self.seed,
            self.kernels,
            explain,
            self.workers,
            calls=calls,
        )

    def require_fit_for(self, game: Game) -> None:
        """Refuse the options that contradict each other or the game, before any work."""
        is_ladder = self.schedule == "ladder"
        unused = {
            "round_robin": ("games", "seeding"),
            "ladder": ("seeding", "gauntlet", "until_decided"),
            "knockout": ("games", "gauntlet"),
        }
        for name in unused[self.schedule]:
            if getattr(self, name):
                kind = self.schedule.replace("_", " ")
                raise ArenaError(f"a {kind} takes no {name}. See --schedule.")
        if is_ladder and (self.deals or 1) > BLOCK:
            raise ArenaError(f"a ladder's table has up to {BLOCK} deals. Its budget is games.")
        if self.concurrency > 1 and (self.clock or self.scheduler):
            other = "clock" if self.clock else "scheduler"
            raise ArenaError(f"concurrency plays many games in one process, and takes no {other}")
        if self.live and self.out is None:
            raise ArenaError("live needs a folder for its page. Give out.")
        if self.seeding and self.out and Path(self.seeding).resolve() == self.out.resolve():
            raise ArenaError(
                f"{self.out} holds the run that seeds this one. Choose another folder."
            )
        self.require_fit_for_sides(game, self.sides_of(game))
        if self.exploit_minutes or self.rank_by == "exploitability":
            game.require_listed_actions("exploitability")
        if self.rank_by == "exploitability" and not (self.exploit_minutes or backend_or_none(game)):
            raise ArenaError(f"to rank {game.spec} by exploitability, give --exploit-minutes")

    def sides_of(self, game: Game) -> Sides:
        if game.num_players < 2:
            raise ArenaError(f"{game.spec} has one seat, and a tournament needs two or more")
        return Sides(teams_of(game), self.partners == "mixed")

    def require_fit_for_sides(self, game: Game, sides: Sides) -> None:
        shared = f"all seats of {game.spec} share one return"
        if sides.fixed and (self.schedule != "round_robin" or self.gauntlet):
            raise ArenaError("an entrant with a team needs a round robin, with no gauntlet")
        if sides.is_cooperative and self.schedule == "knockout":
            raise ArenaError(f"a knockout needs a winner, and {shared}. Play a round robin.")
        if sides.ranks_self_play and self.schedule == "ladder":
            raise ArenaError(
                f"{shared}, and self-play needs no ladder. Play a round robin, or give "
                "--partners mixed."
            )
        if sides.is_cooperative and sides.is_mixed and self.until_decided:
            raise ArenaError(f"{shared}, so partners have no lead for until_decided to settle")
        if self.schedule == "knockout" and len(sides.teams) != 2:
            raise ArenaError(f"a knockout needs two sides, and {game.spec} has {len(sides.teams)}")
        if self.schedule == "knockout" and sides.mixes_teams:
            raise ArenaError("in a knockout an entrant fills its side, so partners cannot be mixed")
        require_measure(self.rank_by, self.schedule, sides, game.constant_sum)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "Options":
        """Those of `values` that are options. None stands for the default."""
        given = {key: values[key] for key in cls.model_fields if values.get(key) is not None}
        return validate(cls, given, "the tournament")


class LabelledSpec(Settings):
    spec: str
    label: str | None = None


class EntrantSpec(LabelledSpec):
    team: int | None = Field(default=None, ge=0)


def as_labelled_specs(given: Any, kind: type[LabelledSpec] = LabelledSpec) -> Any:
    if not isinstance(given, list):
        return given
    return [
        validate(kind, each if isinstance(each, dict) else {"spec": each}, f"entry {k}")
        for k, each in enumerate(given, 1)
    ]


class TournamentFile(Rules):
    format: int = Field(default=1, ge=1)
    game: str | list[str] | None = None
    live: bool = False
    concurrency: int = 1
    agents: list[EntrantSpec] = Field(default_factory=list)

    @field_validator("game", mode="before")
    @classmethod
    def _specs(cls, given: Any) -> Any:
        specs = given if isinstance(given, list) else [given]
        if not (specs and all(isinstance(spec, str) for spec in specs)):
            raise ValueError("give a game's spec in quotation marks, or a list of them")
        return given

    @field_validator("agents", mode="before")
    @classmethod
    def _as_tables(cls, agents: Any) -> Any:
        return as_labelled_specs(agents, EntrantSpec)

    @classmethod
    def read(cls, path: Path) -> "TournamentFile":
        values = read_versioned_toml(path, FILE_FORMAT)
        if "trainers" in values and "agents" not in values:
            raise ArenaError(f"{path} is a study file, for `arena study`")
        file = validate(cls, values, str(path))
        paths = file.model_dump(include={"openings", "seeding", "roster"})
        found = {k: str(find_path(v, path.parent)) for k, v in paths.items() if isinstance(v, str)}
        return file.model_copy(update=found)

    def entries(self, path: Path) -> list[Entry]:
        return [Entry(k.spec, k.label, path.parent, str(path), team=k.team) for k in self.agents]
