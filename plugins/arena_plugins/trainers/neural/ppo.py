"""PPO, proximal policy optimisation (Schulman et al. 2017), for one seat against fixed others."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import arena
from arena_kernels.learning.heads import probabilities
from arena_kernels.learning.losses import PpoLoss
from arena_kernels.learning.traces import sums_before
from arena_plugins.trainers.neural.advantages import advantages, epochs, of_actions
from arena_plugins.trainers.neural.config import Count, Fraction, NetworkConfig
from arena_plugins.trainers.neural.devices import Floats, Network
from arena_plugins.trainers.neural.inputs import Actor, Answers, Inputs, MakeLoss, Rows, raw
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
    # The weight of the divergence from the last policy, which is one over the step size.
    proximal_weight: float = Field(0, ge=0)
    # The entropy is the divergence from a *magnet*. That starts uniform, and its weights move this
    # far towards the policy's each iteration.
    magnet_rate: Fraction = 0.0
    # "sarsa" plays by a moving average of its weights, over about this share of the run. Its policy
    # then has less of the last few batches' noise.
    acting_share: Fraction = 0.0

    def check_learner(self, name: str) -> None:
        if name == "sarsa" and (self.magnet_rate or not self.entropy):
            raise arena.ArenaError('"sarsa" needs magnet_rate = 0, and an entropy above 0')
        if name != "sarsa" and self.acting_share:
            raise arena.ArenaError(f'acting_share is for "sarsa", and the learner is "{name}"')


def _log_probabilities(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    probabilities(outputs, legal)
    return outputs


class Ppo(Learner):
    """One network gives the policy, and the state's value as its last output."""

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: PpoConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config.optimizer, config.momentum)
        self.config, self.scale = config, scale
        self._magnet = self.copy_as("magnet") if config.magnet_rate else None

    def logits(self, exploration: float) -> Answers:
        """The policy's logits and the value, until the next update."""
        return self.inputs.frozen(self.network, raw, self.seat)

    def with_logits(self, network: Network, exploration: float) -> Network:
        """A network that plays by the softmax of its outputs, as `logits` does with this one."""
        return network

    def actor(self, exploration: float, epsilon: float = 0) -> Actor:
        """It records the `outputs` that `update` needs: log probabilities, and then the value."""
        logits = self.logits(exploration)

        def act(turn: arena.Turn) -> Floats:
            turn.record(outputs=(outputs := logits(self.inputs.of(turn))))
            return probabilities(outputs, turn.legal, epsilon)

        return act

    def update(
        self, steps: Rows, rate: float, rng: np.random.Generator, exploration: float
    ) -> float:
        """Every step must have been drawn from `logits` since the last update."""
        if not len(steps["action"]):
            return math.nan
        config = self.config
        samples, loss = self.objective(steps, exploration)
        if config.reach_power:
            log_reach = sums_before(of_actions(steps["outputs"], steps), steps["next"])
            log_weights = np.minimum(-config.reach_power * log_reach, MAX_LOG_WEIGHT)
            samples["weight"] = np.exp(log_weights, dtype=float)
        mean = self.fit(epochs(samples, config.ppo_epochs, config.ppo_batch_size, rng), loss, rate)
        if self._magnet:
            self._magnet.move_towards(self.network, config.magnet_rate)
        return mean

    def objective(self, steps: Rows, exploration: float) -> tuple[Rows, MakeLoss]:
        config = self.config
        loss = partial(
            PpoLoss,
            clip=config.clip,
            value_weight=config.value_weight,
            entropy=config.entropy * exploration,
            barrier=config.log_barrier * exploration,
            proximal=config.proximal_weight,
        )
        samples = steps | advantages(steps, self.scale, config.gae_lambda, config.value_lambda)
        if self._magnet:
            samples["magnet"] = self.inputs.frozen(self._magnet, _log_probabilities, self.seat)(
                steps
            )
        return samples, loss
