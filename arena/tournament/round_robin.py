"""A tournament from Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from arena.core.kernel_set import DEFAULT_KERNELS
from arena.games.game import Game
from arena.loading.games import load_game
from arena.report.results import Results
from arena.suites.results import SuiteResults
from arena.tournament.entries import entries_of
from arena.tournament.options import Options
from arena.tournament.run import run_tournament
from arena.tournament.suite import run_suite


def round_robin(
    game: Game | str | Sequence[Game | str],
    agents: Mapping[str, Any] | Iterable[Any],
    *,
    deals: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    questions: int | None = None,
    exploit_minutes: float | None = None,
    gauntlet: str | None = None,
    until_decided: bool = False,
    margin: float | None = None,
    raw: bool = False,
    move_time: float | None = None,
    startup_time: float | None = None,
    memory: int | None = None,
    in_process: bool = False,
    scheduler: str | None = None,
    kernels: str = DEFAULT_KERNELS,
    openings: int | str | os.PathLike[str] | None = None,
    clock: str | float | None = None,
    sandbox: bool | None = None,
    replay_timeouts: bool = False,
    schedule: str | None = None,
    games: int | None = None,
    seeding: str | os.PathLike[str] | None = None,
    rank_by: str | None = None,
    partners: str | None = None,
    roster: str | os.PathLike[str] | None = None,
    label_pattern: str | None = None,
    live: bool = False,
    concurrency: int | None = None,
) -> Results:
    """Play `deals` (1,000) deals at every table, each in every seating, and measure every entrant.

    `agents` holds specs, classes, objects or functions of `obs`, by label or in a list. With `out`,
    the results are written there, and games that are already there are not played again. None
    stands for an option's default, which the manual's page on tournaments gives. With a list of
    games, each is played so, and the leaderboard has a score over them all.
    """
    options = Options.among(locals() | {"out": None if out is None else Path(out)})
    if isinstance(game, Sequence) and not isinstance(game, str):
        return SuiteResults(run_suite(list(map(load_game, game)), entries_of(agents), options))
    return Results(run_tournament(load_game(game), entries_of(agents), options))
