"""The result of measuring exploitability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from arena.arrays import FloatArray
from arena.games import Game


@dataclass(frozen=True)
class Exploitability:
    """What best responses gain when one player takes every seat."""

    nash_conv: float  # the sum of `gains`
    exploitability: float | None  # half of it, in two-player constant-sum games only
    gains: tuple[float, ...]
    returns: tuple[float, ...]  # each seat's expected return in self-play
    method: str  # "exact", "sampled" or "lower_bound"
    ci_low: float | None  # a 95% interval for `nash_conv`; an exact figure has none
    ci_high: float | None

    @classmethod
    def of(
        cls,
        game: Game,
        gains: FloatArray,
        returns: FloatArray,
        method: str,
        interval: tuple[float, float] | tuple[None, None] = (None, None),
    ) -> Self:
        if method != "lower_bound":
            gains = gains.clip(min=0)  # only rounding can take a best response's below zero
        total = max(float(gains.sum()), 0.0)
        halved = total / 2 if game.num_players == 2 and game.constant_sum is not None else None
        return cls(total, halved, tuple(gains.tolist()), tuple(returns.tolist()), method, *interval)


def headline(*, halved: bool) -> tuple[str, float]:
    """The name of the one figure to show, and its share of NashConv."""
    return ("exploitability", 0.5) if halved else ("NashConv", 1)


@dataclass(frozen=True)
class Leak:
    """An information set, with the probability of each legal action as played and as solved."""

    seat: int
    key: str
    view: str
    actions: list[str]
    played: list[float]
    should: list[float]
    nash_conv_saved: float


@dataclass(frozen=True)
class Measurement:
    """All that measuring an entrant found: its figures, or else why there are none."""

    figures: Exploitability | None = None
    leaks: Sequence[Leak] = ()
    failure: str = ""
    budget: float = 0  # of questions, or of minutes for a lower bound
    response: str = ""  # the one that gave a lower bound
