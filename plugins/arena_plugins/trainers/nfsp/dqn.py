"""The paper's best response: deep Q-learning from a window of the seat's latest steps."""

import copy
from typing import Any

import numpy as np
from torch import Tensor

from arena_plugins.trainers.neural.episodes import Steps
from arena_plugins.trainers.neural.inputs import Answers, Inputs, Rows
from arena_plugins.trainers.neural.learner import Learner
from arena_plugins.trainers.neural.memories import Window
from arena_plugins.trainers.neural.networks import Network, action_values, best_actions
from arena_plugins.trainers.nfsp.config import NfspConfig

LATER = "next_"  # the prefix of the following observation's arrays


def _best_value(outputs: Tensor, legal: Tensor) -> Tensor:
    return action_values(outputs, legal).masked_fill(~legal, -np.inf).amax(dim=1)


class Dqn(Learner):
    """It learns off-policy, so the average policy's steps serve it too."""

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: NfspConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat)
        self.config, self.scale = config, scale
        self.replay = Window(config.replay_capacity)

    def behaviour(self) -> Answers:
        """Greedy. The mixer adds the exploration."""
        return self.inputs.frozen(self.network, best_actions, self.seat)

    def update(self, steps: Steps, rate: float, rng: np.random.Generator) -> float:
        config, tensor = self.config, self.inputs.tensor
        if len(steps):
            following = steps.rows["next"]
            later = {LATER + name: steps.rows[name][following] for name in self.inputs.names}
            self.replay.add(steps.rows | later, rng)
        # The target network is the network as it was before this update.
        best_later = self.inputs.frozen(copy.deepcopy(self.network), _best_value, self.seat)

        def loss(batch: Rows) -> Tensor:
            later = best_later({name: batch[LATER + name] for name in self.inputs.names})
            target = batch["reward"] / self.scale + later * (batch["next"] >= 0)
            values = self.apply(action_values, batch).gather(1, tensor(batch["action"])[:, None])
            return (values[:, 0] - tensor(target)).square()

        return self.fit(
            self.replay.batches(config.dqn_batch_size, config.dqn_steps, rng), loss, rate
        )

    def state(self) -> dict[str, Any]:
        return super().state() | {"replay": self.replay.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.replay.restore(state["replay"])
