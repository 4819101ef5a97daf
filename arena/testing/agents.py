"""Check an agent as a tournament would meet it: in each seat, against random play."""

import random
import time
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arena.games import TERMINAL, Game
from arena.hosting.contract import Fault, Host, Limits, Player
from arena.hosting.hosts import Hosts, Lineup
from arena.hosting.local import guest_conditions
from arena.loading.agents import read_candidate
from arena.loading.games import load_game
from arena.observation import Observation, ObservationBatch
from arena.seeds import BLOCK, fixed_streams, stream
from arena.testing.findings import Findings, Problem
from arena.tournament.logs import Logs
from arena_kernels.errors import whole_number
from arena_kernels.rollouts import Match

ADVICE = {
    "illegal": "Answer with one of obs.legal_actions, or give illegal actions no probability.",
    "error": "A tournament would count that as a forfeit.",
    "crash": "A tournament would count that as a forfeit.",
    "timeout": "Make it quicker, or run tournaments with a larger --move-time.",
    "startup": "It must import, and be constructed with the arguments of its spec alone.",
}
MAX_MOVES = 2_000  # for each seat; the game that passes this is finished


@dataclass
class _Trial:
    seen: list[Observation] = field(default_factory=list)
    moves: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)


def check_agent(agent: Any, game: Game | str, *, games: int = BLOCK) -> dict[str, str]:
    """Play up to `games` games in each seat, twice. Returns what each check saw.

    `agent` is a spec, a class or an object. Raises `CheckError` with all that is wrong.
    """
    game, games = load_game(game), whole_number("games", games, 1, BLOCK)
    candidate = read_candidate(agent, game)
    label, findings = candidate.label, Findings()
    lineup = Lineup(Limits(), {label: candidate.source(game)})
    with Hosts(game, lineup) as hosts, guest_conditions():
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
        streams = fixed_streams("check", game.num_players)
        match = Match(game.states(), streams, None, None, ())
        enough = len(trial.moves) + MAX_MOVES
        try:
            with closing(host.chair()) as chair:
                player = chair.player(seat, stream("checked agent", seat))
                for deal in range(games):
                    if len(trial.moves) < enough:
                        _play_game(match, deal, seat, player, trial)
        except Fault as fault:
            raise Problem(
                f"in seat {seat}: {fault.cause.rstrip('.')}. {ADVICE[fault.status]}"
            ) from fault.__cause__
    return trial


def _play_game(match: Match, deal: int, seat: int, player: Player, trial: _Trial) -> None:
    rng = random.Random(deal)
    player.reset(deal)
    match.deal(deal)
    while (acting := int(match.players[0])) != TERMINAL:
        seen = match.observe(0, acting)
        if acting != seat:
            match.move(rng.choice(seen.legal_actions))
            continue
        trial.seen.append(match.observe(0, seat))
        started = time.perf_counter()
        trial.moves.append(player.checked_act(seen))
        trial.seconds.append(time.perf_counter() - started)
        match.move(trial.moves[-1])
    if player.finishes:
        player.finish(match.observe(0, seat), tuple(match.earned()))


def _check_batches(host: Host, seen: list[Observation]) -> None:
    with closing(host.chair()) as chair:
        together = chair.ask(ObservationBatch.of(seen))
        alone = np.concatenate([chair.ask(ObservationBatch.of([each])) for each in seen])
    if not np.allclose(together, alone, atol=1e-4):
        raise Problem(
            "an observation gets other probabilities alone than in a batch. Each row must depend "
            "on its own observation only: put networks in eval mode, or write an arena.Agent."
        )
