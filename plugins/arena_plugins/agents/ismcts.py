"""Information-set Monte Carlo tree search (Cowling et al. 2012)."""

import math
from collections.abc import Callable

import arena
from arena_kernels.errors import whole_number
from arena_kernels.sampling.ismcts import search


class Ismcts(arena.Agent):
    """Information-set Monte Carlo tree search. (simulations=1000, exploration=1.5)"""

    game: arena.TreeGame

    def __init__(self, simulations: int = 1_000, exploration: float = 1.5) -> None:
        if not (isinstance(exploration, int | float) and 0 <= exploration < math.inf):
            raise arena.ArenaError(f"exploration must be a number from 0 up, not {exploration!r}")
        self._simulations = whole_number("simulations", simulations, 1, 10**7)
        self._exploration = exploration

    def setup(self, game: arena.Game) -> None:
        if not isinstance(game, arena.TreeGame):
            raise arena.ArenaError(
                f"{game.spec} is a black-box environment, whose positions cannot be copied, so it "
                "cannot be searched"
            )
        if not game.samples_states:
            lacking = "determinize" if isinstance(game, arena.CompiledGame) else "sample_state"
            raise arena.ArenaError(f"{game.spec} has no {lacking}(), which search needs")

    def act(self, obs: arena.Observation) -> int:
        seed = int(self.rng.integers(2**63))
        if len(obs.legal_actions) == 1:
            return obs.legal_actions[0]
        return search(self.game.determinizations(obs), self._simulations, seed, self._exploration)


@arena.hookimpl
def arena_register_agents(register: Callable[..., None]) -> None:
    register("ismcts", Ismcts)
