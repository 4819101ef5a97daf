"""A fixed entrant that a learner plays many games against at once."""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from arena.games import TERMINAL
from arena.hosting.contract import Chair, Host
from arena.seeds import BLOCK, stream
from arena.tournament.batches import policy_actions
from arena_kernels.rollouts import Rollouts

MAX_AGENTS = 24  # that play at once; each may be a process


class OutOfTime(Exception):
    pass


class Opponent:
    """Raises the entrant's first `Fault`, and `OutOfTime` once the clock passes `deadline`."""

    def __init__(self, host: Host, deadline: float = math.inf) -> None:
        self._host, self._deadline = host, deadline
        self._chairs: dict[tuple[int, int], Chair] = {}  # by lane and seat

    def moves(self, games: Rollouts, seats: Sequence[int], seed: int) -> Iterator[None]:
        """Each `next` moves for `seats` in some of the games that wait for them, once started."""
        return self._ask(games, seats) if self._host.is_policy() else self._act(games, seats, seed)

    def _chair(self, lane: int, seat: int) -> Chair:
        if (lane, seat) not in self._chairs:
            self._chairs[lane, seat] = self._host.chair()
        return self._chairs[lane, seat]

    def _watch_the_clock(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def _ask(self, games: Rollouts, seats: Sequence[int]) -> Iterator[None]:
        while True:
            for seat in seats:
                waiting = np.flatnonzero(games.players == seat)
                for first in range(0, len(waiting), BLOCK):
                    self._watch_the_clock()
                    some = waiting[first : first + BLOCK]
                    games.step(some, policy_actions(self._chair(0, seat).ask, games, some))
            yield

    def _act(self, games: Rollouts, seats: Sequence[int], seed: int) -> Iterator[None]:
        """An agent follows one game at a time, so the games queue for a few lanes."""
        queue = iter(range(len(games.players)))
        count = max(1, MAX_AGENTS // len(seats))
        lanes = [self._lane(number, games, queue, seats, seed) for number in range(count)]
        while True:
            for lane in lanes:
                next(lane, None)
            yield

    def _lane(
        self, lane: int, games: Rollouts, queue: Iterator[int], seats: Sequence[int], seed: int
    ) -> Iterator[None]:
        """Yields whenever its game waits for the learner."""
        for count, game in enumerate(queue):
            if count % BLOCK == 0:
                players = {
                    seat: self._chair(lane, seat).player(seat, stream("opponent", seed, game, seat))
                    for seat in seats
                }
            for player in players.values():
                player.reset(count % BLOCK)
            only = np.array([game])
            while (seat := int(games.players[game])) != TERMINAL:
                self._watch_the_clock()
                if seat in players:
                    games.step(
                        only, np.array([players[seat].checked_act(games.observe(game, seat))])
                    )
                else:
                    yield
            for seat, player in players.items():
                if player.finishes:
                    player.finish(games.observe(game, seat), tuple(games.returns(only)[0].tolist()))

    def close(self) -> None:
        while self._chairs:
            self._chairs.popitem()[1].close()
