"""Games by spec."""

import inspect
from pathlib import Path

from arena.errors import FOREIGN_FAILURES, one_line
from arena.games import Game
from arena.loading.code_hash import LIVE, hash_package, with_neighbours
from arena.loading.specs import call_text, fit_arguments, parse_spec
from arena.loading.user_code import locate
from arena.registry import DISTRIBUTION, plugins
from arena_kernels.errors import ArenaError

REQUIRED = ("name", "num_players", "num_actions", "num_features", "min_return", "max_return")


def load_game(spec: str | Game) -> Game:
    """A registered game, such as `kuhn_poker(players=3)`, or one in a file, as `games/mine.py`."""
    return game_in(Path(), spec)


def game_in(folder: Path, text: str | Game) -> Game:
    """`load_game`, with paths relative to `folder`."""
    if isinstance(text, Game):
        return _checked(text)
    if not isinstance(text, str):
        raise ArenaError(f"a game is a spec or an arena.Game, not {text!r}")
    spec = parse_spec(text, folder)
    try:
        if location := locate(spec.target, folder):
            factory = location.load(Game)
            address = f"{location.path or location.module}:{factory.__name__}"
            name, code = getattr(factory, "name", location.name), location.fingerprint()
        else:
            entry = plugins().get("game", spec.target)
            factory, address, name = entry.load(), entry.name, entry.name
            code = "" if entry.distribution == DISTRIBUTION else hash_package(entry.module)
        arguments = fit_arguments(name, factory, spec.arguments)
        try:
            game = _checked(factory(**arguments))
        except ArenaError as error:
            raise ArenaError(f"{name}: {error}") from error
    except ArenaError:
        raise
    except FOREIGN_FAILURES as error:
        raise ArenaError(f"the game {text} failed to load: {one_line(error)}") from error
    defaults = {key: each.default for key, each in inspect.signature(factory).parameters.items()}
    changed = {
        key: value
        for key, value in arguments.items()
        if key not in defaults or value != defaults[key]
    }
    vars(game).update(
        _loaded_from=call_text(name, changed),
        _address=call_text(address, changed),
        _code=code,
        _path=location and location.path,
    )
    return game


def address_of(game: Game) -> str | None:
    """A spec that loads this game in any process, unless it was made by hand."""
    return vars(game).get("_address")


def fingerprint_of(game: Game) -> str:
    """Changes with the game's code. For a built-in game, its version is enough."""
    return str(vars(game).get("_code", LIVE))


def files_of(game: Game) -> list[Path]:
    """The files of a game that was loaded from one."""
    path = vars(game).get("_path")
    return with_neighbours(path) if path else []


def _checked(game: object) -> Game:
    if not isinstance(game, Game):
        raise ArenaError(f"a game's factory must return an arena.Game, not {game!r}")
    if missing := [name for name in REQUIRED if not hasattr(game, name)]:
        raise ArenaError(f"{type(game).__name__} must set {', '.join(missing)}")
    return game
