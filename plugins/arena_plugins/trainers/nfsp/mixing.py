"""NFSP's anticipatory dynamics: a seat mixes its best response with its average policy."""

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.learning.heads import best_actions, probabilities
from arena_kernels.learning.rows import copy_rows
from arena_plugins.trainers.neural.inputs import Answers, Inputs, take
from arena_plugins.trainers.nfsp.config import NfspConfig
from arena_plugins.trainers.nfsp.tally import Tally


class Mixer:
    """One seat's actor for one iteration. It marks the steps for the reservoir as `pushed`.

    It keeps the best response's steps only, unless the learner is off-policy. PPO therefore never
    sees an action that the average policy took. With probability `epsilon`, a step of the best
    response is uniform. `response` and `average` give their networks' outputs.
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
        self._policies = average, response
        self._inputs, self._epsilon, self._config, self._rng = inputs, epsilon, config, rng
        self._responds_in_game = rng.random(config.episodes) < config.eta
        self._explored = np.zeros(config.episodes, np.bool_)
        self.tally = Tally(inputs.game.num_actions)

    def __call__(self, turn: arena.Turn) -> NDArray[np.float32]:
        rows, legal, games = self._inputs.of(turn), turn.legal, turn.episodes
        if self._config.mixing == "episode":
            responding = self._responds_in_game[games]
        else:
            responding = self._rng.random(len(games)) < self._config.eta
        places = (~responding).nonzero()[0], (responses := responding.nonzero()[0])
        outputs = np.empty((len(legal), legal.shape[1] + 1), np.float32)
        for policy, own in enumerate(places):
            if len(own):
                copy_rows(outputs, own, self._policies[policy](take(rows, own)), None)
        chances = probabilities(outputs, legal)
        if self._config.best_response == "dqn":
            chances[responses] = best = best_actions(outputs[responses], legal[responses])
            self.tally.entropy -= float(np.log(best.max(axis=1)).sum())
        else:
            self.tally.entropy -= float(
                np.einsum("ba,ba->b", chances, outputs[:, :-1]) @ responding
            )
            turn.record(outputs=outputs)
            turn.keep(responses)
        self.tally.add(chances, responding)
        if self._epsilon:
            explore = responses[self._rng.random(len(responses)) < self._epsilon]
            chances[explore] = legal[explore] / legal[explore].sum(axis=1, keepdims=True)
            self._explored[games[explore]] = not self._config.push_exploration
        turn.record(pushed=(pushed := responding & ~self._explored[games]))
        self.tally.pushes += int(np.count_nonzero(pushed))
        return chances
