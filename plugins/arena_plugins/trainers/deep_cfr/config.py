"""Deep CFR's settings. The defaults are the `base` preset."""

from typing import Literal, Self

from pydantic import Field, model_validator

from arena_plugins.trainers.neural.config import Count, Fraction, NeuralConfig, Positive


class DeepCfrConfig(NeuralConfig):
    # "external" tries all of the traverser's actions, and "outcome" follows one. In "on_policy",
    # every seat follows one in the same games, and all their decisions are samples.
    sampling_mode: Literal["outcome", "external", "on_policy"] = "outcome"
    traversals: Count = 1_000  # for each seat, each iteration
    # Where the average policy's samples are recorded.
    store_strategy_on_traverser_nodes: bool = True
    store_strategy_on_opponent_nodes: bool = False

    # Training each seat's advantage network, each iteration.
    advantage_steps: Count = 32
    advantage_batch_size: Count = 512
    advantage_learning_rate: Positive = 0.003
    warm_start: bool = True  # continue from the last weights; the paper reinitializes them
    # After the steps, fit the output layer by least squares to this many samples. 0 does not, and
    # neither does a symmetric network.
    least_squares_samples: int = Field(0, ge=0, le=1_000_000)
    # Keep one iteration's regrets only, and add them to the network's own positive ones, as CFR+
    # does to its table. No memory then limits how many samples count.
    bootstrap: bool = False
    # The weight of a pull towards uniform play, in units of the return scale.
    regularisation: float = Field(0, ge=0)
    # Iteration t has that, and the `epsilon` of "on_policy", times (1 + t / this)^-1/2.
    exploration_decay_iterations: Count = 300

    # The rest is for outcome sampling. The traverser plays uniformly this often.
    epsilon: float = Field(0.6, gt=0, le=1)
    # Learn action values from all seats' observations, and sample only their errors (DREAM).
    baseline: bool = False
    baseline_steps: Count = 32
    # These three trade bias for variance, which long games need. The defaults are unbiased.
    reach_weights: bool = True  # divide a sample's weight by the traverser's sampling reach
    trace_decay: Fraction = 1.0  # the share of each later error that is passed back
    correct_regrets: bool = True  # without this, regrets come from the baseline alone

    # These are for "on_policy", which also reads `epsilon`, `trace_decay` and `correct_regrets`.
    # It trains once on each sample, whatever `advantage_steps` is.
    value_trace_decay: Fraction = 1.0  # as `trace_decay`, for the targets of its own baseline
    # Above 0, the agent matches the regrets of a moving average of the advantage network's
    # weights, over about this share of the run, and there is no policy network.
    averaged_share: Fraction = 0.0

    @model_validator(mode="after")
    def _guard(self) -> Self:
        on_traverser = self.store_strategy_on_traverser_nodes
        on_opponent = self.store_strategy_on_opponent_nodes
        if self.sampling_mode == "external" and (on_traverser or not on_opponent):
            raise ValueError(
                "external sampling tries every action of the traverser, so strategy samples from "
                "its nodes lose the player's own reach, and only those from the opponent's nodes "
                "give the average strategy. Set store_strategy_on_traverser_nodes = false and "
                "store_strategy_on_opponent_nodes = true."
            )
        if not (on_traverser or on_opponent):
            raise ValueError(
                "no strategy samples would be recorded. Set store_strategy_on_traverser_nodes or "
                "store_strategy_on_opponent_nodes to true."
            )
        if self.bootstrap and not self.warm_start:
            raise ValueError("bootstrap = true needs warm_start = true")
        if self.sampling_mode != "on_policy" and (self.shared_network or self.averaged_share):
            raise ValueError('shared_network and averaged_share need sampling_mode = "on_policy"')
        if self.sampling_mode == "on_policy" and (
            self.least_squares_samples or not self.warm_start
        ):
            raise ValueError(
                'sampling_mode = "on_policy" needs warm_start = true and least_squares_samples = 0'
            )
        if self.baseline and self.sampling_mode != "outcome":
            raise ValueError('baseline = true needs sampling_mode = "outcome"')
        has_baseline = self.baseline or self.sampling_mode == "on_policy"
        if not has_baseline and (self.trace_decay < 1 or not self.correct_regrets):
            raise ValueError(
                "trace_decay and correct_regrets lean on a baseline: set baseline = true"
            )
        return self
