"""Each seat learns by PPO (Schulman et al. 2017) against one fixed opponent in all the others."""

import copy
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena_kernels.sampling.rollouts import Rollouts
from arena_plugins.trainers.neural.config import Count, NetworkConfig, Positive
from arena_plugins.trainers.neural.episodes import Indices, play_episodes
from arena_plugins.trainers.neural.inputs import Answers, Rows
from arena_plugins.trainers.neural.networks import best_actions
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.ppo import Ppo, PpoConfig
from arena_plugins.trainers.neural.trainer import NeuralTrainer, Part


class ResponseConfig(NetworkConfig, PpoConfig):
    opponent: str = "random"  # a spec
    episodes: Count = 1_024  # for each seat, each iteration
    learning_rate: Positive = 0.003
    # Iteration t has the bonuses for exploring times (1 + t / this)^-1/2.
    exploration_decay_iterations: Count = 100


class PpoResponse(NeuralTrainer):
    """Its policy plays the likeliest action: against a fixed opponent, mixing gains nothing."""

    Config = ResponseConfig
    config: ResponseConfig
    presets = Path(__file__).with_name("presets")
    head = staticmethod(best_actions)
    learns_a_response = True

    @classmethod
    def default_iterations(cls, config: ResponseConfig) -> int:
        return 200

    def setup(self) -> None:
        super().setup()
        self.learners = [
            Ppo(self.network(), self.inputs, seat, self.config, self.scale) for seat in self.seats
        ]

    def respond_to(self, opponent: Any) -> None:
        self.opponent = opponent

    def iterate(self, iteration: int) -> Mapping[str, float]:
        config = self.config
        metrics: dict[str, float] = {}
        exploration = (1 + self.iterations / config.exploration_decay_iterations) ** -0.5
        for seat, learner in enumerate(self.learners):
            streams = [self.new_seed() for _ in range(self.game.num_players + 1)]
            games = Rollouts(self.game.states(), config.episodes, streams)
            actors = {seat: partial(_keep_all, learner.behaviour())}
            others = [other for other in self.seats if other != seat]
            moves = self.opponent.moves(games, others, self.new_seed())
            steps = play_episodes(games, range(config.episodes), self.inputs, actors, moves)
            rate = config.learning_rate * self.decay
            metrics[f"loss_seat_{seat}"] = learner.update(steps[seat], rate, self.rng, exploration)
        return metrics

    def policy(self) -> NetworkPolicy:
        networks = [copy.deepcopy(learner.network) for learner in self.learners]
        return NetworkPolicy(self.game, networks, self.head)

    def parts(self) -> Mapping[str, Part]:
        return {f"seat_{seat}": learner for seat, learner in enumerate(self.learners)}


def _keep_all(behaviour: Answers, rows: Rows, games: Indices) -> tuple[NDArray[Any], Indices]:
    return behaviour(rows), np.arange(len(games))
