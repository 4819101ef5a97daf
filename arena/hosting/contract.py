"""What the referee needs of an entrant, wherever it runs."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

from pydantic import Field

from arena.agents import InvalidProbabilitiesError
from arena.arrays import FloatArray
from arena.errors import one_line
from arena.observation import Observation, ObservationBatch
from arena.settings import Settings
from arena.tree import Tree

STATUSES = ("illegal", "error", "crash", "timeout", "startup")
A_DAY = 86_400


class Limits(Settings):
    """For entrants in processes of their own."""

    move_time: float = Field(default=10.0, gt=0, le=A_DAY)  # seconds
    startup_time: float = Field(default=60.0, gt=0, le=A_DAY)  # to import, and again to construct
    memory: int = Field(default=2_048, ge=100)  # MB


class Fault(Exception):
    """An entrant's failure, as opposed to the game's or the user's."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause

    @property
    def fatal(self) -> bool:
        """Whether the entrant's process is gone, and it must be started afresh."""
        return self.status in ("crash", "timeout")

    @classmethod
    def of(cls, error: BaseException) -> Self:
        """The fault for what an entrant raised in play."""
        status = "illegal" if isinstance(error, InvalidProbabilitiesError) else "error"
        fault = cls(status, one_line(error))
        fault.__cause__ = error
        return fault

    @classmethod
    def illegal(cls, answer: object, legal: Sequence[int]) -> Self:
        return cls("illegal", f"played {reprlib.repr(answer)}; the legal actions were {legal}")


class Player(ABC):
    """One agent in one seat, for one block of games."""

    act: Callable[[Observation], Any]  # unchecked, for speed: give what it raises to `blame`
    finishes: bool  # whether `finish` does anything

    @abstractmethod
    def reset(self, game: int) -> None:
        """`game` counts from 0 within the block."""

    @abstractmethod
    def finish(self, observation: Observation, returns: Sequence[float]) -> None: ...

    @abstractmethod
    def blame(self, error: BaseException) -> Fault:
        """The fault behind an exception from `act`. One that is not the entrant's is raised."""

    @abstractmethod
    def checked_act(self, observation: Observation) -> int:
        """A legal action, or a `Fault`."""


class Chair(ABC):
    """An entrant's place in one seating. Nothing that it sees there reaches another chair."""

    @abstractmethod
    def player(self, seat: int, seed: int) -> Player:
        """A fresh agent, which takes the place of the one before."""

    @abstractmethod
    def ask(self, batch: ObservationBatch) -> FloatArray:
        """A policy's checked probabilities for the legal actions, row after row."""

    @abstractmethod
    def close(self) -> None: ...


class Host(ABC):
    """One entrant. A mistake in its spec is an ArenaError."""

    failure = ""  # why it can never start, if so

    @abstractmethod
    def is_policy(self) -> bool:
        """Starts the entrant once to see. If that fails, every later start fails alike."""

    @abstractmethod
    def strategy(self, tree: Tree) -> FloatArray:
        """What a policy does everywhere."""

    @abstractmethod
    def chair(self) -> Chair: ...

    @abstractmethod
    def close(self) -> None:
        """Free its processes. It can be used again."""
