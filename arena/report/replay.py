"""A stored game, move by move, in the game's own words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.games import CHANCE, TERMINAL, Game, TreeGame
from arena.seeds import BLOCK
from arena.tables.analysis import Analysis
from arena.tables.record import Record
from arena.tournament.referee import streams_of
from arena_kernels.errors import ArenaError
from arena_kernels.rollouts import Match
from arena_kernels.states import States


@dataclass(frozen=True)
class Replay:
    game_id: int
    deal: int
    seating: tuple[str, ...]
    # Who moved, or None for chance; the move; and what the mover saw, if that was asked for.
    steps: list[tuple[int | None, str, str]]
    end: str  # the last position
    returns: list[float]
    faults: list[str]


def replay(record: Record, game: Game, game_id: int, *, views: bool = False) -> Replay:
    table, deal, number = record.locate(game_id)
    seating = table.seatings[number]
    state = _start(game, record.info.seed, seating, deal)
    steps: list[tuple[int | None, str, str]] = []
    for move in table.moves(deal, number):
        seat = state.current_player()
        possible = dict(state.chance_outcomes()) if seat == CHANCE else state.legal_actions()
        if seat == TERMINAL or move not in possible:
            raise _changed(game, game_id)
        saw = game.describe(state.observe(seat).view) if views and seat != CHANCE else ""
        steps.append((None if seat == CHANCE else seat, state.move_name(move), saw))
        state.apply(move)
    paid = table.games(range(deal - deal % BLOCK, deal + 1)).returns[number, :, -1]
    faults = [
        f"{seating[fault.seat]} forfeits ({fault.status}): {fault.cause}"
        for fault in table.faults
        if fault[:2] == (deal, number)
    ]
    if not (faults or (state.current_player() == TERMINAL and np.allclose(state.returns(), paid))):
        raise _changed(game, game_id)
    return Replay(game_id, deal, seating, steps, str(state), (paid + 0).tolist(), faults)


def _changed(game: Game, game_id: int) -> ArenaError:
    return ArenaError(
        f"game {game_id} does not go as it did: {game.spec} has changed since, or draws chance "
        "that its seed does not fix"
    )


def _start(game: Game, seed: int, seating: tuple[str, ...], deal: int) -> Any:
    if isinstance(game, TreeGame):
        return game.initial_state()

    from arena.environments.black_box import Environments

    episodes: list[Any] = []
    home = Environments.for_people(game)

    def start(seed: int) -> Any:
        episodes.append(home.start(seed))
        return episodes[0]

    states = States(start, game.num_players, game.num_actions, game.num_features)
    Match(states, streams_of(seed, seating), None, None, ()).deal(deal)
    return episodes[0]


def worst_games(analysis: Analysis) -> Iterator[tuple[str, int]]:
    """Each entrant's worst game in the first block against the opponent that hurt it most."""
    record, meetings = analysis.record, analysis.tally.meetings
    tables = {
        (label, other): number
        for number, table in reversed(list(enumerate(record.tables)))
        for label in table.members
        for other in table.members
        if table.deals
    }
    for label, opponents in analysis.tally.opponents.items():
        if opponents:
            _, hardest = min((meetings[label, other].mean, other) for other in opponents)
            table = record.tables[tables[label, hardest]]
            games = table.games(range(BLOCK))
            own = np.where(games.played, table.own(label, games.returns).min(axis=1), np.inf)
            yield label, record.first_game_ids[tables[label, hardest]] + int(own.T.argmin())
