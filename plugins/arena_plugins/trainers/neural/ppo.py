"""PPO, proximal policy optimisation (Schulman et al. 2017), for one seat against fixed others."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

import arena
from arena_plugins.trainers.neural.config import Count, Fraction, NetworkConfig
from arena_plugins.trainers.neural.inputs import Answers, Inputs, Rows, take
from arena_plugins.trainers.neural.learner import Learner
from arena_plugins.trainers.neural.networks import Network, log_probabilities, probabilities
from arena_plugins.trainers.neural.transitions import Transitions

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


def _logs_and_value(outputs: Tensor, legal: Tensor) -> Tensor:
    return torch.cat([log_probabilities(outputs, legal), outputs[:, -1:]], dim=1)


def _traces(errors: NDArray[np.floating], steps: Transitions, decay: float) -> NDArray[np.float32]:
    """Each step's error, plus its episode's later ones, which fade by `decay` a step."""
    sums = np.zeros(len(errors) + 1, np.float32)
    for turn in reversed(steps.turns):
        sums[turn] = errors[turn] + decay * sums[steps.rows["next"][turn]]
    return sums[:-1]


class Ppo(Learner):
    """One network gives the policy, and the state's value as its last output."""

    def __init__(
        self, network: Network, inputs: Inputs, seat: int, config: PpoConfig, scale: float
    ) -> None:
        super().__init__(network, inputs, seat, config.optimizer, config.momentum)
        self.config, self.scale = config, scale

    def behaviour(self) -> Answers:
        return self.inputs.frozen(self.network, probabilities, self.seat)

    def act(self, turn: arena.Turn) -> NDArray[np.float32]:
        """As `behaviour`, but it records what `update` would otherwise work out again."""
        turn.record(answers=(answers := self._answers(self.inputs.of(turn))))
        return np.exp(answers[:, :-1]) * turn.legal

    def _answers(self, rows: Rows) -> NDArray[np.float32]:
        return self.inputs.frozen(self.network, _logs_and_value, self.seat)(rows)

    def update(
        self, steps: Transitions, rate: float, rng: np.random.Generator, exploration: float
    ) -> float:
        """Every step must have been drawn from `behaviour()` since the last update."""
        config, tensor = self.config, self.inputs.tensor

        def logs_value_and_bonus(outputs: Tensor, legal: Tensor) -> Tensor:
            """[B, A + 2]. Illegal actions' zeros add nothing to the bonus."""
            logs = log_probabilities(outputs, legal)
            weights = (
                config.log_barrier / legal.sum(dim=1, keepdim=True) - config.entropy * logs.exp()
            )
            bonus = exploration * (weights * logs).sum(dim=1, keepdim=True)
            return torch.cat([logs, outputs[:, -1:], bonus], dim=1)

        def loss(batch: Rows) -> Tensor:
            answers = self.apply(logs_value_and_bonus, batch)
            logs = answers.gather(1, tensor(batch["action"])[:, None])[:, 0]
            ratio, advantage = (logs - tensor(batch["log"])).exp(), tensor(batch["advantage"])
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            gain = torch.minimum(ratio * advantage, clipped * advantage)
            error = (answers[:, -2] - tensor(batch["target"])).square()
            each = config.value_weight * error - gain - answers[:, -1]
            return self.regularised(each, answers[:, :-2], batch)

        return self.fit(self._batches(steps, rng), loss, rate)

    def anchors(self, rows: Rows, logs: NDArray[np.float32]) -> Rows:
        """Further arrays for `regularised`, from the log probabilities [N, A] before the update."""
        return {}

    def regularised(self, losses: Tensor, logs: Tensor, batch: Rows) -> Tensor:
        """The losses [B], with any further terms in the log probabilities [B, A]."""
        return losses

    def _batches(self, steps: Transitions, rng: np.random.Generator) -> Iterator[Rows]:
        if len(steps):
            rows = self._with_advantages(steps)
            for _ in range(self.config.ppo_epochs):
                order = rng.permutation(len(steps))
                for chosen in np.array_split(order, -(-len(steps) // self.config.ppo_batch_size)):
                    yield take(rows, chosen)

    def _with_advantages(self, steps: Transitions) -> Rows:
        """Generalised advantage estimation, or GAE (Schulman et al. 2016), without discounting."""
        rows, following = dict(steps.rows), steps.rows["next"]
        answers = rows.pop("answers") if "answers" in rows else self._answers(rows)
        # A final 0 is the value after a game's last step, where `next` is −1.
        values = np.append(answers[:, -1], np.float32(0))
        errors = rows["reward"] / self.scale + values[following] - values[:-1]
        advantages = corrections = _traces(errors, steps, self.config.gae_lambda)
        if self.config.value_lambda is not None:
            corrections = _traces(errors, steps, self.config.value_lambda)
        logs = answers[np.arange(len(steps)), rows["action"]]
        log_reach = np.zeros_like(values)
        for turn in steps.turns:
            log_reach[following[turn]] = log_reach[turn] + logs[turn]
        weights = np.exp(np.minimum(-self.config.reach_power * log_reach[:-1], MAX_LOG_WEIGHT))
        return (
            rows
            | self.anchors(rows, answers[:, :-1])
            | {
                "log": logs,
                "advantage": advantages,
                "target": corrections + values[:-1],
                "weight": weights / weights.mean(),
            }
        )
