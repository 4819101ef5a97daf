"""`arena check`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from arena.cli import options
from arena.core.text import printable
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
    sandbox: options.Sandbox = False,
) -> None:
    """Check agents or games, and say what to fix. Exits with 1 if any has a problem."""
    from arena.evaluation.measure import given_limits
    from arena.hosting.hosts import Lineup
    from arena.loading.folders import find_entrants
    from arena.loading.games import load_game
    from arena.testing import CheckError, check_agent, check_game

    # A bad limit is the user's mistake, and not an agent's.
    limits = given_limits(move_time, startup_time, memory, clock=clock, sandbox=sandbox)
    Lineup.under(limits)
    check_limited = partial(check_agent, **limits.model_dump())
    failed, chosen = False, None if game is None else load_game(game)
    for spec in specs:
        found = None if chosen is None else find_entrants(spec, Path())
        things: list[str | Path] = [spec] if found is None else [path for _, path in found]
        for thing in things:
            passed: dict[str, str] = {}
            problems: dict[str, str] = {}
            try:
                passed = check_game(spec) if chosen is None else check_limited(thing, chosen)
            except CheckError as error:
                passed, problems = error.passed, error.problems
            except ArenaError as error:
                if chosen is None:
                    advice = f"{str(error).rstrip('.')}. For an agent, add --game."
                    raise ArenaError(advice) from error
                if found is None:
                    raise
                problems = {"legal": str(error)}
            failed |= bool(problems)
            print(printable(str(thing)))
            for mark, results in (("ok", passed), ("FAIL", problems)):
                for name, text in results.items():
                    print(f"  {mark:4}  {name}: {printable(text)}")
    raise typer.Exit(failed)
