"""DQN (Mnih et al. 2015) with its replay buffer: the best response in the NFSP paper."""

import copy
from typing import Any

import numpy as np
from torch import Tensor

from arena_plugins.trainers.neural.inputs import Answers, Inputs, Rows, take
from arena_plugins.trainers.neural.learner import Learner
from arena_plugins.trainers.neural.networks import Network, action_values, best_actions
from arena_plugins.trainers.neural.reservoir import Reservoir
from arena_plugins.trainers.neural.transitions import Transitions
from arena_plugins.trainers.nfsp.config import NfspConfig

NEXT = "next_"  # the prefix of the following observation's arrays


def _best_value(outputs: Tensor, legal: Tensor) -> Tensor:
    return action_values(outputs, legal).masked_fill(~legal, -np.inf).amax(dim=1)


class ReplayBuffer(Reservoir):
    """A circular buffer of the latest samples."""

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        count = len(next(iter(rows.values())))
        done = max(count - self.capacity, 0)
        while done < count:
            start = (self.seen + done) % self.capacity
            size = min(count - done, self.capacity - start)
            part = {name: array[done : done + size] for name, array in rows.items()}
            self._write(slice(start, start + size), part)
            done += size
        self.seen += count


class Dqn(Learner):
    """It learns off-policy, so it also trains on the steps that the average policy took."""

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: NfspConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config.optimizer)
        self.config, self.scale = config, scale
        self.replay = ReplayBuffer(config.replay_capacity)

    def behaviour(self) -> Answers:
        """Greedy. The mixer adds the exploration."""
        return self.inputs.frozen(self.network, best_actions, self.seat)

    def update(self, steps: Transitions, rate: float, rng: np.random.Generator) -> float:
        if len(steps):
            seen = {NEXT + name: steps.rows[name] for name in self.inputs.names}
            self.replay.add(steps.rows | take(seen, steps.rows["next"]), rng)
        # The target network is the network as it was before this update.
        best_later = self.inputs.frozen(copy.deepcopy(self.network), _best_value, self.seat)

        def loss(batch: Rows) -> Tensor:
            later = best_later({name: batch[NEXT + name] for name in self.inputs.names})
            target = batch["reward"] / self.scale + later * (batch["next"] >= 0)
            return self.action_error(batch | {"target": target})

        batches = self.replay.batches(self.config.dqn_batch_size, self.config.dqn_steps, rng)
        return self.fit(batches, loss, rate)

    def state(self) -> dict[str, Any]:
        return super().state() | {"replay": self.replay.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.replay.restore(state["replay"])
