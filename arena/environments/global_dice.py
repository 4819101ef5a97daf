"""Generators of their own for environments that draw from the global ones, as home-made ones do."""

import random
from typing import Any

import numpy as np
from pettingzoo.utils.wrappers import BaseWrapper

from arena.seeds import global_states, keeping_global_states, set_global_states


class OwnDice(BaseWrapper):  # type: ignore[misc]
    """Without this, a deal would depend on the agents and the other games in its process."""

    def _apart(self, call: Any, *arguments: Any) -> Any:
        with keeping_global_states():
            set_global_states(self._states)
            result = call(*arguments)
            self._states: tuple[Any, Any] = global_states()
        return result

    def reset(self, seed: int, options: None = None) -> None:
        self._states = random.Random(seed).getstate(), np.random.RandomState(seed).get_state()
        self._apart(lambda: self.env.reset(seed=seed))

    def step(self, action: Any) -> None:
        self._apart(self.env.step, action)

    def observe(self, agent: Any) -> Any:
        return self._apart(self.env.observe, agent)


def next_global_draws() -> tuple[float, float]:
    """They change whenever either generator is used or seeded."""
    with keeping_global_states():
        return random.random(), np.random.random()  # noqa: NPY002
