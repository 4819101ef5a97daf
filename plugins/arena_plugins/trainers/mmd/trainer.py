"""Magnetic mirror descent, or MMD, as PPO self-play.

Sokota et al. (2023), "A Unified Approach to Reinforcement Learning, Quantal Response Equilibria,
and Two-Player Zero-Sum Games"; Rudolph et al. (2025), "Reevaluating Policy Gradient Methods for
Imperfect-Information Games".
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import arena
from arena_kernels.learning.heads import probabilities
from arena_plugins.trainers.mmd import tuning
from arena_plugins.trainers.neural.averaging import AveragingTrainer
from arena_plugins.trainers.neural.config import Count, Fraction, NeuralConfig, Positive
from arena_plugins.trainers.neural.devices import Floats, Network
from arena_plugins.trainers.neural.inputs import Rows, TreeInputs, take
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.ppo import Ppo, PpoConfig
from arena_plugins.trainers.neural.trainer import Part, decay_after


class MmdConfig(NeuralConfig, PpoConfig):
    use_tree: bool = False
    episodes: Count = 1_024  # each iteration, played side by side
    learning_rate: Positive = 0.003
    # `entropy` is the temperature: the weight of the divergence from the magnet. Iteration t has it
    # times (1 + t / this)^-1/2.
    exploration_decay_iterations: Count = 1_000
    log_barrier: float = Field(0, ge=0)
    # The weight of the divergence from the last policy, which is one over the step size.
    proximal_weight: float = Field(0.05, ge=0)
    # The magnet starts uniform, and its weights move this far towards the policy's each iteration.
    magnet_rate: Fraction = 0.0
    # The agent is a moving average of the weights, over about this share of the run. 0 takes the
    # last ones, as the papers do.
    averaged_share: Fraction = 0.0
    # The agent is instead the average policy of the run's play, fitted as NFSP's is. Iteration t
    # weighs t to the power of `average_power`.
    average_play: bool = False
    average_power: float = Field(1, ge=0, le=4)
    # One network plays every seat. Where seats should play differently, the features must differ.
    shared_network: bool = False


def _log_probabilities(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    probabilities(outputs, legal)
    return outputs


class MagneticPpo(Ppo):
    """PPO's entropy bonus is the divergence from a uniform magnet. This one's magnet may move."""

    config: MmdConfig
    copies = ("magnet", "averaged")
    magnet: Network
    averaged: Network

    def learn(self, steps: Rows, rate: float, rng: np.random.Generator, cooling: float) -> float:
        config = self.config
        if config.magnet_rate:
            logs = self.inputs.frozen(self.magnet, _log_probabilities, self.seat)(steps)
            steps = steps | {"magnet": logs}
        loss = self.update(steps, rate, rng, cooling, config.proximal_weight)
        self.magnet.move_towards(self.network, config.magnet_rate)
        return loss


class Mmd(AveragingTrainer):
    """Magnetic mirror descent: PPO self-play, drawn towards a magnet policy."""

    Config = MmdConfig
    config: MmdConfig
    presets = Path(__file__).with_name("presets")

    @classmethod
    def tuned_settings(cls, game: arena.Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        return tuning.choose(game)

    @classmethod
    def default_iterations(cls, config: MmdConfig) -> int:
        return 500

    def setup(self) -> None:
        super().setup()
        game, config = self.game, self.config
        self.learners = [
            MagneticPpo(self.network(), self.inputs, seat, config, self.scale)
            for seat in self.seats[: 1 if config.shared_network else None]
        ]
        self._by_seat = [self.learners[seat % len(self.learners)] for seat in self.seats]
        self.memories = [
            self.memory(seat, merged=config.merge_samples) for seat, _ in enumerate(self.averages)
        ]
        use_tree = isinstance(self.inputs, TreeInputs)
        self._episodes = arena.Episodes(game, config.episodes, seed=self.rng, use_tree=use_tree)

    def wants_tree(self) -> bool:
        """The tree's rows are numbered for each seat, so one learner cannot mix them."""
        return self.config.use_tree and not self.config.shared_network

    def wants_averages(self) -> bool:
        return self.config.average_play

    def iterate(self, iteration: int) -> Mapping[str, float]:
        config, metrics = self.config, {}
        cooling = decay_after(self.iterations, config.exploration_decay_iterations)
        batches = self._play(iteration - 1)
        for seat, memory in enumerate(self.memories):
            self._remember(seat, batches)
            metrics[f"policy_loss_seat_{seat}"] = self.imitate(seat, memory)
        for seat, (learner, steps) in enumerate(zip(self.learners, batches, strict=True)):
            rate = config.learning_rate * self.decay
            rows = self.inputs.transitions(steps)
            metrics[f"loss_seat_{seat}"] = learner.learn(rows, rate, self.rng, cooling)
            share = 1 / (1 + config.averaged_share * self.iterations)
            learner.averaged.move_towards(learner.network, share)
        return metrics | {"temperature": config.entropy * cooling}

    def _play(self, number: int) -> list[arena.Steps]:
        """Each learner's steps."""
        if self.config.shared_network:
            return [self._episodes.play_together(self.learners[0].actor(), number)]
        actors = {seat: learner.actor() for seat, learner in enumerate(self.learners)}
        return list(self._episodes.play(actors, number).values())

    def _remember(self, seat: int, batches: list[arena.Steps]) -> None:
        """A seat meets its decisions in proportion to its reach, as the average policy needs."""
        steps = batches[seat % len(batches)]
        if len(own := np.flatnonzero(steps.seats == seat)):
            rows = take(self.inputs.of(steps) | steps.extras, own)
            rows["target"] = probabilities(rows.pop("logs"), self.inputs.legal(seat, rows))
            rows["weight"] = np.full(len(own), (self.iterations + 1.0) ** self.config.average_power)
            self.memories[seat].add(rows, self.rng)

    def policy(self) -> NetworkPolicy:
        if self.config.average_play:
            return super().policy()
        return self.policy_of([each.averaged for each in self._by_seat])

    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {f"seat_{k}": each for k, each in enumerate(self.learners)}
        for seat, average in enumerate(self.averages):
            parts |= {f"average_{seat}": average, f"play_{seat}": self.memories[seat]}
        return parts
