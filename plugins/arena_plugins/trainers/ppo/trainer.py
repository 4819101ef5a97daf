"""Each seat learns by PPO (Schulman et al. 2017) against one fixed opponent in all the others."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import arena
from arena_kernels.learning.heads import best_actions
from arena_plugins.trainers.neural.config import Count, Positive
from arena_plugins.trainers.neural.game_profile import profile_of
from arena_plugins.trainers.neural.inputs import Head
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.ppo import Ppo, PpoConfig
from arena_plugins.trainers.neural.trainer import NeuralTrainer, Part, decay_after


class ResponseConfig(PpoConfig):
    opponent: str = "random"  # a spec
    episodes: Count = 1_024  # for each seat, each iteration
    learning_rate: Positive = 0.003
    # Iteration t has the bonuses for exploring times (1 + t / this)^-1/2.
    exploration_decay_iterations: Count = 100


class PpoResponse(NeuralTrainer):
    """Learns a response to a fixed opponent.

    Its policy plays the likeliest action, since against a fixed opponent mixing gains nothing.
    """

    Config = ResponseConfig
    config: ResponseConfig
    presets = Path(__file__).with_name("presets")
    learns_a_response = True

    @classmethod
    def head(cls, config: Any) -> Head:
        return best_actions

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        super().check(game, config, device)
        config.check_learner("ppo")

    @classmethod
    def tuned_settings(cls, game: arena.Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        """In a long game, play fewer games an iteration, and learn more slowly."""
        profile = profile_of(game)
        if not profile.is_long:
            return {}
        return {
            "symmetric": profile.symmetric,
            "episodes": 96,
            "learning_rate": 0.002,
            "decay_iterations": 100,
            "ppo_batch_size": 512,
            "gae_lambda": 0.7,
            "entropy": 0.01,
            "log_barrier": 0.003,
            "exploration_decay_iterations": 1_000,
        }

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
        exploration = decay_after(self.iterations, config.exploration_decay_iterations)
        for seat, learner in enumerate(self.learners):
            episodes = arena.Episodes(
                self.game, config.episodes, seed=self.rng, opponent=self.opponent
            )
            played = episodes.play({seat: learner.actor(exploration)}, 0)[seat]
            steps = self.inputs.transitions(played)
            rate = config.learning_rate * self.decay
            metrics[f"loss_seat_{seat}"] = learner.update(steps, rate, self.rng, exploration)
        return metrics

    def policy(self) -> NetworkPolicy:
        return self.policy_of([learner.network for learner in self.learners])

    def parts(self) -> Mapping[str, Part]:
        return {f"seat_{seat}": learner for seat, learner in enumerate(self.learners)}
