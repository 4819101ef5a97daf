"""SARSA(λ) on advantages, with a softmax policy: mirror descent's closed form, in place of PPO.

A policy gradient hardly moves an action that has become unlikely, so in a long game PPO settles on
its first habits. This fits each action's advantage, whatever its probability.
"""

import copy

import numpy as np

import arena
from arena_kernels.learning.losses import ActionError
from arena_plugins.trainers.neural.advantages import advantages, of_actions
from arena_plugins.trainers.neural.devices import Network
from arena_plugins.trainers.neural.inputs import Answers, MakeLoss, Rows
from arena_plugins.trainers.neural.ppo import Ppo, PpoConfig

ADVANTAGE_SCALE = 3  # of the outputs; advantages are far smaller than the values beside them


class Sarsa(Ppo):
    """The policy is in proportion to exp(y / (temperature + proximal weight)).

    There, y is an action's advantage, plus the proximal weight times its last log probability.
    """

    @staticmethod
    def check(config: PpoConfig) -> None:
        if config.magnet_rate or not config.entropy:
            raise arena.ArenaError('"sarsa" needs magnet_rate = 0, and an entropy above 0')

    def _factor(self, exploration: float) -> float:
        return 1 / (
            ADVANTAGE_SCALE * (self.config.entropy * exploration + self.config.proximal_weight)
        )

    def logits(self, exploration: float) -> Answers:
        factors = np.ones(self.inputs.game.num_actions + 1, np.float32)
        factors[:-1] = self._factor(exploration)
        return self.inputs.frozen(self.network, lambda outputs, _: outputs * factors, self.seat)

    def with_logits(self, network: Network, exploration: float) -> Network:
        twin, state, factor = copy.deepcopy(network), network.state(), self._factor(exploration)
        twin.restore({k: each * factor if "head" in k else each for k, each in state.items()})
        return twin

    def objective(self, steps: Rows, exploration: float) -> tuple[Rows, MakeLoss]:
        config, logs = self.config, of_actions(steps["outputs"], steps)
        ratios = np.minimum(np.exp(logs) / steps["probability"], 1)
        found = advantages(steps, self.scale, config.gae_lambda, config.value_lambda, ratios)
        found["target"] = ADVANTAGE_SCALE * (
            found["advantage"] + self.config.proximal_weight * logs
        )
        return steps | found, ActionError
