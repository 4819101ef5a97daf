"""Anticipatory mixing: one seat's play during one iteration."""

import numpy as np
from numpy.typing import NDArray

from arena_plugins.trainers.neural.episodes import Indices
from arena_plugins.trainers.neural.inputs import Answers, Rows, take
from arena_plugins.trainers.nfsp.config import NfspConfig


class Mixer:
    """An `Actor` that marks each step as `responding` or not.

    It keeps the best response's steps only, unless the learner is off-policy. PPO therefore never
    sees an action that the average policy took.
    """

    def __init__(
        self,
        response: Answers,
        average: Answers,
        actions: int,
        config: NfspConfig,
        rng: np.random.Generator,
    ) -> None:
        self._policies = {"response": response, "average": average}
        self._config, self._rng = config, rng
        self._for_the_game = rng.random(config.episodes) < config.eta
        self.steps = dict.fromkeys(self._policies, 0)
        self.totals = {name: np.zeros(actions) for name in self._policies}  # of probability
        self.entropy = 0.0  # summed over the best response's steps

    def __call__(self, rows: Rows, games: Indices) -> tuple[NDArray[np.float32], Indices]:
        if self._config.mixing == "episode":
            responding = self._for_the_game[games]
        else:
            responding = self._rng.random(len(games)) < self._config.eta
        places = {"response": np.flatnonzero(responding), "average": np.flatnonzero(~responding)}
        chances = np.empty((len(games), len(self.totals["average"])), np.float32)
        for name, own in places.items():
            if len(own):
                chances[own] = answers = self._policies[name](take(rows, own))
                self.steps[name] += len(own)
                self.totals[name] += np.einsum("ba->a", answers)
        drawn = chances[places["response"]]
        self.entropy -= float((drawn * np.log(drawn.clip(1e-30))).sum())
        rows["responding"] = responding
        off_policy = self._config.best_response == "dqn"
        return chances, np.arange(len(games)) if off_policy else places["response"]

    def statistics(self) -> dict[str, float]:
        pushes = self.steps["response"]
        figures = {
            "steps": sum(self.steps.values()),
            "pushes": pushes,
            "entropy": self.entropy / pushes if pushes else np.nan,
        }
        for name, totals in self.totals.items():
            shares = totals / (self.steps[name] or np.nan)
            figures |= {f"{name}_action_{k}": share for k, share in enumerate(shares.tolist())}
        return figures
