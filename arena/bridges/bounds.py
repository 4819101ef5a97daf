"""Bounds on the returns of a game that states none, estimated from random play."""

import random
from collections.abc import Mapping
from functools import cached_property
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from arena.games import TERMINAL, Game
from arena.seeds import stream
from arena_kernels.errors import ArenaError
from arena_kernels.rollouts import Match

MAX_GAMES = 100
MAX_MOVES = 1_000  # in all; the game that passes this is finished
MARGIN = 2
OPTIONS = ("min_return", "max_return", "constant_sum")


class Estimate(NamedTuple):
    stake: float  # no seat should win or lose more
    zero_sum: bool


def estimate(game: Game) -> Estimate:
    """The games are the same in every run, whatever its seed."""
    rng = random.Random(0)
    streams = [stream("bounds", number) for number in range(game.num_players + 1)]
    match = Match(game.states(keys=False), streams, None, None, ())
    courses: list[np.ndarray] = []  # each game's returns so far: [move, seat]
    while len(courses) < MAX_GAMES and sum(map(len, courses)) < MAX_MOVES:
        match.deal(len(courses))
        course = [[0.0] * game.num_players]
        while (seat := match.players[0]) != TERMINAL:
            match.move(rng.choice(match.observe(0, seat).legal_actions))
            course.append(match.earned())
        courses.append(np.array(course))
    sizes = {size for course in courses for size in np.abs(course[-1]).tolist() if size}
    stake = max(sizes, default=1.0) * (MARGIN if len(sizes) > 1 else 1)
    if any(course[:-1].any() for course in courses):
        reward = max(np.abs(np.diff(course, axis=0)).max(initial=0) for course in courses)
        turns = -(-(max(map(len, courses)) - 1) // game.num_players)
        stake = max(stake, float(reward) * turns)
    return Estimate(stake, all(np.allclose(course.sum(axis=1), 0) for course in courses))


class OutsideGame(Game):
    """`stated` has the bounds that are known. The others are estimated on first use."""

    def __init__(self, stated: Mapping[str, Any]) -> None:
        for name, value in stated.items():
            is_number = isinstance(value, int | float) and isfinite(value)
            if not (is_number or (name == "constant_sum" and value is None)):
                raise ArenaError(f"{name} must be a number, not {value!r}")
        vars(self).update({k: v if v is None else float(v) for k, v in stated.items()})
        self._guessed = "min_return" not in stated

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self)

    @cached_property
    def min_return(self) -> float:  # type: ignore[override]
        return -self._estimate.stake

    @cached_property
    def max_return(self) -> float:  # type: ignore[override]
        return self._estimate.stake

    @cached_property
    def constant_sum(self) -> float | None:  # type: ignore[override]
        return 0.0 if self._estimate.zero_sum else None
