"""One seat of a game, against fixed opponents, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from arena.arrays import BoolArray, Features
from arena.environments.tree_env import feature_box
from arena.games import TERMINAL, Game, TreeGame
from arena.hosting.contract import Fault
from arena.hosting.local import LocalHost, LocalPlayer
from arena.loading.agents import read_candidate
from arena.loading.games import load_game
from arena.seeds import BLOCK, MAX_SEED
from arena_kernels.errors import ArenaError, whole_number
from arena_kernels.rollouts import Match

MAX_DEALS_WITHOUT_A_TURN = 1_000


def gym_env(game: Game | str, opponents: Any, *, seat: int | None = 0) -> gymnasium.Env[Any, Any]:
    """`opponents` is one spec, class or object for all other seats, or a list with one for each.

    With `seat=None`, each episode is in a random seat.
    """
    return SeatEnv(load_game(game), opponents, seat)


class SeatEnv(gymnasium.Env[Any, np.integer]):
    """Observations are the features. `action_masks()` and `info["action_mask"]` say what is legal.

    An illegal action forfeits: the episode ends, and its rewards add up to the game's worst return.
    """

    def __init__(self, game: Game, opponents: Any, seat: int | None) -> None:
        self.game, others = game, game.num_players - 1
        self._fixed_seat = seat if seat is None else whole_number("seat", seat, 0, others)
        listed = isinstance(opponents, list | tuple)
        if listed and len(opponents) != others:
            raise ArenaError(f"{game.spec} needs {others} opponents, not {len(opponents)}")
        candidates = [read_candidate(each, game) for each in (opponents if listed else [opponents])]
        self._hosts = [(each.label, LocalHost(each.source(game), game)) for each in candidates]
        self._hosts *= 1 if listed else others
        self.observation_space = feature_box(game)
        self.action_space = gymnasium.spaces.Discrete(game.num_actions)
        self._deal, self._over = BLOCK, True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Features, dict[str, Any]]:
        """A game that ends before our first turn is passed over."""
        super().reset(seed=seed)
        if seed is not None:
            self._deal = BLOCK
        for _ in range(MAX_DEALS_WITHOUT_A_TURN):
            self._begin()
            if not self._over:
                return self._seen.features, self._info()
        raise ArenaError(f"seat {self._seat} never gets a turn against these opponents")

    def _begin(self) -> None:
        """As in a tournament, the opponents are made afresh for each block of games."""
        seats = self.game.num_players
        self._deal += 1
        if self._deal >= BLOCK:
            streams = self.np_random.integers(MAX_SEED, size=seats + 1).tolist()
            self._match = Match(self.game.states(), streams, None, None, ())
            self._hired: dict[tuple[int, int], LocalPlayer] = {}
            self._deal = 0
        fixed = self._fixed_seat
        self._seat = int(self.np_random.integers(seats)) if fixed is None else fixed
        self._match.deal(self._deal)
        self._paid, self._moves = 0.0, 0
        for seat in self._others():
            self._tell(seat, "reset", self._deal)
        self._play_to_our_turn()

    def _others(self) -> list[int]:
        return [seat for seat in range(self.game.num_players) if seat != self._seat]

    def _tell(self, seat: int, method: str, *arguments: Any) -> Any:
        number = self._others().index(seat)
        label, host = self._hosts[number]
        try:
            if (number, seat) not in self._hired:
                seed = int(self.np_random.integers(MAX_SEED))
                self._hired[number, seat] = LocalPlayer(host.factory(), self.game, seat, seed)
            return getattr(self._hired[number, seat], method)(*arguments)
        except Fault as fault:
            raise ArenaError(f"the opponent {label}: {fault.cause}") from fault.__cause__

    def _move(self, action: int) -> None:
        self._match.move(action)
        self._moves += 1

    def _play_to_our_turn(self) -> None:
        match = self._match
        while (seat := int(match.players[0])) not in (self._seat, TERMINAL):
            self._move(self._tell(seat, "checked_act", match.observe(0, seat)))
        self._seen, self._over = match.observe(0, self._seat), seat == TERMINAL
        if self._over:
            for seat in self._others():
                self._tell(seat, "finish", match.observe(0, seat), tuple(match.earned()))

    def step(self, action: np.integer) -> tuple[Features, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        legal = int(action) in self._seen.legal_actions
        if legal:
            self._move(int(action))
            self._play_to_our_turn()
        else:
            self._seen, self._over = self._match.observe(0, self._seat), True
        earned = self._match.earned()[self._seat] if legal else self.game.min_return
        reward, self._paid = earned - self._paid, earned
        cut_off = not isinstance(self.game, TreeGame) and self._moves >= self.game.max_steps
        info = self._info() | {"illegal": not legal}
        return self._seen.features, reward, self._over and not cut_off, cut_off, info

    def action_masks(self) -> BoolArray:
        mask: BoolArray = self._seen.legal.copy()
        return mask

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self._seen.legal.astype(np.int8), "seat": self._seat}
