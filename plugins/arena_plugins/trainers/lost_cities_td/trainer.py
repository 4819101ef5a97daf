"""TD(λ) in self-play, on the position after each turn. `lost_cities_values.pyx` has the network."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

import arena
from arena_kernels.games import lost_cities_values as values
from arena_kernels.games.lost_cities_self_play import SelfPlay
from arena_plugins.agents.lost_cities import ValuePlayer, rules_of
from arena_plugins.trainers.neural.config import Count, Fraction, Positive
from arena_plugins.trainers.neural.inputs import Inputs, Rows
from arena_plugins.trainers.neural.learner import Learner, weights_of
from arena_plugins.trainers.neural.networks import Network
from arena_plugins.trainers.neural.policy import torch_threads
from arena_plugins.trainers.neural.trainer import flattened, nested

Width = Annotated[int, Field(gt=0, le=512, multiple_of=32)]


class TdConfig(arena.TrainerConfig):
    first_width: Width = 128
    second_width: Width = 64
    length: Count = 1_000  # the iterations over which the rate and the temperature fall
    episodes: Count = 64  # each iteration
    batch_size: Count = 512
    learning_rate: Positive = 0.0015
    td_lambda: Fraction = 0.6
    temperature: Positive = 1.2  # in points, at first; it ends at a quarter of this
    toll: Positive = 1.5  # in points, at first; it ends at a tenth of this
    quirks: Fraction = 0.4  # the share of games against a seat with bad habits


class ValueNetwork(Network):
    def __init__(self, config: TdConfig, rng: np.random.Generator) -> None:
        super().__init__()

        def drawn(spread: float, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.tensor(rng.normal(0, spread, shape), dtype=torch.float32))

        one, two, part = config.first_width, config.second_width, values.PART_WIDTH
        self.first, self.first_bias = drawn(0.1, values.INPUTS, one), drawn(0, one)
        self.second, self.second_bias = drawn(one**-0.5, one, two), drawn(0, two)
        self.third, self.stages = drawn(0.3 * two**-0.5, two, part), drawn(0, values.STAGES, part)
        self.output = drawn(0.1, part)

    def forward(self, inputs: Tensor, stages: Tensor) -> Tensor:
        """[B, colours, INPUTS], [B] -> the correction to the guess, [B]."""
        layer = torch.addmm(self.first_bias, inputs.flatten(0, 1), self.first).relu_()
        layer = torch.addmm(self.second_bias, layer, self.second).relu_()
        total = layer.view(*inputs.shape[:2], -1).sum(dim=1) @ self.third
        total = total + self.stages.index_select(0, stages)
        return total[:, 0] + total[:, 1:].relu() @ self.output[1:]


class LostCitiesTd(arena.Trainer):
    """Each iteration's games are played with the weights of the one before.

    A second thread can thus play them while this one fits, and the result is the same either way.
    """

    Config = TdConfig
    config: TdConfig
    presets = Path(__file__).with_name("presets")

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        rules_of(game)
        if device != "cpu":
            raise arena.ArenaError(f'this trainer runs on the CPU only, not on "{device}"')

    @classmethod
    def default_iterations(cls, config: TdConfig) -> int:
        return config.length

    def setup(self) -> None:
        network = ValueNetwork(self.config, np.random.default_rng([self.seed, 0]))
        self._learner = Learner(network, Inputs(self.game, "cpu"), 0)
        self._players = weights_of(network)  # who play the next iteration's games
        self._played: list[Rows] = []

    def _remaining(self, iteration: int) -> float:
        return (1 + math.cos(math.pi * min(iteration / self.config.length, 1))) / 2

    def _play(self, iteration: int) -> list[Rows]:
        config, network = self.config, values.Evaluator(rules_of(self.game), self._players)
        rng = np.random.default_rng([self.seed, iteration])
        temperature = config.temperature * (0.25 + 0.75 * self._remaining(iteration))
        toll = config.toll * (0.1 + 0.9 * self._remaining(iteration))
        seed = int(rng.integers(2**63))
        played = SelfPlay(
            network,
            config.episodes,
            seed,
            temperature=temperature,
            decay=config.td_lambda,
            toll=toll,
            quirks=config.quirks,
        )
        parts = np.array_split(rng.permutation(len(played)), -(-len(played) // config.batch_size))
        names = "inputs", "stages", "targets"
        return [dict(zip(names, played.batch(part), strict=True)) for part in parts]

    def _loss(self, batch: Rows) -> Tensor:
        inputs, stages, targets = map(torch.from_numpy, batch.values())
        error: Tensor = self._learner.network(inputs, stages) - targets / values.OUTPUT_POINTS
        return error.square()

    def step(self) -> Mapping[str, float]:
        config, iteration = self.config, self.iterations + 1
        played = self._played or self._play(iteration)
        self._players = weights_of(self._learner.network)
        rate = config.learning_rate * (0.01 + 0.99 * self._remaining(iteration))
        with ThreadPoolExecutor(1) as helper, torch_threads(1):
            coming = helper.submit(self._play, iteration + 1) if self.threads > 1 else None
            error = self._learner.fit(played, self._loss, rate)
            self._played = coming.result() if coming else []
        turns = sum(len(batch["targets"]) for batch in played) / config.episodes
        return {"error": values.OUTPUT_POINTS * math.sqrt(error), "turns": turns}

    def policy(self) -> ValuePlayer:
        return self.load_policy(self.game, self.config, weights_of(self._learner.network))

    def state(self) -> dict[str, Any]:
        return flattened({"learner": self._learner.state(), "players": self._players})

    def restore(self, state: dict[str, Any]) -> None:
        parts = nested(state)
        self._learner.restore(parts["learner"])
        self._players, self._played = parts["players"], []

    @classmethod
    def save_policy(cls, game: arena.Game, policy: Any) -> dict[str, Any]:
        return dict(policy.weights)

    @classmethod
    def load_policy(cls, game: arena.Game, config: Any, tensors: dict[str, Any]) -> ValuePlayer:
        player = ValuePlayer(tensors)
        player.setup(game)
        return player
