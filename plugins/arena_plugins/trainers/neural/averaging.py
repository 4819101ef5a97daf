"""The base of trainers whose agent is an average policy, fitted to stored play."""

from arena_plugins.trainers.neural.config import NeuralConfig
from arena_plugins.trainers.neural.inputs import TreeInputs
from arena_plugins.trainers.neural.learner import AveragePolicy
from arena_plugins.trainers.neural.merged_memory import GrowingMemory, Memory, MergedMemory
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.reservoir import Reservoir
from arena_plugins.trainers.neural.trainer import NeuralTrainer


class AveragingTrainer(NeuralTrainer):
    config: NeuralConfig

    def setup(self) -> None:
        super().setup()
        self.averages = [
            AveragePolicy(self.network(), self.inputs, seat, self.config.optimizer)
            for seat in self.seats
            if self.wants_averages()
        ]

    def wants_averages(self) -> bool:
        return True

    def wants_tree(self) -> bool:
        return self.config.use_tree

    def memory(self, seat: int, *, merged: bool) -> Memory:
        capacity, actions = self.config.memory_capacity, self.game.num_actions
        if not merged:
            return Reservoir(capacity)
        if isinstance(self.inputs, TreeInputs):
            return MergedMemory(len(self.inputs.tables[seat]["legal"]), actions)
        return GrowingMemory(capacity, actions)

    def imitate(self, seat: int, memory: Memory) -> float:
        """Train a seat's average policy on its memory of play, and return the loss."""
        config = self.config
        batches = memory.batches(config.policy_batch_size, config.policy_steps, self.rng)
        rate = config.policy_learning_rate * self.decay
        return self.averages[seat].imitate(batches, rate, self.iterations + 1)

    def policy(self) -> NetworkPolicy:
        return self.policy_of([each.smoothed for each in self.averages])
