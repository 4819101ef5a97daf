"""Play blocks of deals, by the fastest means that the players allow. All give the same games."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from arena.arrays import FloatArray
from arena.evaluation.exact import seated
from arena.games import TERMINAL, Game
from arena.observation import ObservationBatch
from arena.players import Fault, Host, Player, agent_seeds
from arena.seeds import BLOCK, stream
from arena.tournament.blocks import MAX_FAULTS, Block, FaultRecord, find_stop, pack
from arena.tournament.schedule import Seating, Table
from arena_kernels.distributions import draw_actions
from arena_kernels.errors import ArenaError
from arena_kernels.rollouts import Match, Rollouts, play_tree

ONLY_GAME = np.zeros(1, np.intp)


@dataclass
class Sheet:
    """The games of one seating in one block."""

    returns: list[Sequence[float]] = field(default_factory=list)
    moves: list[list[int]] = field(default_factory=list)


class Referee:
    """`strategies` has the policies that were tabulated on the game's tree; `hosts`, the rest."""

    def __init__(
        self, game: Game, seed: int, hosts: Mapping[str, Host], strategies: Mapping[str, FloatArray]
    ) -> None:
        self._game, self._seed, self._hosts, self._strategies = game, seed, hosts, strategies

    def play(self, table: Table, deals: range) -> list[Block]:
        """`deals` starts at the start of a block."""
        if all(label in self._strategies for label in table.members):
            return self._play_on_tree(table, deals)
        blocks: list[Block] = []
        for first in deals[::BLOCK]:
            blocks.append(self._play_block(table, range(first, min(first + BLOCK, deals.stop))))
            if find_stop(table.seatings, (fault for block in blocks for fault in block.faults)):
                break
        return blocks

    def _streams(self, seating: Seating) -> list[int]:
        seats = (stream("policy", self._seed, label, seat) for seat, label in enumerate(seating))
        return [stream("chance", self._seed), *seats]

    def _play_on_tree(self, table: Table, deals: range) -> list[Block]:
        tree, firsts = self._game.tree(), range(0, len(deals), BLOCK)
        shape = len(table.seatings), self._game.num_players, len(firsts) * BLOCK
        returns = np.full(shape, np.nan, "<f8")
        lengths = np.empty((len(table.seatings), len(deals)), np.int32)
        moves = []  # [seating][block]
        for number, seating in enumerate(table.seatings):
            strategy = seated(tree, [self._strategies[label] for label in seating])
            paid, made, lengths[number] = play_tree(
                tree.flat, strategy, self._streams(seating), deals.start, len(deals)
            )
            returns[number, :, : len(deals)] = paid.T
            ends = np.add.reduceat(lengths[number], firsts).cumsum().tolist()
            moves.append([made[start:end] for start, end in zip([0, *ends], ends, strict=False)])
        return [
            Block(
                deals[first] // BLOCK,
                min(BLOCK, len(deals) - first),
                returns[:, :, first : first + BLOCK].tobytes(),
                pack(lengths[:, first : first + BLOCK]),
                pack(np.concatenate(block_moves)),
            )
            for first, *block_moves in zip(firsts, *moves, strict=True)
        ]

    def _play_block(self, table: Table, deals: range) -> Block:
        returns = np.full((len(table.seatings), self._game.num_players, BLOCK), np.nan, "<f8")
        lengths = np.zeros((len(table.seatings), len(deals)), np.int64)
        moves: list[int] = []
        faults: list[FaultRecord] = []
        for number, seating in enumerate(table.seatings):
            sheet = self._play_together(seating, deals) or self._play_in_turn(
                table, number, deals, faults
            )
            if sheet.returns:
                returns[number, :, : len(sheet.returns)] = self._checked(sheet.returns).T
            lengths[number, : len(sheet.moves)] = list(map(len, sheet.moves))
            moves += (move for game in sheet.moves for move in game)
        return Block(
            deals.start // BLOCK, len(deals), returns.tobytes(), pack(lengths), pack(moves), faults
        )

    def _checked(self, returns: list[Sequence[float]]) -> FloatArray:
        game, paid = self._game, np.array(returns)
        if paid.min() < game.min_return - 1e-9:
            raise ArenaError(
                f"{game.spec} paid {paid.min():g}, below its min_return of {game.min_return:g}, so "
                "a forfeit could pay better than playing on"
            )
        return paid

    def _play_together(self, seating: Seating, deals: range) -> Sheet | None:
        """Step all the games at once, if only policies play. After a fault, they go one by one."""
        if any(
            label in self._strategies or not self._hosts[label].is_policy() for label in seating
        ):
            return None
        everyone = np.arange(len(deals))
        games = Rollouts(self._game.states(), len(deals), self._streams(seating))
        games.start(everyone, deals)
        while (games.players != TERMINAL).any():
            for seat, label in enumerate(seating):
                waiting = np.flatnonzero(games.players == seat)
                if len(waiting):
                    try:
                        games.step(waiting, self._ask_policy(label, games, waiting))
                    except Fault:
                        return None
        return Sheet(games.returns(everyone).tolist(), list(map(games.history, range(len(deals)))))

    def _ask_policy(self, label: str, games: Rollouts, waiting: np.ndarray) -> np.ndarray:
        legal = games.legal(waiting)
        batch = ObservationBatch(games.sights(waiting), legal.copy(), games.players[waiting])
        return draw_actions(self._hosts[label].ask(batch), legal, games.draws(waiting))

    def _play_in_turn(
        self, table: Table, number: int, deals: range, faults: list[FaultRecord]
    ) -> Sheet:
        """Play one seating's games one by one, adding to the block's `faults`."""
        seating, sheet = table.seatings[number], Sheet()
        strategies = [self._strategies.get(label) for label in seating]
        tabulated = [seat for seat, strategy in enumerate(strategies) if strategy is not None]
        tree = self._game.tree() if tabulated else None
        match = Match(
            self._game.states(),
            self._streams(seating),
            tree.flat if tree else None,
            seated(tree, strategies) if tree else None,
            tabulated,
        )
        agents = [
            seat
            for seat, label in enumerate(seating)
            if seat not in tabulated and not self._hosts[label].is_policy()
        ]
        players: dict[int, Player] = {}
        with ExitStack() as stack:
            for deal in deals:
                stop = find_stop(table.seatings, faults) if len(faults) >= MAX_FAULTS else None
                if stop and (deal, number) > stop[:2]:
                    break
                failed: dict[int, Fault] = {}
                for seat in agents:
                    try:
                        if seat not in players:
                            seeds = agent_seeds(
                                "agent", self._seed, deal // BLOCK, seating[seat], seat
                            )
                            players[seat] = self._hosts[seating[seat]].player(seat, seeds)
                            stack.callback(players[seat].close)
                        players[seat].reset(deal % BLOCK)
                    except Fault as fault:
                        failed[seat] = fault
                sheet.returns.append(self._play_game(match, deal, seating, players, failed))
                sheet.moves.append(match.history(0))
                for seat, failure in failed.items():
                    faults.append(FaultRecord(deal, number, seat, failure.status, failure.cause))
        return sheet

    def _play_game(
        self,
        match: Match,
        deal: int,
        seating: Seating,
        players: Mapping[int, Player],
        failed: dict[int, Fault],
    ) -> Sequence[float]:
        """The returns. `failed` has the seats that did not start, and gets any later offender."""
        seat = match.deal(deal)
        try:
            while seat != TERMINAL and not failed:
                if seat in players:
                    action = players[seat].act(match.observe(seat))
                else:
                    action = self._ask_policy(seating[seat], match, ONLY_GAME)[0]
                seat = match.play(action)
        except Fault as fault:
            failed[seat] = fault
        returns = forfeit(self._game, match.earned(), failed) if failed else match.earned()
        for seat, player in players.items():
            if player.finishes and seat not in failed:
                try:
                    player.finish(match.observe(seat), tuple(returns))
                except Fault as fault:
                    if not failed:
                        failed[seat] = fault
                        returns = forfeit(self._game, returns, failed)
        return returns


def forfeit(game: Game, earned: Sequence[float], offenders: Mapping[int, Fault]) -> list[float]:
    """Offenders get the worst return. The others share the rest of a constant sum, if any."""
    others = game.num_players - len(offenders)
    if game.constant_sum is not None and others:
        earned = [(game.constant_sum - game.min_return * len(offenders)) / others] * len(earned)
    return [game.min_return if seat in offenders else paid for seat, paid in enumerate(earned)]
