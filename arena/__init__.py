"""Round robins and exact exploitability for game-playing agents.

The names in `__all__` are the public surface. Each is imported on first use, so that the command
line starts at once and a plugin pays only for what it touches.
"""

import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.agents import Agent, Policy
    from arena.bridges.gymnasium_env import gym_env
    from arena.bridges.models import as_entrant
    from arena.bridges.openspiel_policies import from_openspiel, to_openspiel
    from arena.environments.registration import register_envs
    from arena.evaluation.exact import best_response, expected_returns
    from arena.evaluation.figures import Exploitability
    from arena.evaluation.measure import exploitability
    from arena.games import CHANCE, TERMINAL, Game, State, TreeGame
    from arena.hooks import hookimpl
    from arena.kernel_set import KernelSet
    from arena.loading.agents import load_agent
    from arena.loading.games import load_game
    from arena.observation import Observation, ObservationBatch
    from arena.perturbation import perturb_uniform
    from arena.tables.results import Results, load_results
    from arena.tournament.round_robin import round_robin
    from arena.training.loop import train
    from arena.training.recipe import load_trainer
    from arena.training.trainer import Trainer, TrainerConfig
    from arena.tree import Tree
    from arena_kernels.errors import ArenaError, NoTreeError

__all__ = [
    "CHANCE",
    "TERMINAL",
    "Agent",
    "ArenaError",
    "Exploitability",
    "Game",
    "KernelSet",
    "NoTreeError",
    "Observation",
    "ObservationBatch",
    "Policy",
    "Results",
    "State",
    "Trainer",
    "TrainerConfig",
    "Tree",
    "TreeGame",
    "as_entrant",
    "best_response",
    "expected_returns",
    "exploitability",
    "from_openspiel",
    "gym_env",
    "hookimpl",
    "load_agent",
    "load_game",
    "load_results",
    "load_trainer",
    "perturb_uniform",
    "register_envs",
    "round_robin",
    "to_openspiel",
    "train",
]

_IMPORTED_AT = time.time()
_HOMES = {
    "arena.agents": ["Agent", "Policy"],
    "arena.bridges.gymnasium_env": ["gym_env"],
    "arena.bridges.models": ["as_entrant"],
    "arena.bridges.openspiel_policies": ["from_openspiel", "to_openspiel"],
    "arena.environments.registration": ["register_envs"],
    "arena.evaluation.exact": ["best_response", "expected_returns"],
    "arena.evaluation.figures": ["Exploitability"],
    "arena.evaluation.measure": ["exploitability"],
    "arena.games": ["CHANCE", "TERMINAL", "Game", "State", "TreeGame"],
    "arena.hooks": ["hookimpl"],
    "arena.kernel_set": ["KernelSet"],
    "arena.loading.agents": ["load_agent"],
    "arena.loading.games": ["load_game"],
    "arena.observation": ["Observation", "ObservationBatch"],
    "arena.perturbation": ["perturb_uniform"],
    "arena.tables.results": ["Results", "load_results"],
    "arena.tournament.round_robin": ["round_robin"],
    "arena.training.loop": ["train"],
    "arena.training.recipe": ["load_trainer"],
    "arena.training.trainer": ["Trainer", "TrainerConfig"],
    "arena.tree": ["Tree"],
    "arena_kernels.errors": ["ArenaError", "NoTreeError"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "testing":
            return import_module("arena.testing")
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(module), name)
                return globals()[name]
        raise AttributeError(f"module 'arena' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
