"""Play a game that is only an environment. Its chance is its own, fixed by the seed of `reset`."""

from __future__ import annotations

import copy
import hashlib
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from arena.arrays import Features
from arena.games import TERMINAL, Game
from arena.observation import Observation
from arena_kernels.errors import ArenaError
from arena_kernels.states import States

MAX_STEPS = 10_000


def black_box_states(game: Game) -> States:
    idle: list[Any] = []  # environments are often slow to make, so finished ones are used again

    def start(seed: int) -> Episode:
        return Episode(game, idle.pop() if idle else game.env(), seed, idle)

    return States(start, game.num_players, game.num_actions, game.num_features)


def feature_space(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """The part of an observation space that is not the action mask."""
    has_mask = isinstance(space, spaces.Dict) and "action_mask" in space.spaces
    if isinstance(space, spaces.Dict) and has_mask:
        return spaces.Dict({key: part for key, part in space.items() if key != "action_mask"})
    return space


class RawSight(NamedTuple):
    raw: Any
    space: spaces.Space[Any]

    def features(self) -> Features:
        return np.array(spaces.flatten(self.space, self.raw), np.float32)

    def key(self) -> str:
        """A digest of this observation alone: an environment promises no perfect recall."""
        return hashlib.blake2b(self.features().tobytes(), digest_size=12).hexdigest()

    def view(self) -> Any:
        return copy.deepcopy(self.raw)


class Episode:
    """One game in an environment, with the methods of `State` except `clone`."""

    def __init__(self, game: Game, env: Any, seed: int, idle: list[Any]) -> None:
        self._game, self._env, self._idle = game, env, idle
        env.reset(seed=seed % 2**31)
        self._names = list(env.possible_agents)
        self._returns = [0.0] * game.num_players
        self._seen: list[Any] = [None] * game.num_players
        self._steps = 0
        self._next_turn()

    def _next_turn(self) -> None:
        """Collect rewards until a live agent must act. The last ones arrive on dead steps."""
        env = self._env
        while env.agents:
            self._seat: int = self._names.index(env.agent_selection)
            raw, reward, terminated, truncated, info = env.last()
            self._returns[self._seat] += float(reward)
            self._seen[self._seat] = raw
            if terminated or truncated:
                env.step(None)
            elif self._steps < MAX_STEPS:
                self._legal = self._read_mask(raw, info)
                return
            else:
                self._returns = self.returns()
                break
        self._seat = TERMINAL
        self._idle.append(env)

    def _read_mask(self, raw: Any, info: Any) -> tuple[int, ...]:
        holder = raw if isinstance(raw, dict) and "action_mask" in raw else info
        if "action_mask" in holder:
            return tuple(np.flatnonzero(holder["action_mask"]).tolist())
        return tuple(range(self._env.action_space(self._names[self._seat]).n))

    def current_player(self) -> int:
        return self._seat

    def legal_actions(self) -> tuple[int, ...]:
        return self._legal

    def apply(self, move: int) -> None:
        self._steps += 1
        self._env.step(move)
        self._next_turn()

    def returns(self) -> list[float]:
        """What `last()` has paid, and in mid-game what it still owes the seats that wait."""
        if self._seat == TERMINAL:
            return self._returns
        owed = self._env._cumulative_rewards
        return [
            paid + (0 if seat == self._seat else float(owed.get(name, 0)))
            for seat, (name, paid) in enumerate(zip(self._names, self._returns, strict=True))
        ]

    def _sight(self, seat: int, raw: Any) -> RawSight:
        return RawSight(raw, feature_space(self._env.observation_space(self._names[seat])))

    def features(self, seat: int) -> Features:
        return self._sight(seat, self._seen[seat]).features()

    def observe(self, seat: int) -> Observation:
        raw = self._seen[seat]
        if raw is None:  # a forfeit came before this seat's first turn
            raw = self._env.observe(self._names[seat])
        legal = self._legal if seat == self._seat else ()
        sight = self._sight(seat, copy.deepcopy(raw))
        return Observation(seat, legal, self._game.num_actions, sight)

    def clone(self) -> Episode:
        raise ArenaError(f"{self._game.spec} is a black box, whose positions cannot be copied")
