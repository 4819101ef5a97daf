"""`arena play`."""

import secrets
from typing import Annotated

import typer

from arena.cli import options


def play(
    agent: Annotated[str, typer.Argument(help="The spec of the agent in the other seats.")],
    game: options.Game,
    seat: Annotated[int, typer.Option(help="Yours, from 0.")] = 0,
    seed: Annotated[int | None, typer.Option(help="[default: a new one]")] = None,
    in_process: options.InProcess = False,
) -> None:
    """Play one game against an agent, in the terminal."""
    from arena.cli.human import play_against
    from arena.loading.games import load_game

    seed = secrets.randbelow(10**6) if seed is None else seed
    play_against(load_game(game), agent, seat, seed, in_process)
