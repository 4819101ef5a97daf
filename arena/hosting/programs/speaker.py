"""What every protocol's agent has: a program, which is started again after a fault."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.core.observation import Observation
from arena.games.game import Game
from arena.hosting.connections.clock import TimeControl
from arena.hosting.connections.contract import Fault, HostedAgent, Limits
from arena.hosting.programs.pipes import EXIT_SECONDS, Pipes
from arena.loading.programs import Program
from arena.support.seeds import BLOCK, entropy


@dataclass(frozen=True)
class Terms:
    game: Game
    program: Program
    limits: Limits
    clock: TimeControl | None
    with_second_try: Callable[[Callable[[], None]], None]  # see `Host.with_second_try`


class Speaker(HostedAgent):
    finishes = False
    independent_games = False

    def __init__(self, start: Callable[[], Pipes], terms: Terms, seat: int, seed: int) -> None:
        self._start_pipes, self.terms, self.seat = start, terms, seat
        drawn = np.frombuffer(entropy(4 * BLOCK, "program", seed), "<u4")
        self.game_seeds: list[int] = (drawn % 2**31).tolist()
        self.act = self.untimed_act
        terms.with_second_try(self._start)

    def _start(self) -> None:
        self.pipes = self._start_pipes()
        self.pipes.begin(self.terms.limits.startup_time)
        try:
            self.greet()
        except Fault as fault:
            self.pipes.end()
            late = " to answer its greeting. Flush each line" if fault.status == "timeout" else ""
            raise Fault("startup", fault.cause.replace(" s", " s" + late, 1)) from None
        self.pipes.finish()

    def reset(self, game: int) -> None:
        def prepare() -> None:
            if not self.pipes.child.alive:
                self._start()
            self.new_game(self.game_seeds[game])

        self.terms.with_second_try(prepare)  # an engine may load its files only for a game

    def untimed_act(self, observation: Observation) -> Any:
        return self.timed_act(observation, self.terms.limits.call_time)[0]

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        pass

    def close(self) -> None:
        self.pipes.end(EXIT_SECONDS)

    @abstractmethod
    def greet(self) -> None: ...

    @abstractmethod
    def new_game(self, seed: int) -> None: ...
