"""The settings that the neural trainers share."""

from typing import Annotated, Literal

from pydantic import Field

import arena

Count = Annotated[int, Field(gt=0, le=1_000_000)]
Capacity = Annotated[int, Field(gt=0, le=100_000_000)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Optimizer = Literal["adam", "soap"]


class NetworkConfig(arena.TrainerConfig):
    # The width of each hidden layer.
    hidden: list[Annotated[int, Field(gt=0, le=8_192)]] = Field(
        [64, 64], min_length=1, max_length=16
    )
    # Normalise the last hidden layer, as the Deep CFR paper does. Not for `game.symmetry`.
    layer_norm: bool = False
    # Share weights among interchangeable parts of the game, such as Lost Cities' colours, and
    # among the turns and reflections of its board.
    symmetric: bool = False
    # Returns are divided by this. 0 takes a quarter of their range, or 30 for a range over 120.
    return_scale: float = Field(0, ge=0)
    # Iteration t has the learning rates times (1 + t / decay_iterations)^-1/2.
    decay_iterations: Count = 100
    # Divide each feature by the largest size that it has in uniform play, if that is above 1.
    scale_features: bool = False
    # Merge equal observations in the memories, for as long as they fit.
    merge_samples: bool = False
    # A step of SOAP costs more than one of Adam, and goes several times as far.
    optimizer: Optimizer = "adam"


class NeuralConfig(NetworkConfig):
    # Where the game's tree fits, run each network once for all its information sets.
    use_tree: bool = True
    # The average policy: samples kept for each seat, and the steps taken on them each iteration.
    memory_capacity: Capacity = 200_000
    policy_steps: Count = 16
    policy_batch_size: Count = 512
    policy_learning_rate: Positive = 0.003
    # A new sample enters a full reservoir with at least this probability. Above 0, old ones fade.
    memory_floor: Fraction = 0.0
    # The agent is a moving average of the average policy's weights, over about this share of the
    # run. That keeps the play that a fading reservoir drops. 0 takes at most 100 iterations.
    smoothed_share: Fraction = 0.0
    # Traversals spread the draws at each history evenly over its visits, which cuts their noise.
    even_draws: bool = False
    # One network plays every seat. Where seats should play differently, the features must differ.
    shared_network: bool = False
