"""Where an entrant comes from. All sources but `LiveSource` can be sent to another process."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arena.core.agents import Agent, Policy
from arena.core.games import LIVE, Game
from arena.core.registry import DISTRIBUTION, plugins
from arena.core.seeds import GameGenerators
from arena.core.text import call_text
from arena.loading.checkpoints import SavedPolicy
from arena.loading.fingerprints import (
    combined,
    hash_files,
    hash_package,
    named_files,
    package_files,
    with_neighbours,
)
from arena.loading.specs import exists, fit_arguments
from arena.loading.user_code import CodeLocation
from arena_kernels.errors import ArenaError


class Source(ABC):
    lenient = False  # whether a mistake in it is the entrant's fault, and not the user's

    @property
    def foreign(self) -> bool:
        """Whether it is a third party's code, which runs in processes of its own."""
        return False

    def files(self) -> list[Path]:
        """What another machine needs to be sent."""
        return []

    def installed_code(self) -> str:
        """A hash of the package that another machine must have."""
        return ""

    def moved_to(self, root: Path) -> "Source":
        """The same, for a copy of `files()` under `root`."""
        return self

    @abstractmethod
    def factory(self, game: Game) -> Callable[[], Any]:
        """Import whatever is needed. Raises ArenaError if the spec itself is at fault."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the agent's code, arguments or weights do."""


def start_agent(
    factory: Callable[[], Any], game: Game, seat: int = 0, generators: GameGenerators | None = None
) -> Agent:
    """A new agent, set up for `game`."""
    agent = factory()
    if not isinstance(agent, Agent):
        raise ArenaError(f"{type(agent).__name__} must be a subclass of arena.Agent or Policy")
    vars(agent).update(game=game, _generators=generators)
    if not isinstance(agent, Policy):  # which answers for all seats at once
        vars(agent)["seat"] = seat
    if generators and ("rng" in vars(agent) or type(agent).rng is not Agent.rng):
        vars(agent)["rng"] = generators.open()
    agent.setup(game)
    return agent


def _bound(name: str, factory: Any, arguments: Mapping[str, Any]) -> Callable[[], Any]:
    if isinstance(factory, Agent) and not arguments:
        return LiveSource(factory).copy
    arguments = fit_arguments(name, factory, arguments)
    return lambda: factory(**copy.deepcopy(arguments))


@dataclass(frozen=True)
class RegisteredSource(Source):
    name: str
    arguments: Mapping[str, Any]

    def factory(self, game: Game) -> Callable[[], Any]:
        return _bound(self.name, plugins().get("agent", self.name).load(), self.arguments)

    @property
    def foreign(self) -> bool:
        return plugins().get("agent", self.name).distribution != DISTRIBUTION

    def files(self) -> list[Path]:
        return named_files(self.arguments)

    def installed_code(self) -> str:
        return _python_of(plugins().get("agent", self.name).module)

    def moved_to(self, root: Path) -> Source:
        return replace(self, arguments=_moved(self.arguments, root))

    def fingerprint(self) -> str:
        code = hash_package(plugins().get("agent", self.name).module)
        return combined(call_text(self.name, self.arguments), code, hash_files(self.files()))


@dataclass(frozen=True)
class CodeSource(Source):
    location: CodeLocation
    arguments: Mapping[str, Any]
    lenient: bool = False

    def factory(self, game: Game) -> Callable[[], Any]:
        return _bound(self.location.name, self.location.load(Agent), self.arguments)

    @property
    def foreign(self) -> bool:
        return True

    def files(self) -> list[Path]:
        if path := self.location.path:
            return with_neighbours(path) + named_files(self.arguments, path.parent)
        return named_files(self.arguments)

    def installed_code(self) -> str:
        return "" if self.location.path else _python_of(self.location.module)

    def moved_to(self, root: Path) -> Source:
        path = self.location.path
        location = replace(self.location, path=path and mirrored(path, root))
        return replace(self, location=location, arguments=_moved(self.arguments, root))

    def fingerprint(self) -> str:
        call = call_text(self.location.attribute, self.arguments)
        package = "" if self.location.path else self.location.fingerprint()
        return combined(call, package, hash_files(self.files()))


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


def _moved(arguments: Mapping[str, Any], root: Path) -> dict[str, Any]:
    def moved(value: Any) -> Any:
        if isinstance(value, str) and Path(value).is_absolute() and value.strip("/"):
            copy = mirrored(Path(value), root)
            return str(copy) if exists(copy) else value
        return value

    return {name: moved(value) for name, value in arguments.items()}


def _python_of(module: str) -> str:
    """Compiled files differ between machines that have the same release."""
    return hash_files(path for path in package_files(module) if path.suffix == ".py")


@dataclass(frozen=True)
class SavedSource(Source):
    saved: SavedPolicy

    def factory(self, game: Game) -> Callable[[], Any]:
        policy = self.saved.policy(game)
        return lambda: policy

    def fingerprint(self) -> str:
        return self.saved.fingerprint()


@dataclass(frozen=True)
class LiveSource(Source):
    """A class, a factory or an object, handed over in Python."""

    thing: Any

    def factory(self, game: Game) -> Callable[[], Any]:
        if isinstance(self.thing, Agent):
            return self.copy
        if inspect.isclass(self.thing) and not issubclass(self.thing, Agent):
            raise ArenaError(f"{self.thing.__name__} must be a subclass of arena.Agent or Policy")
        if not callable(self.thing):
            raise ArenaError(f"{self.thing!r} is no spec, arena.Agent or arena.Policy")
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
