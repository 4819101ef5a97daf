"""Play blocks of deals at one table, on the fastest path. Every path gives the same games."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from arena.core.arrays import FloatArray
from arena.core.games import tree_or_none
from arena.core.seeds import BLOCK, stream
from arena.hosting.contract import Connection, Fault
from arena.hosting.hosts import Hosts
from arena.play.aivat import control_variates_at
from arena.play.blocks import (
    MAX_FAULTS,
    Block,
    FaultRecord,
    GameBatch,
    find_stop,
    into_blocks,
    read_games,
    with_control_variates,
    with_games,
)
from arena.play.declared_returns import require_declared_returns
from arena.play.match import Match
from arena.play.openings import NO_OPENINGS, Openings
from arena.play.policy_batches import play_policies
from arena.play.table import Seating, Table
from arena_kernels.exact.flat_tree import FlatTree
from arena_kernels.sampling.rollouts import SingleRollout, play_tree

MAX_CONNECTIONS = 8  # kept from one block to the next; each may be a process


class Referee:
    """`strategies` has the policies that were tabulated on the game's tree; `hosts`, the rest."""

    def __init__(
        self,
        seed: int,
        hosts: Hosts,
        strategies: Mapping[str, FloatArray],
        table: Table,
        openings: Openings = NO_OPENINGS,
    ) -> None:
        self._game, self._seed, self._table = hosts.game, table.seed_in(seed), table
        openings = openings.rotated(self._seed) if table.round else openings
        self._hosts, self._strategies, self._openings = hosts, strategies, openings
        self._tree = tree_or_none(self._game)
        self._connections: dict[Seating, dict[int, Connection]] = {}

    def play(self, deals: range) -> list[Block]:
        """`deals` starts at the start of a block."""
        seatings, strategies = self._table.seatings, self._strategies
        if not self._openings and all(label in strategies for label in self._table.members):
            return into_blocks(deals, [self._play_on_tree(row, deals) for row in seatings])
        blocks: list[Block] = []
        batches: list[list[GameBatch]] = []
        try:
            for first in deals[::BLOCK]:
                block, played = self._play_block(range(first, min(first + BLOCK, deals.stop)))
                blocks.append(block)
                batches.append(played)
                if find_stop(seatings, (f for block in blocks for f in block.faults)):
                    break
        finally:
            self._close_connections()
        return self._adjusted(blocks, batches)

    def _adjusted(self, blocks: list[Block], batches: list[list[GameBatch]]) -> list[Block]:
        seatings, strategies = self._table.seatings, self._strategies
        known = {} if self._openings else strategies  # a policy does not choose its opening moves
        if self._tree and (found := control_variates_at(self._tree, seatings, known, batches)):
            return with_control_variates(blocks, found)
        return blocks

    def play_timeouts_again(self, block: Block) -> Block:
        """Only the games that were forfeited on time, and any that those cut off."""
        seatings, first = self._table.seatings, block.number * BLOCK
        deals, stop = range(first, first + block.deals), find_stop(seatings, block.faults)
        again = {fault[:2] for fault in block.faults if fault.status == "timeout"}
        if stop:
            again |= {game for game in product(deals, range(len(seatings))) if game > stop[:2]}
        faults = [fault for fault in block.faults if fault[:2] not in again]
        batches = []
        for number, old in enumerate(read_games(block, seatings)):
            chosen = [deal for deal in deals if (deal, number) in again]
            try:
                new = self._play_in_turn(number, deals, faults, chosen) if chosen else None
            finally:
                self._close_connections()
            batches.append(with_games(old, [deal - first for deal in chosen], new) if new else old)
        blocks = [into_blocks(deals, batches)[0]._replace(faults=faults)]
        return self._adjusted(blocks, [batches])[0]

    def _tabulated(self, seating: Seating) -> tuple[FlatTree, FloatArray]:
        assert self._tree is not None
        return self._tree.flat, self._tree.profile([self._strategies.get(k) for k in seating])

    def _play_on_tree(self, seating: Seating, deals: range) -> GameBatch:
        streams = streams_of(self._seed, seating)
        return play_tree(*self._tabulated(seating), streams, deals.start, len(deals))

    def _play_block(self, deals: range) -> tuple[Block, list[GameBatch]]:
        game, seatings = self._game, self._table.seatings
        faults: list[FaultRecord] = []
        batches = []
        for number, seating in enumerate(seatings):
            batches.append(
                self._play_together(seating, deals) or self._play_in_turn(number, deals, faults)
            )
            if len(seatings) * len(seating) > MAX_CONNECTIONS:
                self._close_connections()
        for number, (returns, _, _) in enumerate(batches):
            forfeited = [fault.deal - deals.start for fault in faults if fault.seating == number]
            require_declared_returns(
                game, np.delete(returns, forfeited, 0) if forfeited else returns
            )
        return into_blocks(deals, batches)[0]._replace(faults=faults), batches

    def _connections_of(self, seating: Seating) -> dict[int, Connection]:
        """For the seats that are not tabulated."""
        if seating not in self._connections:
            self._connections[seating] = {
                seat: self._hosts[label].connect()
                for seat, label in enumerate(seating)
                if label not in self._strategies
            }
        return self._connections[seating]

    def _close_connections(self) -> None:
        while self._connections:
            for connection in self._connections.popitem()[1].values():
                connection.close()

    def _is_agent(self, label: str) -> bool:
        """On a clock, a policy that is not tabulated plays as one."""
        if label in self._strategies:
            return False
        return not self._hosts[label].is_policy() or self._hosts.lineup.has_clock

    def _life_seed(self, label: str, seat: int, deals: range) -> int:
        return stream("agent", self._seed, deals.start // BLOCK, label, seat)

    def _seed_policies(self, seating: Seating, deals: range) -> None:
        for seat, connection in self._connections_of(seating).items():
            if not self._is_agent(seating[seat]):
                connection.seed_policy(self._life_seed(seating[seat], seat, deals))

    def _play_together(self, seating: Seating, deals: range) -> GameBatch | None:
        """Step all the games at once, if only policies play. After a fault, they go one by one."""
        if any(label in self._strategies or self._is_agent(label) for label in seating):
            return None
        if self._hosts.lineup.unbatched.intersection(seating):
            return None
        policies = [connection.ask for connection in self._connections_of(seating).values()]
        try:
            self._seed_policies(seating, deals)
            games = play_policies(
                self._game, policies, streams_of(self._seed, seating), deals, self._openings
            )
        except Fault:
            self._close_connections()  # they have seen these deals
            return None
        for game in range(len(deals)):
            games.keep(game)
        return games.kept_games()

    def _play_in_turn(
        self, number: int, deals: range, faults: list[FaultRecord], chosen: Sequence[int] = ()
    ) -> GameBatch:
        """Play one seating's games, or the `chosen` ones, in turn. Adds to the block's `faults`."""
        seatings = self._table.seatings
        seating = seatings[number]
        tabulated = [seat for seat, label in enumerate(seating) if label in self._strategies]
        tree, profile = self._tabulated(seating) if tabulated else (None, None)
        streams = streams_of(self._seed, seating)
        rollout = SingleRollout(self._game.states(), streams, tree, profile, tabulated)
        self._openings.apply_to(rollout)
        seeds = {
            seat: self._life_seed(label, seat, deals)
            for seat, label in enumerate(seating)
            if self._is_agent(label)
        }
        self._seed_policies(seating, deals)
        match = Match(self._game, rollout, self._connections_of(seating), seeds, seating)
        for deal in chosen or deals:
            if len(faults) >= MAX_FAULTS:
                stop = find_stop(seatings, faults)
                if stop and (deal, number) > stop[:2]:
                    break
            rollout.deal(deal)
            for _ in match.play(deal % BLOCK):  # resuming it waits for a pending answer
                pass
            rollout.keep(0, match.returns)
            if match.faults:
                faults += (
                    FaultRecord(deal, number, seat, fault.status, fault.cause)
                    for seat, fault in sorted(match.faults.items())
                )
        return rollout.kept_games()


@lru_cache(maxsize=1_024)
def streams_of(seed: int, seating: Seating) -> list[int]:
    seats = (stream("policy", seed, label, seat) for seat, label in enumerate(seating))
    return [stream("chance", seed), *seats]
