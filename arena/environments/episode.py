"""One game in a PettingZoo environment."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from math import isclose, isfinite
from typing import Any

import numpy as np

from arena.core.actions import JsonAction
from arena.core.observation import Observation
from arena.core.states import TERMINAL
from arena.environments.pool import Environments
from arena.environments.seats import RawSource, copied
from arena.support.arrays import Features
from arena.support.errors import FOREIGN_FAILURES
from arena.support.rng_isolation import GlobalWatch, IsolatedRng
from arena_kernels.errors import ArenaError

MAX_DEAD_STEPS = 1_000  # in a row


class Episode:
    """A game in progress, like a `State` without `clone`. By default it borrows an `env`."""

    def __init__(self, pool: Environments, seed: int, env: Any = None) -> None:
        self._pool, self._game, self._seats = pool, pool.game, pool.seats
        self._seed, self._borrowed = seed % 2**31, env is None
        self._moves: list[Any] = []
        self._errors: list[ArenaError] = []
        self.rng: IsolatedRng | None = None
        watched = not pool.isolates and (pool.game._may_draw_globally or not pool.is_tried)
        self._watch = GlobalWatch() if watched else None
        self.env, self._age = pool.take(self._seed) if env is None else (env, 0)
        self._start()
        if self._age and not pool.new_state.holds_for(self.env):
            self.env, self._age = pool.make(0), 0
            self._start()
        if self._borrowed and pool.lifetime > 1 and not self._age:
            pool.new_state.add(self.env)
        self._give_back()

    def _start(self) -> None:
        try:
            if self._pool.isolates or self._draws(self._reset, self._seed):
                self._play_isolated()
        except FOREIGN_FAILURES as error:
            raise self._pool.failure("reset", error) from error

    def apply(self, move: Any) -> None:
        """`move` is an action's number, or where actions are open, an element of the space."""
        self._moves.append(move)
        try:
            if self.rng:
                self.rng.run(self._step, move)
            elif self._draws(self._step, move):
                self.env = self._pool.make(self._seed)
                self._play_isolated()
        except FOREIGN_FAILURES as error:
            raise self._pool.failure(f"action {move!s:.100}", error) from error
        if self._seat == TERMINAL:
            self._give_back()

    def _draws(self, call: Callable[[Any], None], argument: Any) -> bool:
        """Make the call, and say whether it was seen to use a global generator."""
        if self._watch:
            return self._watch.draws(call, argument)
        call(argument)
        return False

    def _play_isolated(self) -> None:
        """Play the game again from its start, with its own copies of the global generators."""
        self._pool.isolates, self.rng = True, IsolatedRng(self._seed, self._pool.shared)
        self.rng.run(self._reset, self._seed)
        for move in self._moves:
            self.rng.run(self._step, move)

    def _give_back(self) -> None:
        if self._seat == TERMINAL and self._borrowed and self._age + 1 < self._pool.lifetime:
            self._pool.idle.append((self.env, self._age + 1))

    def _reset(self, seed: int) -> None:
        env, seats = self.env, len(self._seats)
        self._pool.reset(env, seed)
        if not env.agents:
            raise ArenaError(
                "reset() left no agents. Set self.agents to a copy of possible_agents."
            )
        self._turns = iter(env.agent_iter())
        self._paid, self._ever_paid = [0.0] * seats, False  # by `last()`
        self._posted = [0.0] * seats  # the sums of `env.rewards`
        self._seen: list[Any] = [None] * seats
        self.truncated = [False] * seats  # whose game was cut short
        self._steps_left = self._game.max_steps
        self._next_turn()

    def _step(self, move: Any) -> None:
        self._steps_left -= 1
        numbering = self._seats[self._seat].numbering
        self.env.step(numbering.element(move) if numbering else copied(move))
        self._next_turn()

    def _next_turn(self) -> None:
        """Collect rewards until a live agent must act. The last ones arrive on dead steps."""
        env, dead_steps = self.env, 0
        self._add(getattr(env, "rewards", {}), self._posted)
        for name in self._turns:
            if (seat := self._pool.numbers.get(name)) is None:
                raise ArenaError(f"it selected {name!r}, which is not in its possible_agents")
            raw, reward, terminated, truncated, self.info = env.last()
            if type(reward) is not int or reward:
                self._paid[seat] += (amount := _amount(name, reward))
                self._ever_paid |= amount != 0
                env._cumulative_rewards[name] = 0  # one that was Parallel keeps it for the round
            self._seen[seat] = raw = copied(raw)
            if terminated or truncated:
                self.truncated[seat] = bool(truncated and not terminated)
                if (dead_steps := dead_steps + 1) > MAX_DEAD_STEPS:
                    raise ArenaError(
                        f"{name} is done, but is selected again and again. For such an agent, "
                        "step() must call self._was_dead_step(action)."
                    )
                env.step(None)
            elif self._steps_left:
                self._seat, self._legal = seat, self._seats[seat].legal_actions(raw, self.info)
                return
            else:
                for number, each in enumerate(self._seats):
                    self.truncated[number] |= each.name in env.agents
                break
        self._seat, self._returns = TERMINAL, self._earned()
        if self._returns != self._posted or not self._ever_paid:
            self._compare_rewards()

    def _add(self, rewards: Mapping[Any, Any], totals: list[float]) -> None:
        for name, reward in rewards.items():
            if (type(reward) is not int or reward) and name in self._pool.numbers:
                totals[self._pool.numbers[name]] += _amount(name, reward)

    def _earned(self) -> list[float]:
        """Each seat's return: what `last()` has paid and owes, or else `env.rewards`."""
        earned = self._paid.copy()
        self._add(self.env._cumulative_rewards, earned)
        self._ever_paid |= any(earned)
        return earned if self._ever_paid else self._posted.copy()

    def _compare_rewards(self) -> None:
        pairs = zip(self._returns, self._posted, strict=True)
        if not self._ever_paid and any(self._posted):
            self._pool.flaw(
                "last() pays nothing, so its returns are the sums of env.rewards. Call "
                "self._accumulate_rewards() at the end of step()."
            )
        elif not all(isclose(*pair, rel_tol=1e-4, abs_tol=1e-4) for pair in pairs):
            self._pool.flaw(
                "env.rewards and last() disagree, and its returns are what last() pays. Every "
                "step() must set all rewards anew, then call self._accumulate_rewards()."
            )

    def current_player(self) -> int:
        return self._seat

    def legal_actions(self) -> tuple[int, ...] | None:
        return self._legal

    def returns(self) -> list[float]:
        if self._errors:
            raise self._errors[0]
        return self._returns if self._seat == TERMINAL else self._earned()

    def features(self, seat: int) -> Features:
        return self.observe(seat).features

    def observe(self, seat: int) -> Observation:
        raw, game, agent = self._seen[seat], self._game, self._seats[seat]
        if raw is None and self._seat != TERMINAL and agent.name in self.env.agents:
            # A forfeit came before this seat's first turn.
            rng = IsolatedRng(self._seed, self._pool.shared)
            raw = copied(rng.run(self.env.observe, agent.name))
        source = RawSource(raw, agent, game, self._errors)
        legal = self._legal if seat == self._seat else () if agent.numbering else None
        return Observation(seat, legal, game.num_actions, source)

    def move_name(self, move: Any) -> str:
        if self._game.has_open_actions:
            return move if isinstance(move, str) else JsonAction.of(move).decode()
        return self._game.action_name(move)

    def __str__(self) -> str:
        draws = getattr(self.env, "render_mode", None) == "ansi"
        return str(self.env.render() or "") if draws else ""

    def clone(self) -> Episode:
        raise ArenaError(f"{self._game.spec} is a black box, whose positions cannot be copied")


def _amount(name: Any, reward: Any) -> float:
    if isinstance(reward, int | float | np.number) and isfinite(reward):
        return float(reward)
    with suppress(TypeError, ValueError):
        if isfinite(number := np.asarray(reward).item()):
            return float(number)
    raise ArenaError(f"{name}'s reward is {reward!r:.100}. It must be one finite number.")
