"""The search-free Lost Cities baseline."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import arena
from arena_kernels.games.lost_cities_heuristic import choose_actions
from arena_plugins.games.lost_cities import LostCitiesGame


class LostCitiesHeuristic(arena.Policy):
    """Makes the move that most raises its expected score."""

    def setup(self, game: arena.Game) -> None:
        if not isinstance(game, LostCitiesGame):
            raise arena.ArenaError(f"lost_cities_heuristic cannot play {game.spec}")
        self._rules = game.rules

    def probabilities(self, batch: arena.ObservationBatch) -> ArrayLike:
        rows = np.zeros(batch.legal.shape)
        rows[np.arange(len(rows)), choose_actions(self._rules, batch.features)] = 1
        return rows


@arena.hookimpl
def arena_register_agents(register: Callable[..., None]) -> None:
    register("lost_cities_heuristic", LostCitiesHeuristic)
