"""The Lost Cities players. `lost_cities_td` trains their networks."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike

import arena
from arena_kernels.errors import whole_number
from arena_kernels.lost_cities.rules import LostCitiesRules
from arena_kernels.lost_cities.search import choose
from arena_kernels.lost_cities.values import Evaluator
from arena_plugins.games.lost_cities import LostCitiesGame

FULL_RANKS = 10


def rules_of(game: arena.Game) -> LostCitiesRules:
    if not isinstance(game, LostCitiesGame):
        raise arena.ArenaError(f"it plays Lost Cities only, not {game.spec}")
    return game.rules


def has_short_deck(game: arena.Game) -> bool:
    """Whether the cards stop short of 10, as they do in the miniature game."""
    return rules_of(game).ranks < FULL_RANKS


class ValuePlayer(arena.Policy):
    """Plays the turn that a network values most, or that does best in `simulations` rollouts."""

    def __init__(self, weights: Mapping[str, Any], simulations: int = 0) -> None:
        self.weights = weights
        self._simulations = whole_number("simulations", simulations, 0, 10**7)

    def setup(self, game: arena.Game) -> None:
        try:
            self._network = Evaluator(rules_of(game), self.weights)
        except (KeyError, ValueError) as error:
            raise arena.ArenaError(f"the weights do not fit {game.spec}: {error}") from None

    def act(self, obs: arena.Observation) -> int:
        return choose(self._network, obs, self._simulations)

    def probabilities(self, batch: arena.ObservationBatch) -> ArrayLike:
        rows = np.zeros(batch.legal.shape)
        rows[np.arange(len(rows)), list(map(self.act, batch))] = 1
        return rows


@cache
def _shipped(name: str) -> dict[str, Any]:
    return safetensors.numpy.load_file(Path(__file__).parent / "weights" / f"{name}.safetensors")


class ShippedPlayer(ValuePlayer):
    """A player with packaged weights. A short deck scores differently, so it has its own."""

    def __init__(self, name: str, simulations: int) -> None:
        super().__init__(_shipped(name), simulations)
        self._name = name

    def setup(self, game: arena.Game) -> None:
        self.weights = _shipped("mini" if has_short_deck(game) else self._name)
        super().setup(game)


def heuristic() -> ValuePlayer:
    """A fast Lost Cities player: a tiny network, and no search."""
    return ShippedPlayer("heuristic", 0)


def expert(simulations: int = 800) -> ValuePlayer:
    """The strongest Lost Cities player: a network, and rollouts. (simulations=800)"""
    return ShippedPlayer("expert", simulations)


@arena.hookimpl
def arena_register_agents(register: Callable[..., None]) -> None:
    register("lost_cities_heuristic", heuristic)
    register("lost_cities_expert", expert)
