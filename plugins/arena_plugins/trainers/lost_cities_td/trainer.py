"""TD(λ) (Sutton 1988) in self-play, on afterstates. See the kernel `lost_cities/values.pyx`."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field

import arena
from arena import weights_of
from arena_kernels.lost_cities import values
from arena_kernels.lost_cities.self_play import SelfPlay
from arena_plugins.agents.lost_cities import ValuePlayer, has_short_deck, rules_of
from arena_plugins.trainers.lost_cities_td.network import ValueNetwork
from arena_plugins.trainers.neural.config import Count, Fraction, Positive
from arena_plugins.trainers.neural.gpu.soap import Soap
from arena_plugins.trainers.neural.inputs import Rows
from arena_plugins.trainers.neural.states import flattened, nested

Width = Annotated[int, Field(gt=0, le=512, multiple_of=32)]
VARIANCE_WEIGHT, HOLDING_WEIGHT = 0.2, 0.05  # in the loss, beside the lead's squared error


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class TdConfig(arena.TrainerConfig):
    first_width: Width = 192
    second_width: Width = 64
    length: Count = 1_000  # the iterations over which the rate and the temperature fall
    episodes: Count = 32  # in a batch
    batches: Count = 8  # each iteration
    learning_rate: Positive = 0.004
    td_lambda: Fraction = 0.5
    temperature: Positive = 4.0  # in points, at first; it ends at a quarter of this
    toll: Positive = 1.5  # penalty in points for a card from a pile; it ends at a tenth of this
    quirks: Fraction = 0.4  # the share of games against a seat with random biases
    win: Annotated[float, Field(ge=0, le=1_000)] = 25  # the points that a win adds to the lead


class LostCitiesTd(arena.Trainer):
    """Learns a network that values Lost Cities positions, by self-play.

    Each iteration's games are played with the weights of the one before, so other threads can play
    while one trains. The result does not depend on the number of threads.
    """

    Config = TdConfig
    config: TdConfig
    reports_steps = True
    presets = Path(__file__).with_name("presets")

    @classmethod
    def check(cls, game: arena.Game, config: Any, device: str) -> None:
        rules_of(game)
        if device != "cpu":
            raise arena.ArenaError(f'this trainer runs on the CPU only, not on "{device}"')

    @classmethod
    def tuned_settings(cls, game: arena.Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        """A short deck needs a smaller network, and smaller values of the settings in points."""
        if not has_short_deck(game):
            return {}
        network = {"first_width": 32, "second_width": 32, "length": 200, "episodes": 128}
        return network | {"temperature": 0.5, "toll": 0.01, "win": 0}

    @classmethod
    def default_iterations(cls, config: TdConfig) -> int:
        return config.length

    def setup(self) -> None:
        config, rng = self.config, np.random.default_rng([self.seed, 0])
        self._network = ValueNetwork(config.first_width, config.second_width, config.win, rng)
        self._learner = Soap(self._network)
        self._players = weights_of(self._network)  # the weights for the next iteration's games
        self._played: list[SelfPlay] = []

    def _remaining(self, iteration: int) -> float:
        return (1 + math.cos(math.pi * min(iteration / self.config.length, 1))) / 2

    def _play(self, network: values.Evaluator, iteration: int, batch: int) -> SelfPlay:
        config, remaining = self.config, self._remaining(iteration)
        return SelfPlay(
            network,
            config.episodes,
            int(np.random.default_rng([self.seed, iteration, batch]).integers(2**63)),
            temperature=config.temperature * (0.25 + 0.75 * remaining),
            decay=config.td_lambda,
            toll=config.toll * (0.1 + 0.9 * remaining),
            quirks=config.quirks,
        )

    def _games(self, pool: Executor, iteration: int) -> list[SelfPlay]:
        network = values.Evaluator(rules_of(self.game), self._players)
        return list(pool.map(partial(self._play, network, iteration), range(self.config.batches)))

    def _fit(self, played: list[Rows], rate: float) -> float:
        """Returns the root of the lead's mean squared error, in points."""
        errors = []
        with torch_threads(1):
            for batch in played:
                rows = {name: torch.from_numpy(array) for name, array in batch.items()}
                lead, variance, holding = self._network.losses(**rows)
                loss = lead + VARIANCE_WEIGHT * variance + HOLDING_WEIGHT * holding
                if not loss.isfinite():
                    raise arena.ArenaError("training diverged: lower the learning rate")
                self._learner.descend(loss, rate)
                errors.append(lead.item())
        return values.OUTPUT_POINTS * math.sqrt(fmean(errors))

    def step(self) -> Mapping[str, float]:
        config, iteration = self.config, self.iterations + 1
        rate = config.learning_rate * (0.01 + 0.99 * self._remaining(iteration))
        with ThreadPoolExecutor(self.threads) as pool:
            games = self._played or self._games(pool, iteration)
            arena.count_steps(sum(each.steps for each in games))
            played = list(pool.map(SelfPlay.batch, games))
            self._players = weights_of(self._network)
            error = pool.submit(self._fit, played, rate)
            self._played = self._games(pool, iteration + 1)
        turns = fmean(len(batch["targets"]) for batch in played) / config.episodes
        return {"error": error.result(), "turns": turns}

    def policy(self) -> ValuePlayer:
        return self.load_policy(self.game, self.config, weights_of(self._network))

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
