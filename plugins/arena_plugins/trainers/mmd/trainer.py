"""Magnetic mirror descent, or MMD, as PPO self-play.

Sokota et al. (2023), "A Unified Approach to Reinforcement Learning, Quantal Response Equilibria,
and Two-Player Zero-Sum Games"; Rudolph et al. (2025), "Reevaluating Policy Gradient Methods for
Imperfect-Information Games".
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

import arena
from arena_plugins.trainers.mmd import tuning
from arena_plugins.trainers.neural.advantages import strategies_of
from arena_plugins.trainers.neural.averaging import AveragingTrainer
from arena_plugins.trainers.neural.config import Count, Fraction, NeuralConfig, Positive
from arena_plugins.trainers.neural.inputs import Rows, take
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.ppo import Ppo, PpoConfig
from arena_plugins.trainers.neural.sarsa import Sarsa
from arena_plugins.trainers.neural.trainer import Part, decay_after


class MmdConfig(NeuralConfig, PpoConfig):
    use_tree: bool = False
    episodes: Count = 1_024  # each iteration, played side by side
    learning_rate: Positive = 0.003
    # `entropy` is the temperature: the weight of the divergence from the magnet. Iteration t has it
    # times (1 + t / this)^-1/2.
    exploration_decay_iterations: Count = 1_000
    log_barrier: float = Field(0, ge=0)
    proximal_weight: float = Field(0.05, ge=0)
    # The agent is a moving average of the weights, over about this share of the run. 0 takes the
    # last ones, as the papers do.
    averaged_share: Fraction = 0.0
    # The agent is instead the average policy of the run's play, fitted as NFSP's is. Iteration t
    # weighs t to the power of `average_power`.
    average_play: bool = False
    average_power: float = Field(1, ge=0, le=4)
    # "sarsa" fits the advantages, and takes the step in closed form. Its magnet cannot move.
    update: Literal["ppo", "sarsa"] = "ppo"
    epsilon: Fraction = 0.0  # how often "sarsa" plays uniformly; it fades as the temperature does


class Mmd(AveragingTrainer):
    """Magnetic mirror descent: PPO self-play, drawn towards a magnet policy."""

    Config = MmdConfig
    config: MmdConfig
    presets = Path(__file__).with_name("presets")

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        super().check(game, config, device)
        config.check_learner(config.update)
        if config.epsilon and config.update != "sarsa":
            raise arena.ArenaError('epsilon needs update = "sarsa"')

    @classmethod
    def tuned_settings(cls, game: arena.Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        return tuning.choose(game, asked)

    @classmethod
    def default_iterations(cls, config: MmdConfig) -> int:
        return 500

    def setup(self) -> None:
        super().setup()
        config = self.config
        kind = Sarsa if config.update == "sarsa" else Ppo
        self.learners = [
            kind(self.network(), self.inputs, seat, config, self.scale) for seat in self.owners
        ]
        self._averaged = [each.copy_as("averaged") for each in self.learners]
        for each in self.learners:
            each.copy_as("magnet")  # a checkpoint has one, even if it does not move
        self.memories = [
            self.memory(seat, merged=config.merge_samples) for seat, _ in enumerate(self.averages)
        ]
        self._episodes = self.episodes(config.episodes)

    def averaged_seats(self) -> Sequence[int]:
        return self.seats if self.config.average_play else ()

    @property
    def cooling(self) -> float:
        return decay_after(self.iterations, self.config.exploration_decay_iterations)

    def iterate(self, iteration: int) -> Mapping[str, float]:
        config, cooling, metrics = self.config, self.cooling, {}
        actors = [each.actor(cooling, config.epsilon * cooling) for each in self.learners]
        played = self.self_play(self._episodes, actors)
        for seat, memory in enumerate(self.memories):
            self._remember(seat, played[seat % len(played)])
            metrics[f"policy_loss_seat_{seat}"] = self.imitate(seat, memory)
        for seat, steps in enumerate(played):
            learner, rate = self.learners[seat], config.learning_rate * self.decay
            metrics[f"loss_seat_{seat}"] = learner.update(steps, rate, self.rng, cooling)
            share = 1 / (1 + config.averaged_share * self.iterations)
            self._averaged[seat].move_towards(learner.network, share)
        return metrics | {"temperature": config.entropy * cooling}

    def _remember(self, seat: int, steps: Rows) -> None:
        """A seat meets its decisions in proportion to its reach, as the average policy needs."""
        if self.config.shared_network:
            steps = take(steps, np.flatnonzero(steps["seat"] == seat))
        if count := len(steps["action"]):
            rows = {name: steps[name] for name in self.inputs.names}
            rows["target"] = strategies_of(steps, self.inputs.legal(seat, rows))
            rows["weight"] = np.full(count, (self.iterations + 1.0) ** self.config.average_power)
            self.memories[seat].add(rows, self.rng)

    def policy(self) -> NetworkPolicy:
        if self.config.average_play:
            return super().policy()
        pairs = zip(self.learners, self._averaged, strict=True)
        return self.policy_of([each.with_logits(network, self.cooling) for each, network in pairs])

    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {f"seat_{k}": each for k, each in enumerate(self.learners)}
        for seat, average in enumerate(self.averages):
            parts |= {f"average_{seat}": average, f"play_{seat}": self.memories[seat]}
        return parts
