"""The base of trainers whose agent is an average policy, fitted to stored play."""

from collections.abc import Mapping, Sequence

import numpy as np

import arena
from arena_plugins.trainers.neural.config import NeuralConfig
from arena_plugins.trainers.neural.inputs import Actor, Rows, TreeInputs
from arena_plugins.trainers.neural.learner import AveragePolicy
from arena_plugins.trainers.neural.merged_memory import GrowingMemory, Memory, MergedMemory
from arena_plugins.trainers.neural.mirror_descent import MirrorConfig, MirrorDescent
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.reservoir import Reservoir
from arena_plugins.trainers.neural.trainer import NeuralTrainer, Part
from arena_plugins.trainers.neural.traversals import Mode, Traverser


class AveragingTrainer(NeuralTrainer):
    config: NeuralConfig

    def setup(self) -> None:
        super().setup()
        self._even_draws: dict[str, Part] = {}
        # The seats that have networks and memories of their own.
        self.owners = self.seats[: 1 if self.config.shared_network else None]
        self.averages = [
            AveragePolicy(self.network(), self.inputs, seat, self.config.optimizer)
            for seat in self.averaged_seats()
        ]

    def averaged_seats(self) -> Sequence[int]:
        """Those that have an average policy."""
        return self.owners

    def wants_tree(self) -> bool:
        """The tree's rows are numbered for each seat, so one network cannot mix them."""
        return self.config.use_tree and not self.config.shared_network

    def episodes(self, count: int) -> arena.Episodes:
        use_tree = isinstance(self.inputs, TreeInputs)
        return arena.Episodes(self.game, count, seed=self.rng, use_tree=use_tree)

    def start_traversals(self, mode: Mode) -> None:
        even_seed = self.new_seed() if self.config.even_draws else None
        self.traverser = Traverser(self.inputs, mode, even_seed)
        if self.config.even_draws:
            self._even_draws = {"even_draws": self.traverser}

    def mirror_descent(self, seat: int, config: MirrorConfig) -> MirrorDescent:
        memory = self.memory(seat, merged=config.merge_samples)
        return MirrorDescent(self.network(), self.traverser, memory, seat, config, self.scale)

    def parts(self) -> Mapping[str, Part]:
        return self._even_draws

    def self_play(self, episodes: arena.Episodes, actors: Sequence[Actor]) -> list[Rows]:
        """This iteration's steps for each owner, from an actor for each owner or for each seat."""
        by_seat = {seat: actors[seat % len(actors)] for seat in self.seats}
        if self.config.shared_network:
            return [self.inputs.transitions(episodes.play_together(by_seat, self.iterations))]
        return list(map(self.inputs.transitions, episodes.play(by_seat, self.iterations).values()))

    def memory(self, seat: int, *, merged: bool) -> Memory:
        capacity, actions = self.config.memory_capacity, self.game.num_actions
        if not merged:
            return Reservoir(capacity, self.config.memory_floor)
        if isinstance(self.inputs, TreeInputs):
            return MergedMemory(len(self.inputs.tables[seat]["legal"]), actions)
        return GrowingMemory(capacity, actions, self.config.memory_floor)

    def remember_play(self, memory: Memory, rows: Rows, power: float) -> None:
        """Add observations with their `target`. Iteration t weighs t to that power."""
        weights = np.full(len(rows["target"]), (self.iterations + 1.0) ** power)
        memory.add(rows | {"weight": weights}, self.rng)

    def imitate(self, seat: int, memory: Memory) -> float:
        """Train a seat's average policy on its memory of play, and return the loss."""
        config = self.config
        batches = memory.batches(config.policy_batch_size, config.policy_steps, self.rng)
        rate = config.policy_learning_rate * self.decay
        smoothing = 1 / (1 + config.smoothed_share * self.iterations)
        if not config.smoothed_share:  # about the last tenth of the run, up to 100 iterations
            smoothing = max(10 / (self.iterations + 10), 0.01)
        return self.averages[seat].imitate(batches, rate, smoothing)

    def policy(self) -> NetworkPolicy:
        return self.policy_of([each.smoothed for each in self.averages])
