"""Play blocks of deals at one table, on the fastest path. Every path gives the same games."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from arena.games.game import tree_or_none
from arena.games.rollouts import OpenRollout, Rollout
from arena.games.teams import Teams
from arena.hosting.connections.contract import Connection, Fault, ran_out_of_time
from arena.hosting.hosts import Hosts
from arena.hosting.overlapping import OverlappingConnection
from arena.play.aivat import Luck
from arena.play.blocks import (
    MAX_FAULTS,
    Block,
    FaultRecord,
    GameBatch,
    find_stop,
    in_order,
    into_blocks,
    joined,
    read_games,
    with_control_variates,
    with_faults,
    with_games,
)
from arena.play.declared_returns import require_declared_returns
from arena.play.forfeits import offending_seats, play_on
from arena.play.interleaving import Waiting, to_the_end, together
from arena.play.match import Match
from arena.play.openings import NO_OPENINGS, Openings
from arena.play.policy_batches import OnDraw, play_policies
from arena.play.table import Seating, Table
from arena.support.arrays import FloatArray
from arena.support.seeds import BLOCK, stream
from arena_kernels.exact.flat_tree import FlatTree
from arena_kernels.sampling.rollouts import SingleRollout
from arena_kernels.sampling.tree_games import play_tree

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
        teams: Teams = (),
    ) -> None:
        self._game, self._seed, self._table = hosts.game, table.seed_in(seed), table
        openings = openings.rotated(self._seed) if table.round else openings
        self._hosts, self._strategies, self._openings = hosts, strategies, openings
        self._tree, self._teams = tree_or_none(self._game), teams
        self._connections: dict[tuple[Seating, int], dict[int, Connection]] = {}  # by lane too

    @cached_property
    def _luck(self) -> Luck:
        kinds = {"has_openings": bool(self._openings), "is_cooperative": len(self._teams) == 1}
        return Luck(self._game, self._table.seatings, self._strategies, self._seed, **kinds)

    def _noting(self, seating: Seating, deals: Sequence[int]) -> OnDraw | None:
        """What keeps the policies' draws in these games, which are numbered from 0."""
        if not self._luck.wants_draws:
            return None
        self._luck.forget(seating, deals)
        return lambda game, seat, chances: self._luck.note(seating, deals[game], seat, chances)

    def play(self, deals: range) -> list[Block]:
        """`deals` starts at the start of a block."""
        return to_the_end(self.playing(deals))

    def playing(self, deals: range) -> Waiting[list[Block]]:
        seatings, strategies = self._table.seatings, self._strategies
        if not self._openings and all(label in strategies for label in self._table.members):
            return into_blocks(deals, [self._play_on_tree(row, deals) for row in seatings])
        faults: list[FaultRecord] = []
        blocks: list[Block] = []
        batches: list[list[GameBatch]] = []  # by block, and then by seating
        try:
            for first in deals[::BLOCK]:
                own, new = deals[first - deals.start :][:BLOCK], list[FaultRecord]()
                batches.append((yield from self._play_block(own, new)))
                faults += new
                if self._luck.wants_draws:  # which take much memory until they are used
                    blocks += self._checked(own, [batches.pop()], new)
                if new and find_stop(seatings, faults):
                    break
        finally:
            self._close_connections()
        return blocks or self._checked(deals[: len(batches) * BLOCK], batches, faults)

    def _checked(
        self, deals: range, batches: list[list[GameBatch]], faults: list[FaultRecord]
    ) -> list[Block]:
        games = [joined(own) for own in zip(*batches, strict=True)]  # only the last may be short
        for number, (returns, _, _) in enumerate(games):
            forfeited = [fault.deal - deals.start for fault in faults if fault.seating == number]
            require_declared_returns(self._game, np.delete(returns, forfeited, 0))
        return self._recorded(deals, games, faults)

    def _recorded(
        self, deals: range, games: list[GameBatch], faults: list[FaultRecord]
    ) -> list[Block]:
        blocks = with_faults(into_blocks(deals, games), faults)
        found = self._luck.variates(deals, games)
        return with_control_variates(blocks, found) if found else blocks

    def play_timeouts_again(self, block: Block) -> Block:
        """Only the games that were forfeited on time, and any that those cut off."""
        seatings, first = self._table.seatings, block.number * BLOCK
        deals, stop = range(first, first + block.deals), find_stop(seatings, block.faults)
        again = {fault[:2] for fault in block.faults if ran_out_of_time(fault.status, fault.cause)}
        if stop:
            again |= {game for game in product(deals, range(len(seatings))) if game > stop[:2]}
        faults = [fault for fault in block.faults if fault[:2] not in again]
        batches = []
        for number, old in enumerate(read_games(block, seatings)):
            chosen = [deal for deal in deals if (deal, number) in again]
            if not chosen:
                batches.append(old)
                continue
            try:
                new = to_the_end(self._play_in_turn(number, deals, faults, chosen))
            finally:
                self._close_connections()
            batches.append(with_games(old, [deal - first for deal in chosen], new))
        return self._recorded(deals, batches, faults)[0]

    def _tabulated(self, seating: Seating) -> tuple[FlatTree, FloatArray]:
        assert self._tree is not None
        return self._tree.flat, self._tree.profile([self._strategies.get(k) for k in seating])

    def _play_on_tree(self, seating: Seating, deals: range) -> GameBatch:
        streams = streams_of(self._seed, seating)
        return play_tree(*self._tabulated(seating), streams, deals.start, len(deals))

    def _play_block(self, deals: range, faults: list[FaultRecord]) -> Waiting[list[GameBatch]]:
        seatings = self._table.seatings

        def play(number: int) -> "Waiting[GameBatch]":  # or it is worked out for every block
            return self._play_together(seatings[number], deals) or (
                yield from self._play_in_turn(number, deals, faults, deals)
            )

        if self._overlaps:
            batches = yield from together(map(play, range(len(seatings))))
            faults.sort(key=lambda fault: (fault.seating, fault.deal, fault.seat))
        else:
            batches = []
            for number, seating in enumerate(seatings):
                batches.append((yield from play(number)))
                if len(seatings) * len(seating) > MAX_CONNECTIONS:
                    self._close_connections()
        return batches

    @cached_property
    def _overlaps(self) -> bool:
        """Whether its seatings are played at once. Code in this process shares its generators."""
        hosts = self._hosts
        if hosts.lineup.concurrency == 1:
            return False
        hosted = [hosts[k] for k in self._table.members if k not in self._strategies]
        return all(host.can_overlap for host in hosted)

    def _lanes(self, seating: Seating) -> int:
        """How many of its games go on at once. An agent with memory must meet them in turn."""
        hosts, labels = self._hosts, set(seating).difference(self._strategies)
        independent = (
            hosts[k].independent_games if self._is_agent(k) else k not in hosts.lineup.unbatched
            for k in labels
        )
        if not (self._overlaps and all(independent) and any(map(self._is_agent, labels))):
            return 1
        if any(map(hosts.isolates, labels)):  # each lane has processes of its own
            return -(-hosts.lineup.concurrency // len(self._table.seatings))
        return hosts.lineup.concurrency

    def _connect(self, label: str) -> Connection:
        hosts = self._hosts
        connection = hosts[label].connect()
        is_slow = hosts[label].is_remote or hosts.isolates(label)
        if self._overlaps and is_slow and self._is_agent(label):
            return OverlappingConnection(connection, hosts.threads(label))
        return connection

    def _connections_of(self, seating: Seating, lane: int = 0) -> dict[int, Connection]:
        """For the seats that are not tabulated."""
        if (seating, lane) not in self._connections:
            self._connections[seating, lane] = {
                seat: self._connect(label)
                for seat, label in enumerate(seating)
                if label not in self._strategies
            }
        return self._connections[seating, lane]

    def _close_connections(self, seating: Seating | None = None) -> None:
        for key in [key for key in self._connections if seating in (None, key[0])]:
            for connection in self._connections.pop(key).values():
                connection.close()

    def _is_agent(self, label: str) -> bool:
        """A policy plays as one if it contradicts itself, or is on a clock and not tabulated."""
        if label in self._strategies:
            return False
        host = self._hosts[label]
        return not host.is_policy() or host.is_inconsistent or self._hosts.lineup.has_clock

    def _life_seed(self, seating: Seating, seat: int, deals: range) -> int:
        if self._hosts[seating[seat]].is_remote:
            return remote_seed(self._seed, seating, seat, deals.start)
        return stream("agent", self._seed, deals.start // BLOCK, seating[seat], seat)

    def _play_together(self, seating: Seating, deals: range) -> GameBatch | None:
        """Step all the games at once, if only policies play. After a fault, they go one by one."""
        if any(label in self._strategies or self._is_agent(label) for label in seating):
            return None
        if self._hosts.lineup.unbatched.intersection(seating) or self._game.judges_actions:
            return None
        policies = [connection.ask for connection in self._connections_of(seating).values()]
        streams, on_draw = streams_of(self._seed, seating), self._noting(seating, deals)
        try:
            games = play_policies(self._game, policies, streams, deals, self._openings, on_draw)
        except Fault:
            self._close_connections(seating)  # they have seen these deals
            return None
        for game in range(len(deals)):
            games.keep(game)
        return games.kept_games()

    def _play_in_turn(
        self, number: int, deals: range, faults: list[FaultRecord], chosen: Sequence[int]
    ) -> Waiting[GameBatch]:
        """Play the `chosen` of one seating's games, move by move. Adds to the block's `faults`."""
        lanes, left = min(self._lanes(self._table.seatings[number]), len(chosen)), iter(chosen)
        parts = yield from together(
            self._play_lane(number, lane, deals, faults, left) for lane in range(lanes)
        )
        return parts[0][1] if lanes == 1 else in_order(parts)

    def _play_lane(
        self, number: int, lane: int, deals: range, faults: list[FaultRecord], left: Iterator[int]
    ) -> Waiting[tuple[list[int], GameBatch]]:
        """The deals that it took from `left`, and their games."""
        seatings, on_game = self._table.seatings, self._hosts.on_game
        seating = seatings[number]
        tabulated = [seat for seat, label in enumerate(seating) if label in self._strategies]
        tree, profile = self._tabulated(seating) if tabulated else (None, None)
        streams = streams_of(self._seed, seating)
        if (game := self._game).has_open_actions:
            rollout: Rollout = OpenRollout(game, streams)
        else:
            rollout = SingleRollout(self._openings.states(game), streams, tree, profile, tabulated)
        self._openings.apply_to(rollout)
        seeds = {
            seat: self._life_seed(seating, seat, deals)
            for seat, label in enumerate(seating)
            if self._is_agent(label)
        }
        connections = self._connections_of(seating, lane)
        match = Match(self._game, rollout, connections, seeds, seating, self._teams)
        played, ceilings, has_policies = [], {}, len(seeds) < len(connections)
        for deal in left:
            if len(faults) >= MAX_FAULTS:
                stop = find_stop(seatings, faults)
                if stop and (deal, number) > stop[:2]:
                    break
            rollout.deal(deal)
            if has_policies:
                match.on_draw = self._noting(seating, [deal])
            for pending in match.play(deal % BLOCK):
                assert not isinstance(pending, int)
                yield [pending]
            rollout.keep(0, match.returns)
            played.append(deal)
            on_game()
            if match.faults:
                faults += (
                    FaultRecord(deal, number, seat, fault.status, fault.cause)
                    for seat, fault in sorted(match.faults.items())
                )
                if self._game.bounds_are_estimates and _in_play(match.faults.values()):
                    ended = play_on(self._game, rollout, stream("play on", self._seed, deal))
                    for seat in offending_seats(seating, match.faults, self._teams):
                        ceilings[len(played) - 1, seat] = ended[seat]
        games = rollout.kept_games()
        for place, most in ceilings.items():
            games[0][place] = min(games[0][place], most)
        return played, games


def _in_play(faults: Iterable[Fault]) -> bool:
    return any(fault.status != "startup" for fault in faults)


def remote_seed(seed: int, seating: Seating, seat: int, deal: int) -> int:
    """It names stored answers. With the opponents in it, no two tables share a sample."""
    return stream("remote", seed, deal // BLOCK, seating, seat)


@lru_cache(maxsize=1_024)
def streams_of(seed: int, seating: Seating) -> list[int]:
    seats = (stream("policy", seed, label, seat) for seat, label in enumerate(seating))
    return [stream("chance", seed), *seats]
