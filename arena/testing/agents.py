"""Check an agent as a tournament would meet it: in each seat, against random play."""

import random
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from arena.core.games import Game
from arena.core.observation import Observation, ObservationBatch
from arena.core.seeds import BLOCK, fixed_streams, stream
from arena.hosting.contract import Fault, Host, Limits
from arena.hosting.in_process import contained_side_effects
from arena.hosting.logs import Logs
from arena.loading.games import load_game
from arena.play.match import Match
from arena.play.positions import Actor, Reply, RolloutPosition
from arena.testing.findings import Findings, Problem
from arena.training.entrants import host_entrant
from arena_kernels.errors import whole_number
from arena_kernels.sampling.rollouts import SingleRollout

ADVICE = {
    "illegal": "Answer with one of obs.legal_actions, or give illegal actions no probability.",
    "error": "A tournament would count that as a forfeit.",
    "crash": "A tournament would count that as a forfeit.",
    "timeout": "Make it quicker, or run tournaments with a larger --move-time.",
    "startup": "It must import, and be constructed with the arguments of its spec alone.",
}
MAX_MOVES = 2_000  # for each seat; the game that passes this is finished


class _Trial(RolloutPosition):
    """Records the turns of the agent in `seat`."""

    def __init__(self) -> None:
        self.seat = self.number = 0
        self.seen: list[Observation] = []
        self.moves: list[int] = []
        self.seconds: list[float] = []

    def advance(self, actors: Sequence[Actor | None]) -> Reply | None:
        self._started = time.perf_counter()
        return super().advance(actors)

    def move(self, action: int) -> None:
        if self.current_player() == self.seat:
            self.seconds.append(time.perf_counter() - self._started)
            self.seen.append(self.observation(self.seat))
            self.moves.append(action)
        super().move(action)


def check_agent(agent: Any, game: Game | str, *, games: int = BLOCK) -> dict[str, str]:
    """Play up to `games` games in each seat, twice. Returns what each check saw.

    `agent` is a spec, a class or an object. Raises `CheckError` with all that is wrong.
    """
    game, games = load_game(game), whole_number("games", games, 1, BLOCK)
    (label, hosts), findings = host_entrant(agent, game, Limits()), Findings()
    with hosts, contained_side_effects():
        host = hosts[label]
        with findings.checking("legal") as saw:
            first = _play(host, game, games)
            saw(f"{len(first.moves):,} moves, and no fault")
        Logs(None).add(hosts.take_printed())
        if findings.problems or not first.moves:
            return findings.verdict()
        with findings.checking("repeatable") as saw:
            again = _play(host, game, games).moves
            for seen, one, other in zip(first.seen, first.moves, again, strict=False):
                if one != other:
                    raise Problem(
                        f"with the same seed it played {one}, then {other}, at {seen.key!r}. Draw "
                        "from self.rng, and keep no state in globals, files or the clock."
                    )
            saw("the same seed gave the same moves")
        if host.is_policy():
            with findings.checking("batches") as saw:
                _check_batches(host, first.seen[:BLOCK])
                saw("its answers do not depend on the batch")
    typical, slowest = np.median(first.seconds) * 1e3, max(first.seconds) * 1e3
    findings.passed["speed"] = f"{typical:.3g} ms a move, and {slowest:.3g} ms at the slowest"
    return findings.verdict()


def _play(host: Host, game: Game, games: int) -> _Trial:
    trial = _Trial()
    for seat in range(game.num_players):
        rollout = SingleRollout(game.states(), fixed_streams("check", game.num_players))
        trial.games, trial.seat, enough = rollout, seat, len(trial.moves) + MAX_MOVES
        try:
            with closing(host.connect()) as connection:
                match = Match(
                    game, trial, {seat: connection}, {seat: stream("checked agent", seat)}
                )
                for deal in range(games):
                    if len(trial.moves) < enough:
                        rng = random.Random(deal)
                        rollout.deal(deal)
                        for _ in match.own_turns(deal):
                            rollout.move(rng.choice(rollout.legal_actions()))
        except Fault as fault:
            raise Problem(
                f"in seat {seat}: {fault.cause.rstrip('.')}. {ADVICE[fault.status]}"
            ) from fault.__cause__
    return trial


def _check_batches(host: Host, seen: list[Observation]) -> None:
    with closing(host.connect()) as connection:
        together = connection.ask(ObservationBatch.of(seen))
        alone = np.concatenate([connection.ask(ObservationBatch.of([each])) for each in seen])
    if not np.allclose(together, alone, atol=1e-4):
        raise Problem(
            "an observation gets other probabilities alone than in a batch. Each row must depend "
            "on its own observation only: put networks in eval mode, or write an arena.Agent."
        )
