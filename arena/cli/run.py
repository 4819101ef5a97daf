"""`arena run`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

import typer

from arena.cli import options
from arena.cli.grouped_help import GroupedCommand
from arena.core.kernel_set import DEFAULT_KERNELS
from arena.support.progress import log
from arena.support.text import printable
from arena_kernels.errors import ArenaError

if TYPE_CHECKING:
    from arena.games.game import Game
    from arena.stats.analysis import Analysis
    from arena.suites.analysis import SuiteAnalysis
    from arena.tournament.options import TournamentFile


class RunCommand(GroupedCommand):
    groups: ClassVar = {
        "Who plays whom": "schedule partners games seeding gauntlet openings until_decided margin",
        "Figures": "rank_by questions exploit_minutes raw kernels",
        "Hand-ins and pages": "roster label_pattern live",
        "Limits": "sandbox clock move_time startup_time memory replay_timeouts in_process",
        "Speed": "workers concurrency scheduler",
    }


def run(
    context: typer.Context,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE.toml] [AGENT]...", help="A tournament file, agents, or both."
        ),
    ] = None,
    game: Annotated[
        list[str] | None,
        typer.Option(help=f"{options.GAME_HELP} Repeat it for one ranking over several."),
    ] = None,
    deals: Annotated[
        int | None, typer.Option(help="Deals at each table, in every seating. [default: 1000]")
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    out: Annotated[Path | None, typer.Option(help="The folder. [default: runs/NAME]")] = None,
    questions: Annotated[
        int | None, typer.Option(help="The budget for sampling exploitability; 0 skips it.")
    ] = None,
    exploit_minutes: Annotated[
        float | None,
        typer.Option(help="Where no tree fits, seek a response to each entrant for this long."),
    ] = None,
    gauntlet: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Play only this entrant's tables.")
    ] = None,
    until_decided: Annotated[
        bool, typer.Option("--until-decided", help="Stop each table once its result is clear.")
    ] = False,
    margin: options.Margin = None,
    raw: Annotated[bool, typer.Option("--raw", help="Give plain averages, without AIVAT.")] = False,
    openings: options.Openings = None,
    move_time: options.MoveTime = None,
    startup_time: options.StartupTime = None,
    memory: options.Memory = None,
    in_process: options.InProcess = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask cluster.")
    ] = None,
    kernels: options.Kernels = DEFAULT_KERNELS,
    clock: options.Clock = None,
    sandbox: options.SandboxForExports = None,
    replay_timeouts: Annotated[
        bool, typer.Option("--replay-timeouts", help="Play the games lost on time again.")
    ] = False,
    schedule: Annotated[
        str | None, typer.Option(help="round_robin, ladder or knockout. [default: round_robin]")
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(help="A ladder's whole budget. [default: 50 deals for each entrant]"),
    ] = None,
    seeding: Annotated[
        str | None, typer.Option(metavar="DIR", help="Seed a knockout from this earlier run.")
    ] = None,
    partners: Annotated[
        str | None,
        typer.Option(help="Who shares a team: self (copies) or mixed (others). [default: self]"),
    ] = None,
    rank_by: options.RankBy = None,
    roster: options.Roster = None,
    label_pattern: options.LabelPattern = None,
    live: Annotated[
        bool, typer.Option("--live", help="Keep the report and a public page fresh as it runs.")
    ] = False,
    concurrency: options.Concurrency = None,
) -> None:
    """Play a tournament, and write its leaderboard as CSV.

    For example: arena run --game leduc_poker mine.py random cfr_plus
    """
    from arena.cli.default_folder import SuiteFolder, TournamentFolder
    from arena.suites.folder import game_folder, read_manifest
    from arena.tournament.entries import entries_of
    from arena.tournament.options import Options, TournamentFile
    from arena.tournament.run import run_tournament
    from arena.tournament.suite import distinct, run_suite

    specs = list(arguments or ())
    paths = [Path(spec) for spec in specs if spec.casefold().endswith(".toml")]
    if len(paths) > 1:
        raise ArenaError(f"give one tournament file, not both {paths[0]} and {paths[1]}")
    path = paths[0] if paths else None
    file = TournamentFile.read(path) if path else TournamentFile()
    entries = file.entries(path) if path else []
    agents = [spec for spec in specs if Path(spec) != path]
    entries += entries_of(agents)
    chosen = distinct(_games(game, file, path))

    typed = {k: v for k, v in context.params.items() if v is not None and v is not False}
    typed |= {} if sandbox is None else {"sandbox": sandbox}
    settings = Options.among(file.model_dump(exclude_unset=True) | typed | {"out": out})
    stem = path.stem if path and not game else ""
    ending = f"-seed-{seed}" * (seed not in (None, file.seed))

    def name_of(spec: str) -> str:
        return (stem or re.sub(r"\W+", "-", spec).strip("-")) + ending

    suite = SuiteFolder(chosen, entries, settings, from_file=bool(stem))
    is_suite = len(chosen) > 1 or (not game and isinstance(file.game, list))
    if not is_suite:  # a suite stays one when all its games but this one are dropped
        out = out or (suite.own(stem + ending) if stem else None)
        is_suite = bool(out and read_manifest(out) and game_folder(out, chosen[0].spec).is_dir())
    if is_suite:
        copies = {} if out or stem else suite.singles(name_of)
        out = out or suite.choose(name_of("suite"))
        settings = settings.model_copy(update={"out": out})
        print_suite(run_suite(chosen, entries, settings, suite.attachments, copies))
        log.info("Wrote report.html, leaderboard.csv, by_game.csv and games/ in %s", out)
        return
    folder = TournamentFolder(chosen[0], entries, settings)
    out = out or folder.choose(name_of(chosen[0].spec))
    settings = settings.model_copy(update={"out": out})
    print_leaderboard(run_tournament(chosen[0], entries, settings, folder.attachments))
    log.info(
        "Wrote report.html, leaderboard.csv, head_to_head.csv, roles.csv and faults.csv in %s", out
    )


def _games(typed: list[str] | None, file: TournamentFile, path: Path | None) -> list[Game]:
    """Those of the command line, or else those of the file."""
    from arena.loading.games import game_in

    if typed:
        return [game_in(Path(), spec) for spec in dict.fromkeys(typed)]
    if not path or file.game is None:
        raise ArenaError('name the game, with --game or with game = "..." in a tournament file')
    try:
        specs = [file.game] if isinstance(file.game, str) else file.game
        return [game_in(path.parent, spec) for spec in specs]
    except ArenaError as error:
        raise ArenaError(f"{path}: game: {error}") from error


def print_suite(suite: SuiteAnalysis) -> None:
    from arena.cli.display import print_table
    from arena.report.summary import faults_and_notes
    from arena.suites import pages

    shown = pages.short_columns(suite)
    print_table(list(shown), zip(*shown.values(), strict=True), text_columns=["agent"])
    for remark in pages.remarks(suite):
        print(remark)
    for spec, analysis in suite.games.items():
        for line in faults_and_notes(analysis, analysis.standings):
            log.warning("In %s, %s", printable(spec), line)
    for row in suite.leaderboard[len(suite.standings) :].to_dict("records"):
        log.warning("%s", printable(f"{row['agent']} has {row['note']}"))


def print_leaderboard(analysis: Analysis) -> None:
    from arena.cli.display import print_table
    from arena.report import summary

    board = analysis.leaderboard
    shown = summary.short_columns(analysis, board)
    print_table(list(shown), zip(*shown.values(), strict=True), text_columns=["agent"])
    for remark in summary.remarks(analysis):
        print(remark)
    for line in summary.faults_and_notes(analysis, board):
        log.warning("%s", line)
