"""RNG isolation: an environment that uses the global generators gets its own copy of them."""

import random
from typing import Any

import numpy as np
from pettingzoo.utils.wrappers import BaseWrapper

from arena.core.seeds import global_states, keeping_global_states, set_global_states


class IsolatedRng(BaseWrapper):  # type: ignore[misc]
    """Without this, a deal would depend on the agents and the other games in its process."""

    def _isolated(self, call: Any, *arguments: Any) -> Any:
        with keeping_global_states():
            set_global_states(self._states)
            result = call(*arguments)
            self._states: tuple[Any, Any] = global_states()
        return result

    def reset(self, seed: int, options: None = None) -> None:
        self._states = random.Random(seed).getstate(), np.random.RandomState(seed).get_state()
        self._isolated(lambda: self.env.reset(seed=seed))

    def step(self, action: Any) -> None:
        self._isolated(self.env.step, action)

    def observe(self, agent: Any) -> Any:
        return self._isolated(self.env.observe, agent)


def next_global_draws() -> tuple[float, float]:
    """They change whenever either generator is used or seeded."""
    with keeping_global_states():
        return random.random(), np.random.random()  # noqa: NPY002
