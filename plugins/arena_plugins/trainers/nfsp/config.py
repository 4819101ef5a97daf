"""NFSP's settings. The defaults are the `base` preset."""

from typing import Literal

from pydantic import Field

from arena_plugins.trainers.neural.config import Capacity, Count, Fraction, NeuralConfig, Positive
from arena_plugins.trainers.neural.mirror_descent import MirrorConfig


class NfspConfig(NeuralConfig, MirrorConfig):
    episodes: Count = 2_048  # each iteration, played side by side
    # The anticipatory parameter: how often a seat plays its best response, not its average policy.
    eta: float = Field(0.1, gt=0, le=1)
    # That choice is made at each decision, or, as in the paper, once a game for each seat.
    mixing: Literal["step", "episode"] = "step"
    # Where both policies start, as one weight for each action. Empty is uniform.
    initial_probabilities: list[Positive] = Field(default_factory=list)
    # In the average policy, iteration t weighs t to this power. The paper's is 0.
    average_power: float = Field(0, ge=0, le=4)
    # Keep the best response's probabilities, and not the one action that was drawn. Not for DQN.
    push_probabilities: bool = False

    best_response: Literal["ppo", "sarsa", "dqn", "traversals"] = "ppo"
    response_learning_rate: Positive = 0.003
    # Iteration t has `entropy` and `epsilon` times (1 + t / this)^-1/2.
    exploration_decay_iterations: Count = 1_000

    epsilon: Fraction = 0.06  # how often DQN or SARSA plays uniformly
    # The paper adds those exploratory moves to the reservoir too. If they and the rest of their
    # games are left out, DQN can explore much more, at no cost to the average policy.
    push_exploration: bool = True
    replay_capacity: Capacity = 200_000
    dqn_steps: Count = 8
    dqn_batch_size: Count = 2_048
