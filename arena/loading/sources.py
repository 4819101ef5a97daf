"""Recipes that make a player afresh. All but `LiveSource` can be sent to another process."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.agents import Agent, Policy
from arena.games import Game
from arena.loading.code_hash import LIVE, combined, hash_arguments, hash_package
from arena.loading.specs import call_text, check_arguments
from arena.loading.user_code import CodeLocation
from arena.registry import plugins
from arena.seeds import GameGenerators
from arena.training.checkpoint import SavedPolicy
from arena_kernels.errors import ArenaError


class Source(ABC):
    @abstractmethod
    def factory(self, game: Game) -> Callable[[], Any]:
        """Import whatever is needed. Raises ArenaError if the spec itself is at fault."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the player's code, arguments or weights do."""


def start(
    factory: Callable[[], Any], game: Game, seat: int = 0, generators: GameGenerators | None = None
) -> Agent:
    """A new player, set up for `game`."""
    player = factory()
    if not isinstance(player, Agent):
        raise ArenaError(f"{type(player).__name__} must be a subclass of arena.Agent or Policy")
    vars(player).update(game=game, _generators=generators)
    if not isinstance(player, Policy):  # which answers for all seats at once
        vars(player)["seat"] = seat
    if generators and ("rng" in vars(player) or type(player).rng is not Agent.rng):
        vars(player)["rng"] = generators.open()
    player.setup(game)
    return player


def _bound(name: str, factory: Any, arguments: Mapping[str, Any]) -> Callable[[], Any]:
    if isinstance(factory, Agent) and not arguments:
        return LiveSource(factory).copy
    check_arguments(name, factory, arguments)
    return lambda: factory(**copy.deepcopy(arguments))


@dataclass(frozen=True)
class RegisteredSource(Source):
    name: str
    arguments: Mapping[str, Any]

    def factory(self, game: Game) -> Callable[[], Any]:
        return _bound(self.name, plugins().get("agent", self.name).load(), self.arguments)

    def fingerprint(self) -> str:
        entry = plugins().get("agent", self.name)
        return combined(
            call_text(self.name, self.arguments),
            hash_package(entry.module),
            hash_arguments(self.arguments),
        )


@dataclass(frozen=True)
class CodeSource(Source):
    location: CodeLocation
    arguments: Mapping[str, Any]

    def factory(self, game: Game) -> Callable[[], Any]:
        return _bound(self.location.name, self.location.load(Agent), self.arguments)

    def fingerprint(self) -> str:
        where = self.location
        return combined(
            call_text(where.attribute, self.arguments),
            where.fingerprint(),
            hash_arguments(self.arguments, where.path.parent if where.path else Path()),
        )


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
