"""Make a game's PettingZoo environments, reset them by seed, and keep the idle ones."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pettingzoo.utils import wrappers

from arena.environments.leftover_state import NewState
from arena.environments.seats import seats_of
from arena.support.errors import FOREIGN_FAILURES, one_line, place_in_users_code
from arena.support.generators import MAX_SHARED, GeneratorSearch, Route, is_space, seed_in_place
from arena.support.progress import log
from arena.support.rng_isolation import IsolatedRng, environment_seed
from arena_kernels.errors import ArenaError

if TYPE_CHECKING:
    from arena import Game

# These only check what we check ourselves, and take half the time of a small game.
GUARDS = (
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.OrderEnforcingWrapper,
    wrappers.TerminateIllegalWrapper,
)

_SEARCH = GeneratorSearch({})


class Environments:
    """A game's environments. They are often slow to make, so finished ones are used again."""

    is_tried = False  # whether its trial games are over

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        self.game, self._render_mode = game, render_mode
        self.lifetime = 1  # in games: as many as one was seen to play without a trace of the last
        self.new_state = NewState()
        self.unseeded: list[Route] = []  # its own generators that `reset` does not seed
        self.flaws: list[str] = []
        self.idle: list[tuple[Any, int]] = []  # each with the games that it has played
        self.shared: list[Any] = []  # generators that all its environments draw from
        env = self.make(0)
        self.shared = shared_generators(env)
        self.isolates = bool(self.shared)  # or once one is seen to use the global generators
        self.metadata = getattr(env, "metadata", {})
        # PettingZoo and MPE2 give this name to the weight of local rewards beside a global one.
        layers = env.unwrapped, getattr(env.unwrapped, "env", None)
        self.has_global_reward = any(getattr(e, "local_ratio", None) is not None for e in layers)
        try:
            IsolatedRng(0).run(lambda: env.reset(seed=0))  # some have no spaces before
            self.seats = seats_of(env)
        except FOREIGN_FAILURES as error:
            raise self.failure("reset", error) from error
        self.numbers = {seat.name: number for number, seat in enumerate(self.seats)}

    def take(self, seed: int) -> tuple[Any, int]:
        """An environment, and the number of games that it has played."""
        return self.idle.pop() if self.idle else (self.make(0 if self.lifetime > 1 else seed), 0)

    def make(self, seed: int) -> Any:
        """Make a new environment. The seed is for a constructor that draws globally."""
        modes = [self._render_mode] if self._render_mode else []
        try:
            env = IsolatedRng(seed + 2**31, self.shared).run(self.game.env, *modes)
        except FOREIGN_FAILURES as error:
            raise self.failure("its construction", error) from error
        while type(env) in GUARDS:
            env = env.env
        return env

    def reset(self, env: Any, seed: int) -> None:
        if self.unseeded:
            reseed({"env": env}, self.unseeded, seed, "before")
        env.reset(seed=seed)
        if self.unseeded:  # `reset` may have made them anew
            reseed(self.roots(env), self.unseeded, seed, "after")

    def roots(self, env: Any) -> dict[str, Any]:
        """Where the generators of an environment that has been reset may be."""
        return {"env": env, "spaces": [env.action_space(seat.name) for seat in self.seats]}

    def flaw(self, text: str) -> None:
        """Note what is wrong with an environment that can still be played."""
        if text not in self.flaws:
            self.flaws.append(text)
            if self.is_tried:
                log.warning("%s: %s", self.game.spec, text)

    def failure(self, during: str, error: BaseException) -> ArenaError:
        if isinstance(error, ArenaError):
            return ArenaError(f"{self.game.spec}: {one_line(error)}")
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = place_in_users_code(error) or f"{last.filename}:{last.lineno}"
        return ArenaError(f"{self.game.spec} failed at {during}: {place}: {one_line(error)}")


def generators_in(roots: dict[str, Any]) -> dict[Route, Any]:
    """The generators that environments keep. A space is one once it has been sampled."""
    found = GeneratorSearch(roots).found.items()
    return {k: each for k, each in found if not is_space(each) or each._np_random is not None}


def shared_generators(env: Any) -> list[Any]:
    """The generators in an environment's classes, and in its folder's modules that they use."""
    kinds = type(env.unwrapped).__mro__
    modules = [sys.modules.get(kind.__module__) for kind in kinds]
    folder = str(getattr(modules[0], "__file__", "")).rpartition(os.sep)[0]

    def is_beside(space: dict[str, Any]) -> bool:
        file = space.get("__file__") or ""
        inside = file.startswith(folder + os.sep) if folder else space.get("__name__") == "__main__"
        return not space or (inside and "-packages" not in file.removeprefix(folder))

    roots = [*(each for kind in kinds for each in vars(kind).values()), *modules]
    found = GeneratorSearch(dict(enumerate(roots)), is_beside, MAX_SHARED).found
    return [each for each in found.values() if not is_space(each)]


def reseed(roots: dict[str, Any], routes: Iterable[Route], *identity: object) -> None:
    for number, route in enumerate(routes):
        seed_in_place(_SEARCH.follow(roots, route), environment_seed(*identity, number))
