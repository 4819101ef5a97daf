"""Where an entrant comes from."""

import contextlib
import copy
import importlib.util
import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.core.agents import Agent, FunctionAgent, Policy
from arena.core.recurrent import RecurrentPolicy
from arena.core.remote import RemoteAgent
from arena.core.trainer import Trainer
from arena.core.warm_up import run_warm_ups
from arena.games.game import LIVE, Game
from arena.loading.checkpoints import SavedPolicy
from arena.loading.distributions import hash_installed, hash_python
from arena.loading.fingerprints import Stamp, combined
from arena.loading.importing import Script, kept_script
from arena.loading.own_files import within
from arena.loading.packages import package_of
from arena.loading.specs import exists, fit_arguments
from arena.loading.surroundings import argument_files
from arena.loading.trainers import is_trainer
from arena.loading.translation import simpler_form
from arena.loading.used_files import Files
from arena.loading.user_code import CodeLocation, NoSuchClass
from arena.support.registry import DISTRIBUTION, Registration, plugins
from arena.support.seeds import GameGenerators
from arena.support.text import call_text
from arena_kernels.errors import ArenaError

MAX_PORTABLE_BYTES = 500_000_000  # a larger policy is not copied to each worker


class IsATrainer(ArenaError):
    """What a spec names has turned out to be a trainer, and no agent."""


class Source(ABC):
    """Says how to make an entrant, in any process."""

    package = ""  # the installed one that its code is in
    lenient = False  # whether a mistake in it is the entrant's fault, and not the user's
    files: Files | None = None

    @property
    def path(self) -> Path | None:
        """Its file, or the folder that is its own."""
        return None

    @property
    def foreign(self) -> bool:
        """Whether it is a third party's code, which runs in processes of its own."""
        return False

    @property
    def portable(self) -> bool:
        """Whether it can be sent to other processes."""
        return True

    def installed_code(self) -> str:
        """A hash of the package that another machine must have."""
        return ""

    def moved_to(self, root: Path) -> "Source":
        """The same, for a copy of its `files` under `root`."""
        return self

    @abstractmethod
    def factory(self, game: Game) -> Callable[[], Any]:
        """Import whatever is needed. Raises ArenaError if the spec itself is at fault."""

    def factory_afresh(self, game: Game) -> Callable[[], Any]:
        """`factory`, from another run of its module, which nothing else uses."""
        raise ArenaError("it has no module of its own")

    def is_imported_early(self, game: Game) -> bool:
        """Whether its module may have run before `factory` is called."""
        return bool(self.package)

    @abstractmethod
    def fingerprint(self) -> str:
        """Its arguments, its weights and its installed code, as text. `files` has the rest."""


def start_agent(
    factory: Callable[[], Any], game: Game, seat: int = 0, generators: GameGenerators | None = None
) -> Agent:
    """A new agent, set up for `game`."""
    agent = factory()
    if not isinstance(agent, Agent):
        raise ArenaError(f"{type(agent).__name__} must be a subclass of arena.Agent or Policy")
    if isinstance(agent, Policy) and (simpler := simpler_form(game, agent.trained_on)):
        start_agent(lambda: agent, simpler, seat, generators)
        return start_agent(lambda: game.translate(agent, simpler), game, seat, generators)
    if type(agent).act in (Policy.act, RecurrentPolicy.act):
        game.require_listed_actions("a Policy")
    vars(agent).update(game=game, _generators=generators)
    if not isinstance(agent, Policy | RecurrentPolicy):  # which answer for all seats at once
        vars(agent)["seat"] = seat
    if generators and ("rng" in vars(agent) or type(agent).rng is not Agent.rng):
        vars(agent)["rng"] = generators.open()
    agent.setup(game)
    return agent


def _adopted(thing: Any, game: Game) -> Callable[[], Agent] | None:
    is_ours = isinstance(thing, Agent) or (inspect.isclass(thing) and issubclass(thing, Agent))
    return None if is_ours else game.adopt(thing)


def _takes_an_observation(function: Any, arguments: Mapping[str, Any]) -> bool:
    """Whether it needs a first argument that the spec does not give. A factory needs none."""
    with contextlib.suppress(TypeError, ValueError, StopIteration):
        first = next(iter(inspect.signature(function).parameters.values()))
        is_needed = first.default is first.empty and first.kind <= first.POSITIONAL_OR_KEYWORD
        is_given = first.name.casefold() in map(str.casefold, arguments)
        return is_needed and not (is_given or inspect.isclass(function))
    return False


def _bound(name: str, factory: Any, arguments: Mapping[str, Any]) -> Callable[[], Any]:
    if isinstance(factory, Agent) and not arguments:
        return LiveSource(factory).copy
    if _takes_an_observation(factory, arguments):
        arguments = fit_arguments(name, partial(factory, None), arguments)
        return LiveSource(FunctionAgent(partial(factory, **arguments))).copy
    arguments = fit_arguments(name, factory, arguments)
    return lambda: factory(**copy.deepcopy(arguments))


@dataclass(frozen=True)
class RegisteredSource(Source):
    name: str
    arguments: Mapping[str, Any]

    @property
    def _entry(self) -> Registration:
        return plugins().get("agent", self.name)

    def factory(self, game: Game) -> Callable[[], Any]:
        run_warm_ups(found := self._entry.load(), game)
        return _bound(self.name, found, self.arguments)

    def factory_afresh(self, game: Game) -> Callable[[], Any]:
        found = self._entry.load()
        again = getattr(_run_again(found.__module__), found.__name__)
        return _bound(self.name, again, self.arguments)

    @property
    def foreign(self) -> bool:
        return self._entry.distribution != DISTRIBUTION

    def __post_init__(self) -> None:
        entry, named = self._entry, argument_files(self.arguments)
        module = entry.module if self.foreign else ""
        files = Files.of_module(module, named, entry.distribution) if named or module else None
        vars(self).update(files=files, package=module.partition(".")[0])

    def installed_code(self) -> str:
        return hash_python(self._entry.module, self._entry.distribution)

    def moved_to(self, root: Path) -> Source:
        return replace(self, arguments=moved_paths(self.arguments, root))

    def fingerprint(self) -> str:
        code = hash_installed(self._entry.module, self._entry.distribution)
        return combined(call_text(self.name, self.arguments), code)


@dataclass(frozen=True)
class GamesOwnSource(Source):
    """One of `Game.own_agents`. The game's version covers its code."""

    name: str

    def factory(self, game: Game) -> Callable[[], Any]:
        return game.own_agents[self.name]

    def fingerprint(self) -> str:
        return f"the game's {self.name}"


def _run_again(name: str) -> ModuleType:
    """A second copy of an installed module."""
    spec: Any = importlib.util.find_spec(name)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@dataclass(frozen=True)
class Factory:
    """Makes a file's agents. `imported` has its modules' files, and grows if it imports more."""

    make: Callable[[], Any]
    imported: Mapping[Path, Stamp | None]

    def __call__(self) -> Any:
        return self.make()


@dataclass(frozen=True)
class CodeSource(Source):
    """An entrant in a file, or in a module that does not register it."""

    location: CodeLocation
    arguments: Mapping[str, Any]
    lenient: bool = False
    owns_folder: bool = False  # whether all that is beside its file is its own
    remarks: tuple[str, ...] = ()  # what was left out of its notebook, or failed there
    printed: bytes = b""  # by its notebook
    depth: int = 0  # how many of the folders above that one are its own too

    def factory(self, game: Game) -> Callable[[], Any]:
        path, games, imported = self.location.path, kept_script(game.loaded_from.path), {}
        with contextlib.redirect_stdout(sys.stderr):
            if adopted := self._adopted_file(game):
                return adopted
            if path is None:
                module = importlib.import_module(self.location.module)
            elif games and games.path == path:
                module = games.main
            else:
                script = Script(path, games)
                module, imported = script.main, script.imported
        run_warm_ups(found := self._agent_in(module, game), game)
        return Factory(_bound(self.location.name, found, self.arguments), imported)

    def factory_afresh(self, game: Game) -> Callable[[], Any]:
        if adopted := self._adopted_file(game):
            return adopted
        path, games = self.location.path, kept_script(game.loaded_from.path)
        module = Script(path, games).main if path else _run_again(self.location.module)
        return Factory(_bound(self.location.name, self._agent_in(module, game), self.arguments), {})

    def _adopted_file(self, game: Game) -> Callable[[], Any] | None:
        path = self.location.path
        adopted = game.adopt_file(path, self.location.attribute) if path else None
        if adopted and self.arguments:
            raise ArenaError(f"{path} is a submission for {game.name}, and takes no arguments")
        return adopted

    def is_imported_early(self, game: Game) -> bool:
        return self.location.path in (None, game.loaded_from.path)

    def _agent_in(self, module: ModuleType, game: Game) -> Any:
        try:
            found = self.location.find_in(module, Agent)
        except NoSuchClass:
            if not self.location.attribute and (adopted := game.adopt(module)):
                return adopted
            with contextlib.suppress(NoSuchClass):
                found = self.location.find_in(module, Trainer)
                raise IsATrainer(f"{found.__name__} is a trainer. Enter its checkpoint.") from None
            if inspect.isfunction(act := getattr(module, "act", None)):
                return act
            raise
        if is_trainer(found):
            raise IsATrainer(f"{found.__name__} is a trainer. Enter its checkpoint.")
        return _adopted(found, game) or found

    @property
    def foreign(self) -> bool:
        return True

    def __post_init__(self) -> None:
        path, module = self.location.path, self.location.module
        named = argument_files(self.arguments, path.parent if path else Path())
        files = Files.of_script(path, named) if path else Files.of_module(module, named)
        files = replace(files, package=path and package_of(path))
        if path and self.owns_folder:
            files = replace(files, own=tuple(within(path.parents[self.depth])), is_loose=False)
        vars(self).update(files=files, package=module.partition(".")[0])

    @property
    def path(self) -> Path | None:
        path = self.location.path
        return path.parent if path and self.owns_folder else path

    def installed_code(self) -> str:
        return "" if self.location.path else hash_python(self.location.module)

    def moved_to(self, root: Path) -> Source:
        path = self.location.path
        location = replace(self.location, path=path and mirrored(path, root))
        return replace(self, location=location, arguments=moved_paths(self.arguments, root))

    def fingerprint(self) -> str:
        call = call_text(self.location.attribute, self.arguments)
        return combined(call, self.location.fingerprint())


@dataclass(frozen=True)
class BrokenSource(Source):
    """Something in a folder of entrants that cannot be read."""

    cause: str
    lenient = True

    def factory(self, game: Game) -> Callable[[], Any]:
        raise ArenaError(self.cause)

    def fingerprint(self) -> str:
        return self.cause


def mirrored(path: Path, root: Path) -> Path:
    """Where an absolute path is, in a copy of the file system under `root`."""
    return root / path.relative_to(path.anchor)


def moved_paths(arguments: Mapping[str, Any], root: Path) -> dict[str, Any]:
    def moved(value: Any) -> Any:
        if isinstance(value, str) and Path(value).is_absolute() and value.strip("/"):
            copy = mirrored(Path(value), root)
            return str(copy) if exists(copy) else value
        return value

    return {name: moved(value) for name, value in arguments.items()}


@dataclass(frozen=True)
class SavedSource(Source):
    saved: SavedPolicy

    @property
    def path(self) -> Path | None:
        return self.saved.folder and self.saved.folder.resolve()

    @property
    def portable(self) -> bool:
        size, code = sum(tensor.nbytes for tensor in self.saved.tensors.values()), self.saved.code
        return size <= MAX_PORTABLE_BYTES and (code is None or code.is_registered)

    def factory(self, game: Game) -> Callable[[], Any]:
        policy = self.saved.policy(game)
        return lambda: policy

    def fingerprint(self) -> str:
        code = self.saved.code
        return combined(self.saved.fingerprint(), code.fingerprint() if code else "")


@dataclass(frozen=True)
class RemoteSource(Source):
    """It stays in the run's own process, which keeps its answers."""

    agent: RemoteAgent
    hosts: list[Any] = field(default_factory=list, compare=False)  # the first counts all its calls

    @property
    def portable(self) -> bool:
        return False

    def factory(self, game: Game) -> Callable[[], Any]:
        return lambda: self.agent

    def fingerprint(self) -> str:
        return combined(type(self.agent).__qualname__, self.agent.identity())


@dataclass(frozen=True)
class LiveSource(Source):
    """A class, a function or an object, handed over in Python."""

    thing: Any

    @property
    def portable(self) -> bool:
        return False

    def factory(self, game: Game) -> Callable[[], Any]:
        if isinstance(self.thing, Agent):
            return self.copy
        if adopted := _adopted(self.thing, game):
            return adopted
        if inspect.isclass(self.thing) and not issubclass(self.thing, Agent):
            raise ArenaError(f"{self.thing.__name__} must be a subclass of arena.Agent or Policy")
        if not callable(self.thing):
            raise ArenaError(f"{self.thing!r} is no spec, function, arena.Agent or arena.Policy")
        return _bound(getattr(self.thing, "__name__", "the factory"), self.thing, {})

    def copy(self) -> Agent:
        """An agent starts from a copy each time, so that it never meets a deal twice."""
        agent: Agent = self.thing
        if isinstance(agent, Policy):
            return agent
        game = getattr(agent, "game", None)
        return copy.deepcopy(agent, {id(game): game})

    def fingerprint(self) -> str:
        return LIVE
