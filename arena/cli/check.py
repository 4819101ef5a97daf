"""`arena check`."""

from typing import Annotated

import typer

from arena.errors import printable
from arena_kernels.errors import ArenaError


def check(
    specs: Annotated[
        list[str], typer.Argument(metavar="SPEC...", help="Games, or with --game, agents.")
    ],
    game: Annotated[str | None, typer.Option(help="The game to check agents on.")] = None,
) -> None:
    """Check agents or games, and say what to fix. Exits with 1 if any has a problem."""
    from arena.loading.games import load_game
    from arena.testing import CheckError, check_agent, check_game

    failed = False
    for spec in specs:
        problems: dict[str, str] = {}
        try:
            passed = check_game(spec) if game is None else check_agent(spec, load_game(game))
        except CheckError as error:
            passed, problems, failed = error.passed, error.problems, True
        except ArenaError as error:
            if game is None:
                raise ArenaError(f"{str(error).rstrip('.')}. For an agent, add --game.") from error
            raise
        print(printable(spec))
        for mark, found in (("ok", passed), ("FAIL", problems)):
            for name, text in found.items():
                print(f"  {mark:4}  {name}: {printable(text)}")
    raise typer.Exit(failed)
