"""Deep CFR: Brown et al. (2019), "Deep Counterfactual Regret Minimization"."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.learning.heads import match_regrets, probabilities
from arena_kernels.learning.losses import SquaredError
from arena_plugins.trainers.deep_cfr import tuning
from arena_plugins.trainers.deep_cfr.baseline import Baselines
from arena_plugins.trainers.deep_cfr.config import DeepCfrConfig
from arena_plugins.trainers.deep_cfr.least_squares import fit_output_layer
from arena_plugins.trainers.deep_cfr.on_policy import OnPolicyRegrets, pull
from arena_plugins.trainers.neural.averaging import AveragingTrainer
from arena_plugins.trainers.neural.devices import Floats
from arena_plugins.trainers.neural.inputs import Answers, Head, Rows, TreeInputs, take
from arena_plugins.trainers.neural.learner import Learner
from arena_plugins.trainers.neural.merged_memory import Memory
from arena_plugins.trainers.neural.policy import NetworkPolicy
from arena_plugins.trainers.neural.trainer import Part, decay_after
from arena_plugins.trainers.neural.traversals import require_external_sampling

BOOTSTRAP_SCALE = 0.3
SMALLEST_REACH = 1e-30  # keeps weights finite in long games


def positive_regrets(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    return np.asarray(outputs[:, :-1].clip(min=0) * legal)


class DeepCfr(AveragingTrainer):
    Config = DeepCfrConfig
    config: DeepCfrConfig
    presets = Path(__file__).with_name("presets")

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        super().check(game, config, device)
        if not isinstance(game, arena.TreeGame):
            raise arena.ArenaError(
                f"{game.spec} is a black-box environment, and Deep CFR needs an arena.TreeGame. "
                "nfsp can learn it."
            )
        if config.sampling_mode == "external":
            require_external_sampling(game, 'Set sampling_mode = "outcome".')

    @classmethod
    def tuned_settings(cls, game: arena.Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        return tuning.choose(game, asked) if isinstance(game, arena.TreeGame) else {}

    @classmethod
    def default_iterations(cls, config: DeepCfrConfig) -> int:
        return 200

    def wants_tree(self) -> bool:
        """A baseline reads all seats' observations, and the tree has only the acting seat's."""
        return super().wants_tree() and not self.config.baseline

    def averaged_seats(self) -> Sequence[int]:
        return () if self.config.averaged_share else self.owners

    @classmethod
    def head(cls, config: Any) -> Head:
        return match_regrets if config.averaged_share else probabilities

    def setup(self) -> None:
        super().setup()
        game, config = self.game, self.config
        self.advantages = [self._learner(seat) for seat in self.owners]
        self.regret_memories = [self._memory(seat) for seat in self.owners]
        self.strategy_memories = [self._memory(seat) for seat in self.owners]
        self.baselines = (
            Baselines(self.inputs, self.scale, self.network, config.optimizer)
            if config.baseline
            else None
        )
        if config.sampling_mode == "on_policy":
            self._episodes = self.episodes(config.traversals * game.num_players)
        else:
            self.start_traversals(config.sampling_mode)

    def _learner(self, seat: int) -> Learner:
        if self.config.sampling_mode == "on_policy":
            return OnPolicyRegrets(self.network(), self.inputs, seat, self.config, self.scale)
        return Learner(self.network(), self.inputs, seat, self.config.optimizer)

    def _memory(self, seat: int) -> Memory:
        merged = self.config.merge_samples or isinstance(self.inputs, TreeInputs)
        return self.memory(seat, merged=merged)

    @property
    def exploration(self) -> float:
        return decay_after(self.iterations, self.config.exploration_decay_iterations)

    def iterate(self, iteration: int) -> Mapping[str, float]:
        on_policy = self.config.sampling_mode == "on_policy"
        metrics = self._play_and_fit(iteration) if on_policy else self._traverse_and_fit(iteration)
        for seat, _ in enumerate(self.averages):
            metrics[f"policy_loss_seat_{seat}"] = self.imitate(seat, self.strategy_memories[seat])
            metrics[f"strategy_samples_seat_{seat}"] = len(self.strategy_memories[seat])
        return metrics

    def _play_and_fit(self, iteration: int) -> dict[str, float]:
        config, learners, metrics = self.config, cast(list[OnPolicyRegrets], self.advantages), {}
        exploration = self.exploration
        actors = [each.actor(exploration) for each in learners]
        for seat, steps in enumerate(self.self_play(self._episodes, actors)):
            if not (count := len(steps["action"])):
                continue
            learner, rate = learners[seat], config.advantage_learning_rate * self.decay
            steps["strategy"] = match_regrets(steps["outputs"], self.inputs.legal(seat, steps))
            if self.averages:
                weights = np.full(count, float(iteration) ** 2)
                self._store(self.strategy_memories[seat], steps, steps["strategy"], weights)
            metrics[f"advantage_loss_seat_{seat}"] = learner.update(
                steps, rate, self.rng, exploration
            )
            share = 1 / (1 + config.averaged_share * self.iterations)
            learner.averaged.move_towards(learner.network, share)
        return metrics

    def _traverse_and_fit(self, iteration: int) -> dict[str, float]:
        metrics = {}
        for seat in self.seats:
            self.collect(seat, iteration)
            metrics[f"advantage_loss_seat_{seat}"] = self.fit_advantages(seat)
            metrics[f"advantage_samples_seat_{seat}"] = len(self.regret_memories[seat])
        if self.baselines:
            config = self.config
            rate = config.advantage_learning_rate * self.decay
            metrics["baseline_loss"] = fmean(
                each.catch_up(config.baseline_steps, config.advantage_batch_size, rate, self.rng)
                for each in self.baselines.learners.values()
            )
        return metrics

    def collect(self, traverser: int, iteration: int) -> None:
        """Traverse for one seat, and store the samples, weighted as in linear CFR, or in DCFR."""
        config = self.config
        strategies = self.strategies()
        on_opponent = config.store_strategy_on_opponent_nodes
        if config.bootstrap:
            self.regret_memories[traverser].clear()
        weight = float(iteration) ** (2 if config.bootstrap else 1)
        sample = partial(self.traverser.sample, traverser, config.traversals, strategies, self.rng)
        for seat, rows, found in sample(
            epsilon=config.epsilon,
            baselines=partial(self.baselines.guess, traverser) if self.baselines else None,
            trace_decay=config.trace_decay,
            correct_regrets=config.correct_regrets,
        ):
            weights = np.full(len(found["reach"]), weight)
            corrected = (
                weights / found["reach"].clip(SMALLEST_REACH) if config.reach_weights else weights
            )
            if seat == traverser:
                regrets = found["regrets"] / self.scale
                if config.regularisation:
                    regrets += config.regularisation * self.exploration * pull(found["strategies"])
                regrets *= self.inputs.legal(seat, rows)
                if config.bootstrap:
                    regrets = self._cumulative(seat, rows, regrets)
                self._store(self.regret_memories[seat], rows, regrets, corrected)
                if config.store_strategy_on_traverser_nodes:
                    self._store(self.strategy_memories[seat], rows, found["strategies"], weights)
            elif on_opponent and len(self.seats) == 2:
                self._store(self.strategy_memories[seat], rows, found["strategies"], corrected)
            if self.baselines:
                self.baselines.note(traverser, seat, rows, found)
        # A third seat's changing reach would bias the samples taken at an opponent's nodes.
        if on_opponent and len(self.seats) != 2:
            for seat, rows, found in sample(mode="averaging"):
                weights = np.full(len(found["reach"]), weight)
                self._store(self.strategy_memories[seat], rows, found["strategies"], weights)

    def _cumulative(self, seat: int, rows: Rows, regrets: NDArray[Any]) -> NDArray[Any]:
        """Xu et al. (2025), "Deep (Predictive) Discounted Counterfactual Regret Minimization".

        The sums are kept multiplied by the learning rate's decay, so that their size stays level.
        """
        so_far = self.inputs.frozen(self.advantages[seat].network, positive_regrets, seat)(rows)
        before = decay_after(max(self.iterations - 1, 0), self.config.decay_iterations)
        return np.asarray(self.decay * (so_far / before + BOOTSTRAP_SCALE * regrets))

    def strategies(self) -> list[Answers]:
        """Each seat's current strategy."""
        return [
            self.inputs.frozen(each.network, match_regrets, each.seat) for each in self.advantages
        ]

    def _store(
        self, memory: Memory, rows: Rows, target: NDArray[Any], weight: NDArray[Any]
    ) -> None:
        observations = {name: rows[name] for name in self.inputs.names}
        memory.add(observations | {"target": target, "weight": weight}, self.rng)

    def fit_advantages(self, seat: int) -> float:
        config, memory = self.config, self.regret_memories[seat]
        if not config.warm_start:
            self.advantages[seat] = self._learner(seat)
        learner = self.advantages[seat]
        draw = memory.passes if config.bootstrap else memory.batches
        batches = draw(config.advantage_batch_size, config.advantage_steps, self.rng)
        rate = config.advantage_learning_rate * (self.decay if config.warm_start else 1)
        loss = learner.fit(batches, SquaredError, rate)
        if config.least_squares_samples and not config.symmetric:
            for batch in memory.batches(config.least_squares_samples, 1, self.rng):
                rows = take(*batch)
                fit_output_layer(learner.network, rows | self.inputs.observations(seat, rows))
        return loss

    def policy(self) -> NetworkPolicy:
        if self.averages:
            return super().policy()
        return self.policy_of(
            [each.averaged for each in cast(list[OnPolicyRegrets], self.advantages)]
        )

    def parts(self) -> Mapping[str, Part]:
        parts: dict[str, Part] = {f"average_{k}": each for k, each in enumerate(self.averages)}
        parts |= super().parts()
        for seat in self.owners:
            parts[f"advantage_{seat}"] = self.advantages[seat]
            parts[f"regrets_{seat}"] = self.regret_memories[seat]
            parts[f"strategies_{seat}"] = self.strategy_memories[seat]
        for (actor, earner), learner in self.baselines.learners.items() if self.baselines else ():
            parts[f"baseline_{actor}_{earner}"] = learner
        return parts
