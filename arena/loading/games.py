"""Games by spec."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from arena.environments.seats import count_actions
from arena.games.game import Game, Origin
from arena.games.teams import declare_teams, lists_seats
from arena.games.tree_game import TreeGame
from arena.loading.distributions import hash_installed
from arena.loading.fingerprints import combined, hash_files
from arena.loading.specs import Spec, fit_arguments, parse_spec
from arena.loading.surroundings import Surroundings, argument_files
from arena.loading.used_files import Files, UsedFiles
from arena.loading.user_code import locate
from arena.support.errors import FOREIGN_FAILURES, one_line
from arena.support.registry import DISTRIBUTION, plugins
from arena.support.text import call_text
from arena_kernels.errors import ArenaError, whole_number

REQUIRED = ("name", "num_players", "num_actions", "num_features", "min_return", "max_return")
LIBRARIES = "arena.game_libraries"  # the entry points of the prefixes
NODE_LIMIT, MAX_NODES = "max_tree_nodes", 2**28
TEAMS = "teams"
# A factory is offered `teams` first, as it may have an argument of that name.
TAKES_NO_TEAMS = re.compile(r"(?i)(no argument|unexpected|unknown).{0,30}teams|takes no arguments")


def load_game(spec: str | Game) -> Game:
    """A game that is registered, in a file, or from a library, as with `openspiel:chess`.

    A `pyspiel.Game` and OpenSpiel's own game strings are accepted too.
    """
    return game_in(Path(), spec)


def load_again(origin: Origin) -> Game:
    """The same version of a game, in a process that works for the one that loaded it."""
    game = load_game(str(origin.address))
    require_unchanged(origin)
    return game


def paid_by_places(game: Game) -> Game:
    """A game that `counts_places`, with those as its returns."""
    return load_game(str(_addressed_with(game.loaded_from, "returns", "places").address))


def require_unchanged(origin: Origin) -> None:
    for path in sorted(origin.files.spoiled(doubtful=False)) if origin.files else ():
        raise ArenaError(f"{path} has changed since the game was loaded. Load it and run it again.")


def game_in(folder: Path, text: str | Game) -> Game:
    """`load_game`, with paths relative to `folder`."""
    if isinstance(text, Game):
        return _checked(text)
    try:
        spec = _read(text, folder)
    except ArenaError:
        if (found := _translated(text)) is None:
            raise
        if isinstance(found, Game):
            return found
        spec = found
    limits = {key: spec.arguments[key] for key in spec.arguments if key.casefold() == NODE_LIMIT}
    spec = Spec(spec.target, {k: v for k, v in spec.arguments.items() if k not in limits})
    given = {key: spec.arguments[key] for key in spec.arguments if key.casefold() == TEAMS}
    try:
        game, origin = _made(spec, folder, text)
        teams = [value for value in given.values() if value and lists_seats(value)]
    except ArenaError as error:
        if not (given and TAKES_NO_TEAMS.search(str(error))):
            raise
        rules = {key: value for key, value in spec.arguments.items() if key not in given}
        game, origin = _made(Spec(spec.target, rules), folder, text)
        teams = list(given.values())
    for limit in limits.values():
        origin = _with_node_limit(game, origin, limit)
    for value in teams:
        origin = _addressed_with(origin, TEAMS, declare_teams(game, value))
    vars(game)["loaded_from"] = origin
    return game


def _made(spec: Spec, folder: Path, text: object) -> tuple[Game, Origin]:
    prefix, colon, rest = spec.target.partition(":")
    try:
        library = colon and entry_points(group=LIBRARIES, name=prefix.strip().lower())
        if library:
            game, origin = next(iter(library)).load()(rest.strip(), spec.arguments, folder)
        else:
            game, origin = _load(spec, folder)
    except ArenaError:
        raise
    except FOREIGN_FAILURES as error:
        raise ArenaError(f"the game {text} failed to load: {one_line(error)}") from error
    files = _files_of(rest.strip() if library else spec.target, spec.arguments, folder)
    if files and (origin.fingerprint or origin.path):  # a built-in game has neither
        files.include(game._binaries)
    return game, origin._replace(files=files)


def _read(text: object, folder: Path) -> Spec:
    if not isinstance(text, str):
        raise ArenaError(f"a game is a spec, an arena.Game or a pyspiel.Game, not {text!r}")
    spec = parse_spec(text, folder)
    if spec.target.isidentifier():
        plugins().get("game", spec.target)
    return spec


def _translated(thing: object) -> Spec | Game | None:
    """A library's own object, or a string in its own spelling, through its `translate`."""
    for entry in entry_points(group=LIBRARIES):
        with suppress(ArenaError):  # it may not be installed
            translate = getattr(import_module(entry.module), "translate", None)
            found: Spec | Game | None = translate and translate(thing)
            if found is not None:
                return found
    return None


def _with_node_limit(game: Game, origin: Origin, limit: Any) -> Origin:
    if not isinstance(game, TreeGame):
        raise ArenaError(f"{origin.spec} is a black-box environment, which has no {NODE_LIMIT}")
    limit = int(limit) if isinstance(limit, float) and limit.is_integer() else limit  # as in 5e7
    vars(game)[NODE_LIMIT] = limit = whole_number(NODE_LIMIT, limit, 1, MAX_NODES)
    return _addressed_with(origin, NODE_LIMIT, limit)


def _addressed_with(origin: Origin, option: str, value: object) -> Origin:
    """Add an option that is no part of the rules to the game's address, and not to its spec."""
    if origin.address is None:
        return origin
    spec = parse_spec(origin.address)
    return origin._replace(address=call_text(spec.target, {**spec.arguments, option: value}))


def _files_of(target: str, arguments: Mapping[str, Any], folder: Path) -> UsedFiles | None:
    """A built-in game, or a library's, has only the files that its arguments name."""
    entry, location = plugins().find(["game"], target), locate(target, folder)
    module = entry.module if entry and entry.distribution != DISTRIBUTION else ""
    home = location.path.parent if location and location.path else Path()
    named = argument_files(arguments, home)
    if location:
        return location.files.among(Surroundings(), named)
    return UsedFiles(Files.of_module(module, named)) if module or named else None


def _load(spec: Spec, folder: Path) -> tuple[Game, Origin]:
    if location := locate(spec.target, folder):
        factory = location.load(Game)
        address = f"{location.path or location.module}:{factory.__name__}"
        name, code = getattr(factory, "name", location.name), location.fingerprint()
    else:
        entry = plugins().get("game", spec.target)
        factory, address, name = entry.load(), entry.name, entry.name
        code = ""
        if entry.distribution != DISTRIBUTION:
            code = hash_installed(entry.module, entry.distribution)
    arguments = fit_arguments(name, factory, spec.arguments)
    try:
        game = _checked(factory(**arguments))
    except ArenaError as error:
        raise ArenaError(f"{name}: {error}") from error
    if code and game._binaries:
        code = combined(code, hash_files(game._binaries))
    defaults = {key: each.default for key, each in inspect.signature(factory).parameters.items()}
    changed = {
        key: value
        for key, value in arguments.items()
        if key not in defaults or value != defaults[key]
    }
    if type(game) is factory and game._canonical_arguments is not None:
        changed = dict(game._canonical_arguments)
    path = location.path if location else None
    return game, Origin(call_text(name, changed), call_text(address, changed), code, path)


def _checked(game: object) -> Game:
    if not isinstance(game, Game):
        raise ArenaError(f"a game's factory must return an arena.Game, not {game!r}")
    if "num_actions" not in dir(game) and not isinstance(game, TreeGame):
        vars(game)["num_actions"] = count_actions(game._environments.seats)
    if missing := [name for name in REQUIRED if name not in dir(game)]:
        raise ArenaError(f"{type(game).__name__} must set {', '.join(missing)}")
    return game
