"""Regrets from whole games in which every seat plays its strategy, and explores a little.

No sample is weighted by its reach, as in ESCHER (McAleer et al. 2023), so the variance does not
grow with the game's length. The baseline is the state's value: the advantage network's last output.
"""

import numpy as np

import arena
from arena_kernels.learning.heads import match_regrets
from arena_kernels.learning.losses import ActionError, SquaredError
from arena_plugins.trainers.deep_cfr.config import DeepCfrConfig
from arena_plugins.trainers.neural.advantages import advantages, epochs, of_actions
from arena_plugins.trainers.neural.devices import Floats, Network
from arena_plugins.trainers.neural.inputs import Actor, Inputs, Rows, raw
from arena_plugins.trainers.neural.learner import Learner

# The regrets' factors. Sums must stay near the size of the values beside them, and one
# iteration's advantages are far smaller than those.
SUM_SCALE, ADVANTAGE_SCALE = 0.3, 3


def pull(strategies: Floats) -> Floats:
    """The regrets of a cost of half the strategy's squared length, which uniform play minimises."""
    return np.asarray(np.einsum("ba,ba->b", strategies, strategies)[:, None] - strategies)


class OnPolicyRegrets(Learner):
    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: DeepCfrConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config.optimizer)
        self.config, self.scale = config, scale
        self.averaged = self.copy_as("averaged")

    def actor(self, exploration: float) -> Actor:
        outputs_of = self.inputs.frozen(self.network, raw, self.seat)

        def act(turn: arena.Turn) -> Floats:
            turn.record(outputs=(outputs := outputs_of(self.inputs.of(turn))))
            return match_regrets(outputs, turn.legal, self.config.epsilon * exploration)

        return act

    def update(
        self, steps: Rows, rate: float, rng: np.random.Generator, exploration: float
    ) -> float:
        """One pass over the steps. Each has the `strategy` that its seat explored from."""
        config, strategies = self.config, steps["strategy"]
        # Corrected regrets are those of the game in which everybody explores. The others are the
        # strategy's own, so their traces are cut where it explored.
        shares = of_actions(strategies, steps) / steps["probability"]
        ratios = 1 if config.correct_regrets else np.minimum(shares, 1)
        found = advantages(steps, self.scale, config.trace_decay, config.value_trace_decay, ratios)
        factor = SUM_SCALE if config.bootstrap else ADVANTAGE_SCALE
        targets = (
            steps["outputs"][:, :-1].clip(0)
            if config.bootstrap
            else np.zeros(strategies.shape, "f")
        )
        if config.regularisation:
            targets += factor * config.regularisation * exploration * pull(strategies)
        sampled = factor * found["advantage"]
        if config.correct_regrets:
            targets[np.arange(len(targets)), steps["action"]] += sampled / steps["probability"]
        else:
            targets = of_actions(targets, steps) + sampled
        batches = epochs(steps | found | {"target": targets}, 1, config.advantage_batch_size, rng)
        return self.fit(batches, SquaredError if config.correct_regrets else ActionError, rate)
