"""`arena check`."""

import faulthandler
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from arena.cli import options
from arena.support.text import printable
from arena_kernels.errors import ArenaError


def check(
    specs: Annotated[
        list[str], typer.Argument(metavar="SPEC...", help="Games, or with --game, agents.")
    ],
    game: Annotated[str | None, typer.Option(help="The game to check agents on.")] = None,
    move_time: options.MoveTime = None,
    startup_time: options.StartupTime = None,
    memory: options.Memory = None,
    clock: options.Clock = None,
    sandbox: options.SandboxForExports = None,
    roster: options.Roster = None,
    label_pattern: options.LabelPattern = None,
) -> None:
    """Check agents, hand-ins or games, and say what to fix. Exits with 1 if any has a problem."""
    from arena.evaluation.measure import given_limits
    from arena.hosting.connections.lineup import Lineup
    from arena.loading.games import load_game
    from arena.testing import check_agent, check_game
    from arena.tournament.entries import Entry, expanded, found_source
    from arena.tournament.intake import Intake, require_sandbox_for_export
    from arena.tournament.roster import match_roster, read_roster

    # A bad limit is the user's mistake, and not an agent's.
    limits = given_limits(move_time, startup_time, memory, clock=clock, sandbox=bool(sandbox))
    Lineup.under(limits)
    failed = False
    if game is None:
        faulthandler.enable(2)  # a compiled game may crash as it loads, before it is set apart
        for spec in specs:
            try:
                failed |= _show(spec, *_findings(partial(check_game, spec)))
            except ArenaError as error:
                raise ArenaError(f"{str(error).rstrip('.')}. For an agent, add --game.") from error
        raise typer.Exit(failed)
    chosen = load_game(game)
    listed = read_roster(Path(roster)) if roster else None
    with ExitStack() as stack:
        intake = Intake(stack, None, label_pattern, listed is not None, chosen.submission_files)
        entries = [each for spec in specs for each in expanded(Entry(spec), intake)]
        if sandbox is None and intake.has_export:
            require_sandbox_for_export()
            limits = limits.model_copy(update={"sandbox": True})
        authors = {str(each.label): each.authors for each in entries if each.found}
        owners = defaultdict(list)
        for person in match_roster(listed, authors) if listed else ():
            who = f"{person['name']} ({person['id']})" if person["name"] else str(person["id"])
            owners[person["label"]].append(f"{who} has {person['note']}" if person["note"] else who)
        for entry in entries:
            try:
                agent = found_source(entry, chosen) if entry.found else entry.thing
                passed, problems = _findings(
                    partial(check_agent, agent, chosen, **limits.model_dump())
                )
            except ArenaError as error:
                if not entry.found:
                    raise
                passed, problems = {}, {"legal": str(error)}
            if (hand_in := entry.hand_in) and hand_in.refusal:
                problems = {"hand-in": hand_in.refusal}
            elif hand_in:
                passed = {"hand-in": hand_in.choice} | passed
            if entry.found and owners[entry.label]:
                passed = {"by": " & ".join(owners[entry.label])} | passed
            failed |= _show(str(entry.label if hand_in else entry.thing), passed, problems)
    for line in owners[None]:
        print(printable(line))
    raise typer.Exit(failed)


def _findings(run: Callable[[], dict[str, str]]) -> tuple[dict[str, str], dict[str, str]]:
    """What passed, and the problems."""
    from arena.testing import CheckError

    try:
        return run(), {}
    except CheckError as error:
        return error.passed, error.problems


def _show(title: str, passed: dict[str, str], problems: dict[str, str]) -> bool:
    print(printable(title))
    for mark, results in (("ok", passed), ("FAIL", problems)):
        for name, text in results.items():
            print(f"  {mark:4}  {name}: {printable(text)}")
    return bool(problems)
