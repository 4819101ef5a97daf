"""SARSA(λ) on advantages, with a softmax policy: mirror descent's closed form, in place of PPO.

A policy gradient hardly moves an action that has become unlikely, so in a long game PPO settles on
its first habits. This fits each action's advantage, whatever its probability.
"""

from functools import partial
from typing import Any

import numpy as np

from arena_kernels.learning.losses import ActionError
from arena_plugins.trainers.neural.advantages import advantages, of_actions, strategies_of
from arena_plugins.trainers.neural.devices import Network, scaled
from arena_plugins.trainers.neural.inputs import Answers, Inputs, MakeLoss, Rows, raw
from arena_plugins.trainers.neural.ppo import Ppo, PpoConfig

ADVANTAGE_SCALE = 3  # of the outputs; advantages are far smaller than the values beside them


class Sarsa(Ppo):
    """The policy is in proportion to exp(y / (temperature + proximal weight)).

    There, y is an action's advantage, plus the proximal weight times its last log probability.
    """

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: PpoConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config, scale)
        self._acting, self._updates = self.copy_as("acting"), 0

    def update(
        self, steps: Rows, rate: float, rng: np.random.Generator, exploration: float
    ) -> float:
        loss = super().update(steps, rate, rng, exploration)
        self._acting.move_towards(self.network, 1 / (1 + self.config.acting_share * self._updates))
        self._updates += 1
        return loss

    def state(self) -> dict[str, Any]:
        return super().state() | {"updates": np.array(self._updates)}

    def restore(self, state: dict[str, Any]) -> None:
        self._updates = int(state.pop("updates"))
        super().restore(state)

    def _factor(self, exploration: float) -> float:
        return 1 / (
            ADVANTAGE_SCALE * (self.config.entropy * exploration + self.config.proximal_weight)
        )

    def logits(self, exploration: float) -> Answers:
        return self.inputs.frozen(self.with_logits(self._acting, exploration), raw, self.seat)

    def with_logits(self, network: Network, exploration: float) -> Network:
        return scaled(network, self._factor(exploration))

    def objective(self, steps: Rows, exploration: float) -> tuple[Rows, MakeLoss]:
        config, logs = self.config, of_actions(steps["outputs"], steps)
        steps["outputs"][:, -1] /= self._factor(exploration)  # it scaled the values too
        ratios = np.minimum(np.exp(logs) / steps["probability"], 1)
        found = advantages(steps, self.scale, config.gae_lambda, config.value_lambda, ratios)
        targets = found["advantage"]
        if config.proximal_weight:  # less their mean, so that the targets stay centred
            chances = strategies_of(steps, self.inputs.legal(self.seat, steps))
            mean = np.einsum("ba,ba->b", chances, steps["outputs"][:, :-1])
            targets = targets + config.proximal_weight * (logs - mean)
        found["target"] = ADVANTAGE_SCALE * targets
        return steps | found, partial(ActionError, value_weight=config.value_weight)
