"""PPO, proximal policy optimisation (Schulman et al. 2017), for one seat against fixed others."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import arena
from arena_kernels.learning.heads import probabilities
from arena_kernels.learning.losses import PpoLoss
from arena_kernels.learning.traces import sums_before, traces
from arena_plugins.trainers.neural.config import Count, Fraction, NetworkConfig
from arena_plugins.trainers.neural.devices import Floats, Network
from arena_plugins.trainers.neural.inputs import Batch, Inputs, Rows, raw
from arena_plugins.trainers.neural.learner import Learner

MAX_LOG_WEIGHT = 5


class PpoConfig(NetworkConfig):
    ppo_epochs: Count = 4
    ppo_batch_size: Count = 2_048
    # The optimizer's. It delays the answer to an opponent's change, which can make play cycle.
    momentum: float = Field(0.9, ge=0, lt=1)
    clip: float = Field(0.2, gt=0)
    gae_lambda: Fraction = 0.9
    # The same for the values' targets, if it is to differ. In a long game, values need long traces,
    # and the policy does better with short ones, which have less noise.
    value_lambda: Fraction | None = None
    value_weight: float = Field(0.5, ge=0)
    # The bonus for entropy, beside returns in units of the return scale.
    entropy: float = Field(0.07, ge=0)
    # A bonus for the mean log probability of the legal actions. Entropy lets a bad action's chance
    # fall so far that it is never tried again, even once the others' play has made it good.
    log_barrier: float = Field(0.003, ge=0)
    # A step's weight is the policy's own reach probability to the power of minus this. Above 0, it
    # keeps learning in states that it seldom reaches, as CFR does. For short games only.
    reach_power: Fraction = 0.0


class Ppo(Learner):
    """One network gives the policy, and the state's value as its last output."""

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: PpoConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config.optimizer, config.momentum)
        self.config, self.scale = config, scale

    def actor(self) -> Callable[[arena.Turn], Floats]:
        """It plays the policy until the next update, and records the `logs` that this needs."""
        outputs_of = self.inputs.frozen(self.network, raw, self.seat)

        def act(turn: arena.Turn) -> Floats:
            turn.record(logs=(outputs := outputs_of(self.inputs.of(turn))))
            return probabilities(outputs, turn.legal)

        return act

    def update(
        self,
        steps: Rows,
        rate: float,
        rng: np.random.Generator,
        exploration: float,
        proximal_weight: float = 0,
    ) -> float:
        """The steps are the present policy's. `logs` has its log probabilities, and its value."""
        config = self.config
        loss = partial(
            PpoLoss,
            clip=config.clip,
            value_weight=config.value_weight,
            entropy=config.entropy * exploration,
            barrier=config.log_barrier * exploration,
            proximal=proximal_weight,
        )
        return self.fit(self._batches(steps, rng), loss, rate)

    def _batches(self, steps: Rows, rng: np.random.Generator) -> Iterator[Batch]:
        if count := len(steps["action"]):
            samples = steps | self._advantages(steps)
            for _ in range(self.config.ppo_epochs):
                parts = np.array_split(
                    rng.permutation(count), -(-count // self.config.ppo_batch_size)
                )
                yield from ((samples, chosen) for chosen in parts)

    def _advantages(self, steps: Rows) -> Rows:
        """Generalised advantage estimation, or GAE (Schulman et al. 2016), without discounting."""
        config, following = self.config, steps["next"]
        # A final 0 is the value after a game's last step, where `next` is −1.
        values = np.append(steps["logs"][:, -1], np.float32(0))
        errors: NDArray[Any] = steps["reward"] / self.scale + values[following] - values[:-1]
        advantages = corrections = traces(errors, following, config.gae_lambda)
        if config.value_lambda is not None:
            corrections = traces(errors, following, config.value_lambda)
        found: Rows = {"advantage": advantages, "target": corrections + values[:-1]}
        if config.reach_power:
            log_reach = sums_before(
                steps["logs"][np.arange(len(errors)), steps["action"]], following
            )
            log_weights = np.minimum(-config.reach_power * log_reach, MAX_LOG_WEIGHT)
            found["weight"] = np.exp(log_weights, dtype=float)
        return found
