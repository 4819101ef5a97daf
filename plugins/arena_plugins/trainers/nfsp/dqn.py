"""DQN (Mnih et al. 2015) with its replay buffer: the best response in the NFSP paper."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.losses import ActionError
from arena_plugins.trainers.neural.devices import Floats, Network
from arena_plugins.trainers.neural.inputs import Answers, Batch, Inputs, Rows, raw, take, whole
from arena_plugins.trainers.neural.learner import Learner
from arena_plugins.trainers.neural.reservoir import Reservoir
from arena_plugins.trainers.nfsp.config import NfspConfig

NEXT = "next_"  # the prefix of the following observation's arrays


def _best_value(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    """The last output is the state's value, and the others are each action's difference."""
    return np.asarray(np.where(legal, outputs[:, :-1], -np.inf).max(axis=1) + outputs[:, -1])


class ReplayBuffer(Reservoir):
    """A circular buffer of the latest samples."""

    def add(self, rows: Rows, rng: np.random.Generator) -> None:
        count = len(next(iter(rows.values())))
        latest = np.arange(max(count - self.capacity, 0), count)
        self._write((self.seen + latest) % self.capacity, rows, latest)
        self.seen += count


class Dqn(Learner):
    """It learns off-policy, so it also trains on the steps that the average policy took."""

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: NfspConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config.optimizer)
        self.config, self.scale = config, scale
        self.replay = ReplayBuffer(config.replay_capacity)

    def logits(self, exploration: float) -> Answers:
        """The mixer plays the highest of them, and adds the exploration."""
        return self.inputs.frozen(self.network, raw, self.seat)

    def update(
        self, steps: Rows, rate: float, rng: np.random.Generator, exploration: float
    ) -> float:
        names = self.inputs.names
        if count := len(steps["action"]):
            seen = {NEXT + name: steps[name] for name in names}
            kept = {name: steps[name] for name in (*names, "pushed", "action", "reward", "next")}
            self.replay.add(kept | take(seen, steps["next"] % count), rng)
        # The target network is the network as it was before this update.
        best_later = self.inputs.frozen(copy.deepcopy(self.network), _best_value, self.seat)

        def with_targets(batch: Batch) -> Batch:
            rows = take(*batch)
            later = best_later({name: rows[NEXT + name] for name in names}) * (rows["next"] >= 0)
            return whole(rows | {"target": rows["reward"] / self.scale + later})

        batches = self.replay.batches(self.config.dqn_batch_size, self.config.dqn_steps, rng)
        return self.fit(map(with_targets, batches), ActionError, rate)

    def state(self) -> dict[str, Any]:
        return super().state() | {"replay": self.replay.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.replay.restore(state.pop("replay"))
        super().restore(state)
