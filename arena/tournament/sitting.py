"""One seating's games, one at a time, and the rules for forfeits."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from arena.games import Game
from arena.hosting.contract import Chair, Fault, Player
from arena.seeds import BLOCK
from arena.tournament.batches import policy_actions
from arena.tournament.schedule import Seating
from arena_kernels.rollouts import Match

ONLY_GAME = np.zeros(1, np.intp)


class Sitting:
    """Lasts for one block. The seats in `seeds` are agents, and the other `chairs` policies."""

    def __init__(
        self,
        game: Game,
        seating: Seating,
        match: Match,
        chairs: Mapping[int, Chair],
        seeds: Mapping[int, int],
    ) -> None:
        self._game, self._seating, self._match = game, seating, match
        self._chairs, self._seeds = chairs, seeds
        self._players: dict[int, Player] = {}
        self._unfit: dict[int, Fault] = {}
        self._finishing = False
        self._actors: list[Callable[[Any], object]] = [
            partial(self._ask_policy, seat) for seat in range(len(seating))
        ]

    def play(self, deal: int) -> dict[int, Fault]:
        """Play a deal and keep it on the match's sheet. Returns the offenders, by seat."""
        match, players = self._match, self._players
        failed: dict[int, Fault] = {}
        for seat in self._seeds:
            try:
                (players.get(seat) or self._hire(seat)).reset(deal % BLOCK)
            except Fault as fault:
                failed[seat] = fault
        if failed:
            match.deal(deal)
        elif mishap := match.play(deal, self._actors):
            failed[mishap[0]] = self._fault_of(*mishap)
        match.keep(0, self._settle(failed) if failed or self._finishing else None)
        return failed

    def _hire(self, seat: int) -> Player:
        """An agent that fails to start is not tried again with the same seed."""
        if seat in self._unfit:
            raise self._unfit[seat]
        try:
            player = self._players[seat] = self._chairs[seat].player(seat, self._seeds[seat])
        except Fault as fault:
            self._unfit[seat] = fault
            raise
        self._actors[seat] = player.act
        self._finishing |= player.finishes
        return player

    def _ask_policy(self, seat: int, observation: object) -> object:
        return policy_actions(self._chairs[seat].ask, self._match, ONLY_GAME)[0]

    def _fault_of(self, seat: int, error: BaseException | None, answer: object) -> Fault:
        if error is None:
            return Fault.illegal(answer, self._match.observe(0, seat).legal_actions)
        if seat in self._players:
            return self._players[seat].blame(error)
        if isinstance(error, Fault):
            return error
        raise error

    def _settle(self, failed: dict[int, Fault]) -> list[float]:
        """Tell the agents the returns. A first fault in doing so is added to `failed`."""
        returns = self._match.earned()
        if failed:
            returns = forfeit(self._game, self._seating, returns, failed)
        for seat, player in list(self._players.items()):
            fault = failed.get(seat)
            if player.finishes and not fault:
                try:
                    player.finish(self._match.observe(0, seat), tuple(returns))
                except Fault as late:
                    fault = late
                    if not failed:
                        failed[seat] = late
                        returns = forfeit(self._game, self._seating, returns, failed)
            if fault and fault.fatal:
                del self._players[seat]
        return returns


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
