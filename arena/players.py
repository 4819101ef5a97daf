"""Run entrants' code on the referee's behalf. Whatever goes wrong in it comes out as a `Fault`."""

import contextlib
import operator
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
from arena.seeds import BLOCK, entropy
from arena.tree import Tree
from arena_kernels.errors import ArenaError

SEED_BYTES = 16


class Fault(Exception):
    """An entrant's failure, as opposed to the game's or the user's."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause


def agent_seeds(*identity: object) -> bytes:
    """A seed for each game of a block, and one before them for `setup`."""
    return entropy(SEED_BYTES * (BLOCK + 1), *identity)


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
    """One agent in one seat, for one block of games."""

    def __init__(self, factory: Callable[[], Any], game: Game, seat: int, seeds: bytes) -> None:
        self._seat, self._seeds = seat, seeds
        self._rng = np.random.Generator(np.random.PCG64(0))
        self._state: Any = self._rng.bit_generator.state
        self._reseed(BLOCK)
        # Agents that draw from the global generators then repeat too.
        random.seed(seeds[-SEED_BYTES:])
        np.random.seed(int.from_bytes(seeds[-4:], "little"))  # noqa: NPY002
        try:
            self._agent = start(factory, game, seat=seat, rng=self._rng)
        except FOREIGN_FAILURES as error:
            raise Fault("startup", one_line(error)) from error
        self.finishes = type(self._agent).finish is not Agent.finish

    def _reseed(self, game: int) -> None:
        seed = self._seeds[SEED_BYTES * game : SEED_BYTES * (game + 1)]
        self._state["state"]["state"] = int.from_bytes(seed, "little")
        self._rng.bit_generator.state = self._state

    def reset(self, game: int) -> None:
        """`game` counts from 0 within the block."""
        self._reseed(game)
        try:
            self._agent.seat, self._agent.rng = self._seat, self._rng
            self._agent.reset()
        except FOREIGN_FAILURES as error:
            raise Fault("error", one_line(error)) from error

    def act(self, observation: Observation) -> int:
        """A legal action."""
        legal = observation.legal_actions
        try:
            answer = self._agent.act(observation)
        except FOREIGN_FAILURES as error:
            raise Fault("error", one_line(error)) from error
        try:
            action = operator.index(answer)
        except FOREIGN_FAILURES:
            action = -1
        if action not in legal:
            raise Fault("illegal", f"played {reprlib.repr(answer)}; the legal actions were {legal}")
        return action

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        try:
            self._agent.finish(observation, returns)
        except FOREIGN_FAILURES as error:
            raise Fault("error", one_line(error)) from error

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
                agent = self.player(0, agent_seeds("first start"))._agent
                self._policy = agent if isinstance(agent, Policy) else None
        return self._policy is not None

    def player(self, seat: int, seeds: bytes) -> Player:
        if self._failure:
            raise Fault("startup", self._failure)
        return Player(self._factory, self._game, seat, seeds)

    def ask(self, batch: ObservationBatch) -> FloatArray:
        """A policy's probabilities for the legal actions, row after row."""
        if not self.is_policy() or self._policy is None:
            raise Fault("startup", self._failure or "it failed to start as a policy")
        try:
            return ask(self._policy, batch)
        except InvalidProbabilitiesError as error:
            raise Fault("illegal", one_line(error)) from error
        except FOREIGN_FAILURES as error:
            raise Fault("error", one_line(error)) from error

    def strategy(self, tree: Tree) -> FloatArray:
        return np.concatenate(([1.0], self.ask(tree.batch())))
