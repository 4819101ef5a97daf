"""A game that is only a PettingZoo environment. It draws its own chance, from `reset`'s seed."""

from __future__ import annotations

import copy
import hashlib
import random
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo.utils import wrappers

from arena.core.arrays import Features
from arena.core.observation import Observation
from arena.core.rng_isolation import IsolatedRng, next_global_draws
from arena.core.seeds import keeping_global_states
from arena.core.states import TERMINAL
from arena_kernels.errors import ArenaError

if TYPE_CHECKING:
    from arena.core.games import Game

TRIAL_STEPS = 50  # to see whether an environment uses the global generators
# These only check what we check ourselves, and take half the time of a small game.
GUARDS = (
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.OrderEnforcingWrapper,
    wrappers.TerminateIllegalWrapper,
)


class Seat(NamedTuple):
    """What is fixed about one of an environment's agents."""

    name: Any
    first_action: int  # its own number for our action 0
    actions: tuple[int, ...]
    space: spaces.Space[Any] | None  # of its features; None if they cannot be flattened

    @property
    def num_features(self) -> int:
        return spaces.flatdim(self.space) if self.space is not None else 0


def seats_of(env: Any) -> list[Seat]:
    if not getattr(env, "possible_agents", None):
        raise ArenaError("the environment has no possible_agents, so its seats are unknown")
    seats = []
    for name in env.possible_agents:
        actions, space = env.action_space(name), env.observation_space(name)
        if not isinstance(actions, spaces.Discrete):
            kind = "continuous" if isinstance(actions, spaces.Box) else "not one number"
            raise ArenaError(
                f"{name}'s actions are {kind}: {actions}. Only Discrete actions can be played."
            )
        if isinstance(space, spaces.Dict):
            space = spaces.Dict([part for part in space.items() if part[0] != "action_mask"])
        space = space if space.is_np_flattenable else None
        seats.append(Seat(name, int(actions.start), tuple(range(actions.n)), space))
    return seats


class Environments:
    """A game's environments. They are often slow to make, so finished ones are used again."""

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        self.game, self._render_mode = game, render_mode
        self.idle = [self._make()]
        self.seats = seats_of(self.idle[0])
        self.numbers = {seat.name: number for number, seat in enumerate(self.seats)}

    def rendered(self) -> Environments:
        """Others, whose episodes print as the environment draws them in text, if it can."""
        modes = getattr(self.game.env(), "metadata", {}).get("render_modes", ())
        return Environments(self.game, "ansi" if "ansi" in modes else None)

    def start(self, seed: int) -> Episode:
        shared = self._draws_globally
        env = self.idle.pop() if self.idle else self._make()
        return Episode(
            self, IsolatedRng(env) if shared and type(env) is not IsolatedRng else env, seed
        )

    @cached_property
    def _draws_globally(self) -> bool:
        with keeping_global_states():
            before, rng = next_global_draws(), random.Random(0)
            episode = Episode(self, self._make(), 0)
            for _ in range(TRIAL_STEPS):
                if episode.current_player() != TERMINAL and episode.legal_actions():
                    episode.apply(rng.choice(episode.legal_actions()))
            return next_global_draws() != before

    def _make(self) -> Any:
        env = self.game.env(self._render_mode) if self._render_mode else self.game.env()
        while type(env) in GUARDS:
            env = env.env
        return env


class RawSource(NamedTuple):
    raw: Any
    space: spaces.Space[Any] | None
    size: int

    def features(self) -> Features:
        """Seats with smaller observations than others are padded with zeros."""
        row = np.zeros(self.size, np.float32)
        if self.space is not None and self.raw is not None:
            flat = np.asarray(spaces.flatten(self.space, self.raw))
            row[: len(flat)] = flat
        return row

    def key(self) -> str:
        """A digest of this observation alone: an environment promises no perfect recall."""
        data = repr(self.raw).encode() if self.space is None else self.features().tobytes()
        return hashlib.blake2b(data, digest_size=12).hexdigest()

    def view(self) -> Any:
        return _copied(self.raw)


def _copied(raw: Any) -> Any:
    """`deepcopy` alone would take longer than a step of a small game."""
    if type(raw) is np.ndarray:
        return raw.copy()
    if type(raw) is dict:
        return {name: _copied(part) for name, part in raw.items()}
    return copy.deepcopy(raw)


class Episode:
    """One game in an environment, with the methods of `State` except `clone`."""

    def __init__(self, pool: Environments, env: Any, seed: int) -> None:
        self._pool, self._game, self._seats, self._env = pool, pool.game, pool.seats, env
        env.reset(seed=seed % 2**31)
        self._turns = iter(env.agent_iter())
        self._returns = [0.0] * len(self._seats)
        self._seen: list[Any] = [None] * len(self._seats)
        self._steps_left = self._game.max_steps
        self._next_turn()

    def _next_turn(self) -> None:
        """Collect rewards until a live agent must act. The last ones arrive on dead steps."""
        env = self._env
        for name in self._turns:
            seat = self._seat = self._pool.numbers[name]
            raw, reward, terminated, truncated, info = env.last()
            self._returns[seat] += float(reward)
            env._cumulative_rewards[name] = 0  # one that was Parallel keeps it until the round ends
            self._seen[seat] = raw = _copied(raw)
            if terminated or truncated:
                env.step(None)
                continue
            if not self._steps_left:
                self._returns = self.returns()
                break
            holder = raw if isinstance(raw, dict) and "action_mask" in raw else info
            mask = holder.get("action_mask")
            self._legal: tuple[int, ...] = (
                self._seats[seat].actions
                if mask is None
                else tuple(np.asarray(mask).nonzero()[0].tolist())
            )
            return
        self._seat = TERMINAL
        self._pool.idle.append(env)

    def current_player(self) -> int:
        return self._seat

    @property
    def truncated(self) -> bool:
        return not self._steps_left

    def legal_actions(self) -> tuple[int, ...]:
        return self._legal

    def apply(self, move: int) -> None:
        self._steps_left -= 1
        self._env.step(self._seats[self._seat].first_action + move)
        self._next_turn()

    def returns(self) -> list[float]:
        """What `last()` has paid, and in mid-game what it still owes the seats that wait."""
        if self._seat == TERMINAL:
            return self._returns
        owed = self._env._cumulative_rewards
        return [
            paid + float(owed.get(seat.name, 0))
            for seat, paid in zip(self._seats, self._returns, strict=True)
        ]

    def features(self, seat: int) -> Features:
        return self.observe(seat).features

    def observe(self, seat: int) -> Observation:
        raw, game = self._seen[seat], self._game
        if raw is None and self._seat != TERMINAL and self._seats[seat].name in self._env.agents:
            # A forfeit came before this seat's first turn.
            raw = _copied(self._env.observe(self._seats[seat].name))
        source = RawSource(raw, self._seats[seat].space, game.num_features)
        return Observation(
            seat, self._legal if seat == self._seat else (), game.num_actions, source
        )

    def move_name(self, move: int) -> str:
        return self._game.action_name(move)

    def __str__(self) -> str:
        draws = getattr(self._env, "render_mode", None) == "ansi"
        return str(self._env.render() or "") if draws else ""

    def clone(self) -> Episode:
        raise ArenaError(f"{self._game.spec} is a black box, whose positions cannot be copied")
