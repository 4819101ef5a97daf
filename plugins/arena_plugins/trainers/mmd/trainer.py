"""Magnetic mirror descent, or MMD, as PPO self-play.

Sokota et al. (2023), "A Unified Approach to Reinforcement Learning, Quantal Response Equilibria,
and Two-Player Zero-Sum Games"; Rudolph et al. (2025), "Reevaluating Policy Gradient Methods for
Imperfect-Information Games".
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from pydantic import Field

import arena
from arena_plugins.trainers.mmd import tuning
from arena_plugins.trainers.neural.advantages import strategies_of
from arena_plugins.trainers.neural.averaging import AveragingTrainer
from arena_plugins.trainers.neural.config import Count, Fraction, NeuralConfig, Positive
from arena_plugins.trainers.neural.inputs import take
from arena_plugins.trainers.neural.mirror_descent import (
    MirrorConfig,
    MirrorDescent,
    check_traversals,
)
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.ppo import Ppo
from arena_plugins.trainers.neural.sarsa import Sarsa
from arena_plugins.trainers.neural.trainer import Part, decay_after


class MmdConfig(NeuralConfig, MirrorConfig):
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
    # "traversals" takes it on all actions' values, from external sampling.
    update: Literal["ppo", "sarsa", "traversals"] = "ppo"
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
        if config.update == "traversals":
            check_traversals(game, config, "update")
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
        if config.update == "traversals":
            self.start_traversals("external")
        self.learners = list(map(self._learner, self.owners))
        self._averaged = [each.copy_as("averaged") for each in self.learners]
        for each in self.learners:
            each.copy_as("magnet")  # a checkpoint has one, even if it does not move
        self.memories = [
            self.memory(seat, merged=config.merge_samples) for seat, _ in enumerate(self.averages)
        ]
        if config.update != "traversals":
            self._episodes = self.episodes(config.episodes)

    def _learner(self, seat: int) -> Ppo | MirrorDescent:
        config = self.config
        if config.update == "traversals":
            return self.mirror_descent(seat, config)
        kind = Sarsa if config.update == "sarsa" else Ppo
        return kind(self.network(), self.inputs, seat, config, self.scale)

    def averaged_seats(self) -> Sequence[int]:
        return self.seats if self.config.average_play else ()

    @property
    def cooling(self) -> float:
        return decay_after(self.iterations, self.config.exploration_decay_iterations)

    def iterate(self, iteration: int) -> Mapping[str, float]:
        config = self.config
        learn = self._traverse if config.update == "traversals" else self._play
        losses = learn(config.learning_rate * self.decay)
        metrics = {f"loss_seat_{seat}": loss for seat, loss in enumerate(losses)}
        for seat, memory in enumerate(self.memories):
            metrics[f"policy_loss_seat_{seat}"] = self.imitate(seat, memory)
        for averaged, learner in zip(self._averaged, self.learners, strict=True):
            averaged.move_towards(
                learner.network, 1 / (1 + config.averaged_share * self.iterations)
            )
        return metrics | {"temperature": config.entropy * self.cooling}

    def _play(self, rate: float) -> list[float]:
        """All seats learn from the same games. Returns each owner's loss."""
        learners, cooling = cast(list[Ppo], self.learners), self.cooling
        actors = [each.actor(cooling, self.config.epsilon * cooling) for each in learners]
        played = self.self_play(self._episodes, actors)
        for seat, memory in enumerate(self.memories):
            steps = played[seat % len(played)]
            if self.config.shared_network:
                steps = take(steps, np.flatnonzero(steps["seat"] == seat))
            if len(steps["action"]):
                rows = {name: steps[name] for name in self.inputs.names}
                rows["target"] = strategies_of(steps, self.inputs.legal(seat, rows))
                self.remember_play(memory, rows, self.config.average_power)
        pairs = zip(learners, played, strict=True)
        return [each.update(steps, rate, self.rng, cooling) for each, steps in pairs]

    def _traverse(self, rate: float) -> list[float]:
        """The two seats learn in turn."""
        learners, losses = cast(list[MirrorDescent], self.learners), []
        for seat, learner in enumerate(learners):
            strategies = [each.strategy() for each in learners]
            count = self.config.traversals
            for rows in learner.traverse(strategies, count, self.rng, self.cooling):
                if self.memories:
                    self.remember_play(self.memories[1 - seat], rows, self.config.average_power)
            losses.append(learner.update(rate, self.rng))
        return losses

    def policy(self) -> NetworkPolicy:
        if self.config.average_play:
            return super().policy()
        pairs = zip(self.learners, self._averaged, strict=True)
        return self.policy_of([each.with_logits(network, self.cooling) for each, network in pairs])

    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {f"seat_{k}": each for k, each in enumerate(self.learners)}
        parts |= super().parts()
        for seat, average in enumerate(self.averages):
            parts |= {f"average_{seat}": average, f"play_{seat}": self.memories[seat]}
        return parts
