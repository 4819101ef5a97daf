"""Run entrants' code on the referee's behalf. Whatever goes wrong in it comes out as a `Fault`."""

import contextlib
import random
import reprlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from arena.agents import Agent, InvalidProbabilitiesError, Policy, ask
from arena.arrays import FloatArray
from arena.errors import FOREIGN_FAILURES, one_line
from arena.games import Game
from arena.loading.sources import Source, start
from arena.observation import Observation, ObservationBatch
from arena.seeds import GameGenerators
from arena.tree import Tree
from arena_kernels.errors import ArenaError


class Fault(Exception):
    """An entrant's failure, as opposed to the game's or the user's."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause

    @classmethod
    def of(cls, error: BaseException) -> "Fault":
        """The fault for what an entrant raised in play."""
        if isinstance(error, Fault):
            return error
        status = "illegal" if isinstance(error, InvalidProbabilitiesError) else "error"
        fault = cls(status, one_line(error))
        fault.__cause__ = error
        return fault

    @classmethod
    def illegal(cls, answer: object, legal: Sequence[int]) -> "Fault":
        return cls("illegal", f"played {reprlib.repr(answer)}; the legal actions were {legal}")


@contextlib.contextmanager
def guest_conditions() -> Iterator[None]:
    """Keep entrants' prints off standard output, and give the caller's global generators back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


class Player:
    """One agent in one seat, for one block of games. `act` is the agent's own, unchecked."""

    def __init__(self, factory: Callable[[], Any], game: Game, seat: int, seed: int) -> None:
        self._generators = GameGenerators(seed)
        # Agents that draw from the global generators then repeat too.
        random.seed(seed)
        np.random.seed(seed >> 32)  # noqa: NPY002
        try:
            self._agent = start(factory, game, seat, self._generators)
        except FOREIGN_FAILURES as error:
            raise Fault("startup", one_line(error)) from error
        self.act: Callable[[Observation], Any] = self._agent.act
        self._resets = type(self._agent).reset is not Agent.reset
        self.finishes = type(self._agent).finish is not Agent.finish

    def reset(self, game: int) -> None:
        """`game` counts from 0 within the block."""
        self._generators.begin(game)
        try:
            if self._resets:
                self._agent.reset()
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        try:
            self._agent.finish(observation, returns)
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error

    def close(self) -> None:
        pass


class Host:
    """One entrant's code, loaded into this process. A mistake in its spec is an ArenaError."""

    def __init__(self, source: Source, game: Game) -> None:
        self._game = game
        self._policy: Policy | None = None
        self._failure = ""
        try:
            self._factory = source.factory(game)
        except ArenaError:
            raise
        except FOREIGN_FAILURES as error:
            self._failure = one_line(error)

    def is_policy(self) -> bool:
        """Starts the entrant once to see. One that fails to start is left to fail as an agent."""
        if self._policy is None:
            with contextlib.suppress(Fault):
                agent = self.player(0, 0)._agent
                self._policy = agent if isinstance(agent, Policy) else None
        return self._policy is not None

    def player(self, seat: int, seed: int) -> Player:
        if self._failure:
            raise Fault("startup", self._failure)
        return Player(self._factory, self._game, seat, seed)

    def ask(self, batch: ObservationBatch) -> FloatArray:
        """A policy's probabilities for the legal actions, row after row."""
        if not self.is_policy() or self._policy is None:
            raise Fault("startup", self._failure or "it failed to start as a policy")
        try:
            return ask(self._policy, batch)
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error

    def strategy(self, tree: Tree) -> FloatArray:
        return np.concatenate(([1.0], self.ask(tree.batch())))
