"""Options that several commands share."""

from typing import Annotated

import typer

GAME_HELP = "A game's spec, such as leduc_poker or 'kuhn_poker(players=3)'."
Game = Annotated[str, typer.Option(help=GAME_HELP)]
Kernels = Annotated[str, typer.Option(help="The kernel set for exact figures and full-width CFR.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
InProcess = Annotated[
    bool, typer.Option("--in-process", help="Do not isolate entrants, for debugging. No limits.")
]
