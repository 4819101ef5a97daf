"""The two kinds of player: an `Agent` has memory, and a `Policy` has none."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from arena.core.observation import Observation, ObservationBatch
from arena.support.arrays import BoolArray, FloatArray
from arena_kernels.errors import ArenaError
from arena_kernels.sampling.distributions import legal_probabilities

if TYPE_CHECKING:
    from arena import Game
    from arena.support.seeds import GameGenerators


class Agent:
    """A player that may remember. Override `act`.

    The harness sets `game`, `seat` and `rng` before each `reset`.
    """

    game: Game
    seat: int
    # Set this if it keeps nothing from game to game and draws from `rng` alone. With a
    # concurrency, many of its games then wait at once.
    independent_games = False
    _generators: GameGenerators | None = None

    @cached_property
    def rng(self) -> np.random.Generator:
        """The agent's random generator. Draw all randomness from it, and results repeat."""
        if self._generators:
            return self._generators.open()
        return np.random.default_rng(random.getrandbits(128))  # seeded during `__init__` too

    def setup(self, game: Game) -> None:
        """Called once, before the first game."""

    def respond_to(self, target: Policy) -> None:
        """Called after `setup`, if it is a response in a lower bound on a policy's exploitability.

        `target` plays all the other seats, and may be asked about any observations.
        """

    def reset(self) -> None:
        """Called before each game."""

    def act(self, obs: Observation) -> Any:
        """Choose one of `obs.legal_actions`, or if that is None, an element of the action space."""
        raise NotImplementedError(f"{type(self).__name__} does not define act(obs)")

    def finish(self, obs: Observation, returns: Sequence[float]) -> None:
        """Called after each game, with the last observation and every seat's return."""


class FunctionAgent(Agent):
    """Plays what a function of the observation returns."""

    def __init__(self, function: Callable[[Observation], Any]) -> None:
        self._function = function

    def act(self, obs: Observation) -> Any:
        return self._function(obs)


class Policy(Agent):
    """A player whose action probabilities depend on the observation alone.

    Override `probabilities`.
    """

    # The spec of the game that it is for. Another form of that game may then translate it.
    trained_on: str | None = None

    def probabilities(self, batch: ObservationBatch) -> ArrayLike:
        """A distribution over the legal actions for each observation. [B, A]."""
        raise NotImplementedError(f"{type(self).__name__} does not define probabilities(batch)")

    def act(self, obs: Observation) -> Any:
        return int(self.rng.choice(obs.legal_actions, p=ask(self, ObservationBatch.of([obs]))))


class InvalidProbabilitiesError(ArenaError):
    """A policy's answer is no distribution over the legal actions."""


class WrongShapeError(InvalidProbabilitiesError):
    shape: tuple[int, ...] = ()  # of the answer


def ask(policy: Policy, batch: ObservationBatch) -> FloatArray:
    """Ask a policy, and return its checked probabilities of the legal actions, row after row."""
    legal = batch.legal.copy()
    answer = policy.probabilities(batch)
    batch.legal = legal  # the policy may have written on the mask
    return checked_probabilities(answer, batch, "probabilities")


def checked_probabilities(answer: ArrayLike, batch: ObservationBatch, method: str) -> FloatArray:
    legal = batch.legal
    try:
        rows = np.ascontiguousarray(answer, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidProbabilitiesError(f"{method}() must return numbers: {error}") from None
    if rows.shape != legal.shape:
        wrong = WrongShapeError(
            f"{method}() must return one row for each observation and one column for each "
            f"action: the shape {legal.shape}, not {rows.shape}"
        )
        wrong.shape = rows.shape
        raise wrong
    probabilities, bad = legal_probabilities(rows, legal)
    if bad >= 0:
        observation = batch[bad]
        raise InvalidProbabilitiesError(
            f"the probabilities at seat {observation.seat}'s information set "
            f"{observation.key!r} {flaw_of(rows[bad], legal[bad])}"
        )
    return probabilities


def flaw_of(row: FloatArray, legal: BoolArray) -> str:
    if not np.isfinite(row).all():
        return "include NaN or infinity"
    if row.min() < -1e-9:
        return f"include a negative one, {row.min():g} for action {row.argmin()}"
    illegal = np.where(legal, 0, row)
    if illegal.max() > 1e-9:
        return f"put {illegal.max():g} on the illegal action {illegal.argmax()}; use batch.legal"
    return f"sum to {row.sum():g}, not 1"
