"""Where a loaded game came from, so that other processes can load it and stores can tell it."""

from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from arena.games import Game
from arena.loading.code_hash import LIVE, combined, with_neighbours


class Origin(NamedTuple):
    spec: str  # in its one spelling
    address: str  # a spec that loads it from any folder
    code: str  # a hash; empty for a built-in game, whose version is enough
    path: Path | None = None  # the file that defines it, unless it is installed
    library: str = ""  # the outside distribution that runs it


def address_of(game: Game) -> str | None:
    """A spec that loads this game in any process, unless it was made by hand."""
    return game._origin.address if game._origin else None


def libraries_of(game: Game) -> dict[str, str]:
    """The version of the outside library that runs it, if any."""
    library = game._origin and game._origin.library
    return {library: version(library)} if library else {}


def fingerprint_of(game: Game) -> str:
    """Changes with the game's code."""
    return combined(game._origin.code, *libraries_of(game).values()) if game._origin else LIVE


def file_of(game: Game) -> Path | None:
    return game._origin.path if game._origin else None


def files_of(game: Game) -> list[Path]:
    path = file_of(game)
    return with_neighbours(path) if path else []
