"""The base of Deep CFR and NFSP: the agent is an average policy, fitted to stored play."""

from typing import Any

from arena_plugins.trainers.neural.config import NeuralConfig
from arena_plugins.trainers.neural.learner import AveragePolicy
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.trainer import NeuralTrainer


class AveragingTrainer(NeuralTrainer):
    config: NeuralConfig

    def setup(self) -> None:
        super().setup()
        self.averages = [AveragePolicy(self.network(), self.inputs, seat) for seat in self.seats]

    def wants_tree(self) -> bool:
        return self.config.use_tree

    def imitate(self, seat: int, memory: Any) -> float:
        """Train a seat's average policy on its memory of play, and return the loss."""
        config = self.config
        batches = memory.batches(config.policy_batch_size, config.policy_steps, self.rng)
        rate = config.policy_learning_rate * self.decay
        return self.averages[seat].imitate(batches, rate, self.iterations + 1)

    def policy(self) -> NetworkPolicy:
        return NetworkPolicy(self.game, [each.smoothed for each in self.averages], self.head)
