"""The commands, and how failures reach the user."""

import logging
import sqlite3
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from arena.cli.check import check
from arena.cli.compare import compare
from arena.cli.exploit import exploit
from arena.cli.listing import list_plugins
from arena.cli.new import new
from arena.cli.play import play
from arena.cli.replay import replay
from arena.cli.report import report
from arena.cli.run import run
from arena.cli.train import train
from arena.core.errors import one_line, place_in_users_code, placed_line
from arena.core.progress import log
from arena.core.registry import DISTRIBUTION
from arena_kernels.errors import ArenaError

app = typer.Typer(
    help="Round robins and exact exploitability for game-playing agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(list_plugins)
for command in (run, train, exploit, compare, report, replay, play, check, new):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(DISTRIBUTION, version(DISTRIBUTION))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Notices(logging.Handler):
    """Looks standard error up each time, since a progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        sys.exit(app(prog_name="arena", standalone_mode=False))
    except typer.TyperException as error:
        print(error.format_message(), file=sys.stderr)
        sys.exit(2)
    except ArenaError as error:
        print(" ".join(str(error).splitlines()), file=sys.stderr)
        sys.exit(2)
    except (OSError, sqlite3.OperationalError) as error:
        print(one_line(error), file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        if not place_in_users_code(error):
            raise
        print(placed_line(error), file=sys.stderr)
        sys.exit(2)
