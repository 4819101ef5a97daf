"""Play blocks of deals, by the fastest means that the players allow. All give the same games."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import Any

import numpy as np

from arena.arrays import FloatArray
from arena.evaluation.exact import seated
from arena.games import Game
from arena.players import Fault, Host, Player
from arena.seeds import BLOCK, stream
from arena.tournament.batches import play_policies, policy_actions
from arena.tournament.blocks import (
    MAX_FAULTS,
    Block,
    FaultRecord,
    Sheet,
    find_stop,
    into_blocks,
)
from arena.tournament.schedule import Seating, Table
from arena_kernels.errors import ArenaError
from arena_kernels.rollouts import Match, play_tree

ONLY_GAME = np.zeros(1, np.intp)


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

    def _play_on_tree(self, table: Table, deals: range) -> list[Block]:
        tree = self._game.tree()
        profiles = (seated(tree, [self._strategies[k] for k in row]) for row in table.seatings)
        sheets = [
            play_tree(tree.flat, profile, _streams(self._seed, seating), deals.start, len(deals))
            for seating, profile in zip(table.seatings, profiles, strict=True)
        ]
        return into_blocks(deals, sheets)

    def _play_block(self, table: Table, deals: range) -> Block:
        faults: list[FaultRecord] = []
        sheets = [
            self._play_together(seating, deals) or self._play_in_turn(table, number, deals, faults)
            for number, seating in enumerate(table.seatings)
        ]
        game, lowest = self._game, min(sheet[0].min(initial=np.inf) for sheet in sheets)
        if lowest < game.min_return - 1e-9:
            raise ArenaError(
                f"{game.spec} paid {lowest:g}, below its min_return of {game.min_return:g}, so a "
                "forfeit could pay better than playing on"
            )
        return into_blocks(deals, sheets)[0]._replace(faults=faults)

    def _play_together(self, seating: Seating, deals: range) -> Sheet | None:
        """Step all the games at once, if only policies play. After a fault, they go one by one."""
        if any(
            label in self._strategies or not self._hosts[label].is_policy() for label in seating
        ):
            return None
        policies = [self._hosts[label].ask for label in seating]
        try:
            games = play_policies(self._game, policies, _streams(self._seed, seating), deals)
        except Fault:
            return None
        for game in range(len(deals)):
            games.keep(game)
        return games.sheet()

    def _play_in_turn(
        self, table: Table, number: int, deals: range, faults: list[FaultRecord]
    ) -> Sheet:
        """Play one seating's games one by one, adding to the block's `faults`."""
        seating = table.seatings[number]
        strategies = [self._strategies.get(label) for label in seating]
        tabulated = [seat for seat, strategy in enumerate(strategies) if strategy is not None]
        tree = self._game.tree() if tabulated else None
        match = Match(
            self._game.states(),
            _streams(self._seed, seating),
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
        actors: list[Callable[[Any], object]] = [
            partial(self._policy_action, label, match) for label in seating
        ]
        finishing = False
        with ExitStack() as stack:
            for deal in deals:
                if len(faults) >= MAX_FAULTS:
                    stop = find_stop(table.seatings, faults)
                    if stop and (deal, number) > stop[:2]:
                        break
                failed: dict[int, Fault] = {}
                for seat in agents:
                    try:
                        if seat not in players:
                            players[seat] = self._hire(seating[seat], seat, deal)
                            stack.callback(players[seat].close)
                            actors[seat] = players[seat].act
                            finishing |= players[seat].finishes
                        players[seat].reset(deal % BLOCK)
                    except Fault as fault:
                        failed[seat] = fault
                if failed:
                    match.deal(deal)
                elif mishap := match.play(deal, actors):
                    failed[mishap[0]] = _fault_of(match, *mishap)
                if not (failed or finishing):
                    match.keep(0)
                    continue
                match.keep(0, self._settle(match, seating, players, failed))
                faults += (
                    FaultRecord(deal, number, seat, failure.status, failure.cause)
                    for seat, failure in failed.items()
                )
        return match.sheet()

    def _hire(self, label: str, seat: int, deal: int) -> Player:
        seed = stream("agent", self._seed, deal // BLOCK, label, seat)
        return self._hosts[label].player(seat, seed)

    def _policy_action(self, label: str, match: Match, observation: object) -> object:
        return policy_actions(self._hosts[label].ask, match, ONLY_GAME)[0]

    def _settle(
        self,
        match: Match,
        seating: Seating,
        players: Mapping[int, Player],
        failed: dict[int, Fault],
    ) -> list[float]:
        """Tell the agents the returns. A first fault in doing so is added to `failed`."""
        returns = forfeit(self._game, seating, match.earned(), failed) if failed else match.earned()
        for seat, player in players.items():
            if player.finishes and seat not in failed:
                try:
                    player.finish(match.observe(0, seat), tuple(returns))
                except Fault as fault:
                    if not failed:
                        failed[seat] = fault
                        returns = forfeit(self._game, seating, returns, failed)
        return returns


@lru_cache(maxsize=1_024)
def _streams(seed: int, seating: Seating) -> list[int]:
    seats = (stream("policy", seed, label, seat) for seat, label in enumerate(seating))
    return [stream("chance", seed), *seats]


def _fault_of(match: Match, seat: int, error: BaseException | None, answer: object) -> Fault:
    if error is None:
        return Fault.illegal(answer, match.observe(0, seat).legal_actions)
    return Fault.of(error)


def forfeit(
    game: Game, seating: Seating, earned: list[float], failed: Iterable[int]
) -> list[float]:
    """Offenders get the worst return. The others share the rest of a constant sum, if any.

    An offender's copies lose with it, or a forfeit could pay an entrant better than a fold.
    """
    labels = {seating[seat] for seat in failed}
    offenders = [seat for seat, label in enumerate(seating) if label in labels]
    others = game.num_players - len(offenders)
    if game.constant_sum is not None and others:
        earned = [(game.constant_sum - game.min_return * len(offenders)) / others] * len(earned)
    return [game.min_return if seat in offenders else paid for seat, paid in enumerate(earned)]
