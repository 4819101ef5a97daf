"""What the match engine needs of an entrant, wherever it runs."""

import operator
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Self

from pydantic import Field

from arena.core.agents import InvalidProbabilitiesError
from arena.core.arrays import FloatArray
from arena.core.errors import one_line
from arena.core.exact_backend import ExactBackend
from arena.core.observation import Observation, ObservationBatch
from arena.core.settings import Settings
from arena.core.text import printable
from arena_kernels.errors import ArenaError

STATUSES = ("illegal", "error", "crash", "timeout", "startup")
A_DAY = 86_400


class Limits(Settings):
    """For entrants in processes of their own."""

    move_time: float = Field(default=10.0, gt=0, le=A_DAY)  # seconds
    startup_time: float = Field(default=60.0, gt=0, le=A_DAY)  # to import, and again to construct
    memory: int = Field(default=2_048, ge=100)  # MB


class Fault(Exception):
    """An entrant's failure, as opposed to the game's or the user's."""

    seat = 0  # set by the match engine

    def __init__(self, status: str, cause: str) -> None:
        cause = printable(cause)  # it is the entrant's text, and will be stored and printed
        super().__init__(status, cause)
        self.status, self.cause = status, cause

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


def checked_action(answer: Any, legal: tuple[int, ...]) -> int:
    try:
        return legal[legal.index(operator.index(answer))]
    except Exception:
        cause = f"played {reprlib.repr(answer)}; the legal actions were {legal}"
        raise Fault("illegal", cause) from None


class PendingAnswer(Future[Any]):
    """What `act` returns in order to answer later. Its exception, if any, is a `Fault`."""


class HostedAgent(ABC):
    """One agent in one seat, for one life: up to a block of games."""

    act: Callable[[Observation], Any]  # unchecked, for speed; `fault_for` judges what it raises
    finishes: bool  # whether `finish` does anything

    @abstractmethod
    def reset(self, game: int) -> None:
        """`game` counts from 0 within the life."""

    @abstractmethod
    def finish(self, observation: Observation, returns: Sequence[float]) -> None: ...

    def fault_for(self, error: BaseException) -> BaseException:
        """A `Fault` if an exception from `act` is the entrant's, and otherwise the exception."""
        return error


class Connection(ABC):
    """To an entrant, for one seat of one seating. What it is shown reaches no other connection."""

    @abstractmethod
    def spawn(self, seat: int, seed: int) -> HostedAgent:
        """A fresh agent, which replaces the one before."""

    def seed_policy(self, seed: int) -> None:  # noqa: B027
        """Begin a policy's life. The next `ask` finds all that it can draw from seeded."""

    @abstractmethod
    def ask(self, batch: ObservationBatch) -> FloatArray:
        """A policy's checked probabilities for the legal actions, row after row."""

    @abstractmethod
    def close(self) -> None: ...


class Host(ABC):
    """Runs one entrant. A mistake in its spec is an ArenaError."""

    failure = ""  # why it can never start, if so
    refusal: ArenaError | None = None  # a built-in's, of this game or these arguments

    @abstractmethod
    def is_policy(self) -> bool:
        """Starts the entrant once to see. If that fails, every later start fails alike."""

    def has_strategy(self) -> bool:
        """Whether it is a policy or a recurrent one, which plays as an agent."""
        return self.is_policy()

    @abstractmethod
    def strategy(self, backend: ExactBackend) -> FloatArray:
        """What it does everywhere, if it `has_strategy`."""

    @abstractmethod
    def connect(self) -> Connection: ...

    def take_printed(self) -> bytes:
        """What it has printed since the last call, if its output is captured."""
        return b""

    @abstractmethod
    def close(self) -> None:
        """Free its processes. It can be used again."""
