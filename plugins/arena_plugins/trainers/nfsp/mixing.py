"""NFSP's anticipatory dynamics: a seat mixes its best response with its average policy."""

import numpy as np
from numpy.typing import NDArray

import arena
from arena_plugins.trainers.neural.inputs import Answers, Inputs, take
from arena_plugins.trainers.nfsp.config import NfspConfig


class Mixer:
    """One seat's actor for one iteration. It marks the steps for the reservoir as `pushed`.

    It keeps the best response's steps only, unless the learner is off-policy. PPO therefore never
    sees an action that the average policy took. With probability `epsilon`, a step of the best
    response is uniform.
    """

    def __init__(
        self,
        response: Answers,
        average: Answers,
        inputs: Inputs,
        epsilon: float,
        config: NfspConfig,
        rng: np.random.Generator,
    ) -> None:
        self._policies = {"response": response, "average": average}
        self._inputs, self._epsilon, self._config, self._rng = inputs, epsilon, config, rng
        self._responds_in_game = rng.random(config.episodes) < config.eta
        self._explored = np.zeros(config.episodes, np.bool_)
        self._steps = dict.fromkeys(self._policies, 0)
        self._totals = dict.fromkeys(self._policies, np.zeros(1))  # of each action's probability
        self._entropy = 0.0  # summed over the best response's steps
        self._pushes = 0

    def __call__(self, turn: arena.Turn) -> NDArray[np.float32]:
        rows, legal, games = self._inputs.of(turn), turn.legal, turn.episodes
        if self._config.mixing == "episode":
            responding = self._responds_in_game[games]
        else:
            responding = self._rng.random(len(games)) < self._config.eta
        places = {"response": np.flatnonzero(responding), "average": np.flatnonzero(~responding)}
        chances = np.empty(legal.shape, np.float32)
        for name, own in places.items():
            if len(own):
                chances[own] = answers = self._policies[name](take(rows, own))
                self._steps[name] += len(own)
                self._totals[name] = self._totals[name] + np.einsum("ba->a", answers)
                if name == "response":
                    self._entropy -= float((answers * np.log(answers.clip(1e-30))).sum())
        if self._epsilon:
            explore = places["response"][self._rng.random(len(places["response"])) < self._epsilon]
            chances[explore] = legal[explore] / legal[explore].sum(axis=1, keepdims=True)
            self._explored[games[explore]] = not self._config.push_exploration
        turn.record(pushed=(pushed := responding & ~self._explored[games]))
        self._pushes += int(np.count_nonzero(pushed))
        if self._config.best_response != "dqn":
            turn.keep(places["response"])
        return chances

    def statistics(self, actions: int) -> dict[str, float]:
        figures = {
            "steps": sum(self._steps.values()),
            "pushes": self._pushes,
            "entropy": self._entropy / (self._steps["response"] or np.nan),
        }
        for name, totals in self._totals.items():
            shares = np.broadcast_to(totals / (self._steps[name] or np.nan), actions)
            figures |= {f"{name}_action_{k}": share for k, share in enumerate(shares.tolist())}
        return figures
