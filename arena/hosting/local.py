"""An entrant in this process."""

import contextlib
import operator
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from arena.agents import Agent, Policy, ask
from arena.arrays import FloatArray
from arena.errors import FOREIGN_FAILURES, one_line
from arena.games import Game
from arena.hosting.contract import Chair, Fault, Host, Player
from arena.loading.sources import RegisteredSource, Source, start
from arena.observation import Observation, ObservationBatch
from arena.seeds import GameGenerators, keeping_global_states
from arena.tree import Tree
from arena_kernels.errors import ArenaError


@contextlib.contextmanager
def guest_conditions() -> Iterator[None]:
    """Keep entrants' prints off standard output, and give the caller's global generators back."""
    with keeping_global_states(), contextlib.redirect_stdout(sys.stderr):
        yield


class LocalPlayer(Player):
    def __init__(self, factory: Callable[[], Any], game: Game, seat: int, seed: int) -> None:
        self._generators = GameGenerators(seed)
        try:
            self.agent = start(factory, game, seat, self._generators)
        except FOREIGN_FAILURES as error:
            raise Fault("startup", one_line(error)) from error
        self.act = self.agent.act
        self.resets = type(self.agent).reset is not Agent.reset
        self.finishes = type(self.agent).finish is not Agent.finish

    def reset(self, game: int) -> None:
        self._generators.begin(game)
        try:
            if self.resets:
                self.agent.reset()
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        try:
            self.agent.finish(observation, returns)
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error

    def blame(self, error: BaseException) -> Fault:
        return Fault.of(error)

    def checked_act(self, observation: Observation) -> int:
        legal = observation.legal_actions
        try:
            answer = self.act(observation)
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error
        return self.checked(answer, legal)

    @staticmethod
    def checked(answer: Any, legal: tuple[int, ...]) -> int:
        try:
            return legal[legal.index(operator.index(answer))]
        except Exception:
            raise Fault.illegal(answer, legal) from None


class LocalHost(Host, Chair):
    """It is its own chair: in one process, nothing keeps seatings apart."""

    def __init__(self, source: Source, game: Game) -> None:
        self._game = game
        self._built_in = isinstance(source, RegisteredSource) and not source.foreign
        self._policy: Policy | None = None
        self._probed = False
        self.error: BaseException | None = None
        try:
            self._factory = source.factory(game)
        except FOREIGN_FAILURES as error:
            if isinstance(error, ArenaError) and not source.lenient:
                raise
            self.failure, self.error = one_line(error), error

    def is_policy(self) -> bool:
        if not self._probed:
            self._probed = True
            try:
                agent = self.player(0, 0).agent
            except Fault as fault:
                self.failure, self.error = fault.cause, fault.__cause__
            else:
                self._policy = agent if isinstance(agent, Policy) else None
        return self._policy is not None

    def raise_a_refusal(self) -> None:
        """If a built-in refuses this game or these arguments, that is the user's mistake."""
        if self._built_in and isinstance(self.error, ArenaError):
            raise self.error

    def strategy(self, tree: Tree) -> FloatArray:
        return self._with_policy(tree.strategy)

    def chair(self) -> Chair:
        return self

    def factory(self) -> Callable[[], Any]:
        if self.failure:
            raise Fault("startup", self.failure) from self.error
        return self._factory

    def player(self, seat: int, seed: int) -> LocalPlayer:
        # Agents that draw from the global generators then repeat too.
        random.seed(seed)
        np.random.seed(seed >> 32)  # noqa: NPY002
        return LocalPlayer(self.factory(), self._game, seat, seed)

    def ask(self, batch: ObservationBatch) -> FloatArray:
        return self._with_policy(lambda policy: ask(policy, batch))

    def _with_policy(self, question: Callable[[Policy], FloatArray]) -> FloatArray:
        if not self.is_policy() or self._policy is None:
            raise Fault("startup", self.failure or "it failed to start as a policy")
        try:
            return question(self._policy)
        except FOREIGN_FAILURES as error:
            raise Fault.of(error) from error

    def close(self) -> None:
        pass
