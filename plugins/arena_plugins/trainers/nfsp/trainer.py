"""Neural fictitious self-play, or NFSP (Heinrich and Silver 2016)."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

import arena
from arena_kernels.learning.heads import probabilities
from arena_plugins.trainers.neural.advantages import strategies_of
from arena_plugins.trainers.neural.averaging import AveragingTrainer
from arena_plugins.trainers.neural.inputs import Rows, raw, take
from arena_plugins.trainers.neural.mirror_descent import MirrorDescent, check_traversals
from arena_plugins.trainers.neural.ppo import Ppo
from arena_plugins.trainers.neural.sarsa import Sarsa
from arena_plugins.trainers.neural.trainer import Part, decay_after
from arena_plugins.trainers.nfsp import tuning
from arena_plugins.trainers.nfsp.config import NfspConfig
from arena_plugins.trainers.nfsp.dqn import Dqn
from arena_plugins.trainers.nfsp.mixing import Mixer
from arena_plugins.trainers.nfsp.tally import Tally


class Nfsp(AveragingTrainer):
    Config = NfspConfig
    config: NfspConfig
    presets = Path(__file__).with_name("presets")

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        super().check(game, config, device)
        config.check_learner(config.best_response)
        if config.best_response in ("sarsa", "traversals") and config.initial_probabilities:
            raise arena.ArenaError(
                f'"{config.best_response}" cannot start from initial_probabilities'
            )
        if config.best_response == "traversals":
            check_traversals(game, config, "best_response")
            if config.mixing != "episode" or not config.push_probabilities:
                raise arena.ArenaError(
                    'traversals need mixing = "episode" and push_probabilities = true'
                )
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
        if config.best_response == "traversals":
            self.start_traversals("external")
        self.responses = list(map(self._response, self.owners))
        self.reservoirs = [self.memory(seat, merged=config.merge_samples) for seat in self.owners]
        if config.best_response != "traversals":
            self._episodes = self.episodes(config.episodes)

    def _response(self, seat: int) -> Ppo | Dqn | MirrorDescent:
        config = self.config
        if config.best_response == "traversals":
            return self.mirror_descent(seat, config)
        kinds: dict[str, type[Ppo | Dqn]] = {"ppo": Ppo, "sarsa": Sarsa, "dqn": Dqn}
        return kinds[config.best_response](self.network(), self.inputs, seat, config, self.scale)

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
        config = self.config
        learn = self._traverse if config.best_response == "traversals" else self._play
        tallies, learned = learn(config.response_learning_rate * self.decay)
        return {
            f"{name}_seat_{seat}": value
            for seat, tally in enumerate(tallies)
            for name, value in (learned[seat % len(learned)] | tally.figures()).items()
        }

    def _play(self, rate: float) -> tuple[list[Tally], list[dict[str, float]]]:
        """All seats play with frozen policies, and then each learns from its own steps."""
        mixers, learned = list(map(self.mixer, self.seats)), []
        for seat, steps in enumerate(self.self_play(self._episodes, mixers)):
            self.remember(seat, steps)
            response = cast(Ppo | Dqn, self.responses[seat])
            loss = response.update(steps, rate, self.rng, self.exploration)
            learned.append(self._fit_the_average(seat) | {"response_loss": loss})
        return [each.tally for each in mixers], learned

    def _traverse(self, rate: float) -> tuple[list[Tally], list[dict[str, float]]]:
        """In `eta` of a seat's traversals the other plays its response, which is then pushed."""
        config, responses, losses = self.config, cast(list[MirrorDescent], self.responses), []
        tallies = [Tally(self.game.num_actions) for _ in self.seats]
        for seat, other in ((0, 1), (1, 0)):
            strategies, tally = [each.strategy() for each in responses], tallies[other]
            count = int(config.eta * config.traversals + self.rng.random())
            for rows in responses[seat].traverse(strategies, count, self.rng, self.exploration):
                self.remember_play(self.reservoirs[other], rows, config.average_power)
                tally.add_responses(rows["target"])
            strategies[other] = self.inputs.frozen(
                self.averages[other].network, probabilities, other
            )
            count = config.traversals - count
            for rows in responses[seat].traverse(strategies, count, self.rng, self.exploration):
                tally.add(rows["target"], np.zeros(len(rows["target"]), np.bool_))
            losses.append({"response_loss": responses[seat].update(rate, self.rng)})
        return tallies, [self._fit_the_average(seat) | losses[seat] for seat in self.seats]

    def _fit_the_average(self, seat: int) -> dict[str, float]:
        reservoir = self.reservoirs[seat]
        return {"reservoir_size": len(reservoir), "policy_loss": self.imitate(seat, reservoir)}

    def mixer(self, seat: int) -> Mixer:
        """PPO explores through its loss, and the others through the mixer."""
        config, owner = self.config, seat % len(self.owners)
        response = cast(Ppo | Dqn, self.responses[owner]).logits(self.exploration)
        average = self.inputs.frozen(self.averages[owner].network, raw, owner)
        epsilon = 0 if config.best_response == "ppo" else config.epsilon * self.exploration
        return Mixer(response, average, self.inputs, epsilon, config, self.rng)

    def remember(self, seat: int, steps: Rows) -> None:
        """Add the best response's steps to the reservoir, and none of the average policy's."""
        if not len(steps["action"]):
            return
        config, rows = self.config, {name: steps[name] for name in self.inputs.names}
        if config.push_probabilities and config.best_response != "dqn":
            rows["target"] = strategies_of(steps, self.inputs.legal(seat, rows))
        else:
            rows["action"] = steps["action"]
        if config.merge_samples or config.average_power:
            weight = (self.iterations + 1.0) ** config.average_power
            rows["weight"] = np.full(len(steps["action"]), weight)
        pushed = steps["pushed"]
        self.reservoirs[seat].add(
            rows if pushed.all() else take(rows, pushed.nonzero()[0]), self.rng
        )

    def parts(self) -> Mapping[str, Part]:
        parts = dict(super().parts())
        for seat in self.owners:
            parts[f"response_{seat}"] = self.responses[seat]
            parts[f"average_{seat}"] = self.averages[seat]
            parts[f"reservoir_{seat}"] = self.reservoirs[seat]
        return parts
