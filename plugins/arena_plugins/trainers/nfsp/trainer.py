"""Neural fictitious self-play, or NFSP (Heinrich and Silver 2016)."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import arena
from arena_plugins.trainers.neural.averaging import AveragingTrainer
from arena_plugins.trainers.neural.inputs import Rows, TreeInputs, raw, take
from arena_plugins.trainers.neural.ppo import Ppo
from arena_plugins.trainers.neural.trainer import Part, decay_after
from arena_plugins.trainers.nfsp import tuning
from arena_plugins.trainers.nfsp.config import NfspConfig
from arena_plugins.trainers.nfsp.dqn import Dqn
from arena_plugins.trainers.nfsp.mixing import Mixer


class Nfsp(AveragingTrainer):
    Config = NfspConfig
    config: NfspConfig
    presets = Path(__file__).with_name("presets")

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        super().check(game, config, device)
        if len(config.initial_probabilities) not in (0, game.num_actions):
            raise arena.ArenaError(
                f"initial_probabilities needs a number for each of {game.spec}'s "
                f"{game.num_actions} actions"
            )

    @classmethod
    def tuned_settings(cls, game: arena.Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        return tuning.choose(game, asked)

    @classmethod
    def default_iterations(cls, config: NfspConfig) -> int:
        return 500

    def setup(self) -> None:
        game, config = self.game, self.config
        if game.num_players > 2 or game.constant_sum is None:
            logging.getLogger("arena").warning(
                "%s is not a two-player zero-sum game, so this is approximate NFSP, with no "
                "convergence guarantee.",
                game.spec,
            )
        super().setup()
        kind: type[Ppo | Dqn] = Dqn if config.best_response == "dqn" else Ppo
        self.responses = [
            kind(self.network(), self.inputs, seat, config, self.scale) for seat in self.seats
        ]
        self.reservoirs = [self.memory(seat, merged=config.merge_samples) for seat in self.seats]
        use_tree = isinstance(self.inputs, TreeInputs)
        self._episodes = arena.Episodes(game, config.episodes, seed=self.rng, use_tree=use_tree)

    def new_network(self, views: int) -> arena.Network:
        network = super().new_network(views)
        if self.config.initial_probabilities:
            if self.config.symmetric:
                raise arena.ArenaError("a symmetric network cannot start with its actions unequal")
            network.weights["head.bias"][:-1] = np.log(self.config.initial_probabilities)
        return network

    @property
    def exploration(self) -> float:
        return decay_after(self.iterations, self.config.exploration_decay_iterations)

    def iterate(self, iteration: int) -> Mapping[str, float]:
        """All seats play with frozen policies, and then each learns from its own steps."""
        mixers = {seat: self.mixer(seat) for seat in self.seats}
        metrics: dict[str, float] = {}
        for seat, played in self._episodes.play(mixers, iteration - 1).items():
            steps = self.inputs.transitions(played)
            self.remember(seat, steps)
            figures = {
                "reservoir_size": len(self.reservoirs[seat]),
                "response_loss": self.respond(seat, steps),
                "policy_loss": self.imitate(seat, self.reservoirs[seat]),
                **mixers[seat].statistics(),
            }
            metrics |= {f"{name}_seat_{seat}": value for name, value in figures.items()}
        return metrics

    def respond(self, seat: int, steps: Rows) -> float:
        """PPO explores through its loss, and DQN through the mixer."""
        response, rate = self.responses[seat], self.config.response_learning_rate * self.decay
        if isinstance(response, Dqn):
            return response.update(steps, rate, self.rng)
        return response.update(steps, rate, self.rng, self.exploration)

    def mixer(self, seat: int) -> Mixer:
        response, average = (
            self.inputs.frozen(learners[seat].network, raw, seat)
            for learners in (self.responses, self.averages)
        )
        config = self.config
        epsilon = config.epsilon * self.exploration if config.best_response == "dqn" else 0
        return Mixer(response, average, self.inputs, epsilon, config, self.rng)

    def remember(self, seat: int, steps: Rows) -> None:
        """Add the best response's steps to the reservoir, and none of the average policy's."""
        if len(steps["action"]):
            pushed = {name: steps[name] for name in (*self.inputs.names, "action")}
            if not steps["pushed"].all():
                pushed = take(pushed, np.flatnonzero(steps["pushed"]))
            if self.config.merge_samples or self.config.average_power:
                weight = (self.iterations + 1.0) ** self.config.average_power
                pushed["weight"] = np.full(len(pushed["action"]), weight)
            self.reservoirs[seat].add(pushed, self.rng)

    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {}
        for seat in self.seats:
            parts[f"response_{seat}"] = self.responses[seat]
            parts[f"average_{seat}"] = self.averages[seat]
            parts[f"reservoir_{seat}"] = self.reservoirs[seat]
        return parts
