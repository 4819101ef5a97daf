"""Play blocks of deals at one table, by the fastest means that the players allow.

All the means give the same games.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from arena.arrays import FloatArray
from arena.evaluation.exact import seated
from arena.hosting.contract import Chair, Fault
from arena.hosting.hosts import Hosts
from arena.seeds import BLOCK, stream
from arena.tournament.batches import play_policies
from arena.tournament.blocks import (
    MAX_FAULTS,
    Block,
    FaultRecord,
    Sheet,
    find_stop,
    into_blocks,
    with_luck,
)
from arena.tournament.luck import luck_at
from arena.tournament.schedule import Seating, Table
from arena.tournament.sitting import Sitting
from arena_kernels.errors import ArenaError
from arena_kernels.rollouts import Match, play_tree

MAX_CHAIRS = 8  # kept from one block to the next; each may be a process


class Referee:
    """`strategies` has the policies that were tabulated on the game's tree; `hosts`, the rest."""

    def __init__(
        self, seed: int, hosts: Hosts, strategies: Mapping[str, FloatArray], table: Table
    ) -> None:
        self._game, self._seed, self._table = hosts.game, seed, table
        self._hosts, self._strategies = hosts, strategies
        self._chairs: dict[Seating, dict[int, Chair]] = {}

    def play(self, deals: range) -> list[Block]:
        """`deals` starts at the start of a block."""
        if all(label in self._strategies for label in self._table.members):
            return self._play_on_tree(deals)
        blocks: list[Block] = []
        sheets: list[list[Sheet]] = []
        try:
            for first in deals[::BLOCK]:
                block, played = self._play_block(range(first, min(first + BLOCK, deals.stop)))
                blocks.append(block)
                sheets.append(played)
                if find_stop(self._table.seatings, (f for block in blocks for f in block.faults)):
                    break
        finally:
            self._clear_chairs()
        found = luck_at(self._game, self._table.seatings, self._strategies, sheets)
        return with_luck(blocks, found) if found else blocks

    def _profile(self, seating: Seating) -> FloatArray:
        return seated(self._game.tree(), [self._strategies.get(label) for label in seating])

    def _play_on_tree(self, deals: range) -> list[Block]:
        tree = self._game.tree().flat
        sheets = [
            play_tree(
                tree, self._profile(row), streams_of(self._seed, row), deals.start, len(deals)
            )
            for row in self._table.seatings
        ]
        return into_blocks(deals, sheets)

    def _play_block(self, deals: range) -> tuple[Block, list[Sheet]]:
        game, seatings = self._game, self._table.seatings
        faults: list[FaultRecord] = []
        sheets = []
        for number, seating in enumerate(seatings):
            sheets.append(
                self._play_together(seating, deals) or self._play_in_turn(number, deals, faults)
            )
            if len(seatings) * len(seating) > MAX_CHAIRS:
                self._clear_chairs()
        lowest = min(sheet[0].min(initial=np.inf) for sheet in sheets)
        if not game._guessed and lowest < game.min_return - 1e-9:
            raise ArenaError(
                f"{game.spec} paid {lowest:g}, below its min_return of {game.min_return:g}, so a "
                "forfeit could pay better than playing on"
            )
        return into_blocks(deals, sheets)[0]._replace(faults=faults), sheets

    def _chairs_of(self, seating: Seating) -> dict[int, Chair]:
        """For the seats that are not tabulated."""
        if seating not in self._chairs:
            self._chairs[seating] = {
                seat: self._hosts[label].chair()
                for seat, label in enumerate(seating)
                if label not in self._strategies
            }
        return self._chairs[seating]

    def _clear_chairs(self) -> None:
        while self._chairs:
            for chair in self._chairs.popitem()[1].values():
                chair.close()

    def _is_agent(self, label: str) -> bool:
        return label not in self._strategies and not self._hosts[label].is_policy()

    def _play_together(self, seating: Seating, deals: range) -> Sheet | None:
        """Step all the games at once, if only policies play. After a fault, they go one by one."""
        if any(label in self._strategies or self._is_agent(label) for label in seating):
            return None
        policies = [chair.ask for chair in self._chairs_of(seating).values()]
        try:
            games = play_policies(self._game, policies, streams_of(self._seed, seating), deals)
        except Fault:
            self._clear_chairs()  # they have seen these deals
            return None
        for game in range(len(deals)):
            games.keep(game)
        return games.sheet()

    def _play_in_turn(self, number: int, deals: range, faults: list[FaultRecord]) -> Sheet:
        """Play one seating's games one by one, adding to the block's `faults`."""
        seatings = self._table.seatings
        seating = seatings[number]
        tabulated = [seat for seat, label in enumerate(seating) if label in self._strategies]
        match = Match(
            self._game.states(),
            streams_of(self._seed, seating),
            self._game.tree().flat if tabulated else None,
            self._profile(seating) if tabulated else None,
            tabulated,
        )
        seeds = {
            seat: stream("agent", self._seed, deals.start // BLOCK, label, seat)
            for seat, label in enumerate(seating)
            if self._is_agent(label)
        }
        sitting = Sitting(self._game, seating, match, self._chairs_of(seating), seeds)
        for deal in deals:
            if len(faults) >= MAX_FAULTS:
                stop = find_stop(seatings, faults)
                if stop and (deal, number) > stop[:2]:
                    break
            if failed := sitting.play(deal):
                faults += (
                    FaultRecord(deal, number, seat, fault.status, fault.cause)
                    for seat, fault in sorted(failed.items())
                )
        return match.sheet()


@lru_cache(maxsize=1_024)
def streams_of(seed: int, seating: Seating) -> list[int]:
    seats = (stream("policy", seed, label, seat) for seat, label in enumerate(seating))
    return [stream("chance", seed), *seats]
