"""Exact figures for policies, on a compiled tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arena.agents import Policy
from arena.arrays import FloatArray
from arena.evaluation.figures import Exploitability
from arena.games import Game
from arena.kernel_set import DEFAULT_KERNELS, KernelSet, load_kernels
from arena.loading.agents import read_candidate
from arena.loading.games import load_game
from arena.loading.sources import start
from arena.tree import Tree
from arena_kernels.errors import ArenaError


def exact_figures(tree: Tree, strategy: FloatArray, kernels: KernelSet) -> Exploitability:
    returns = kernels.expected_returns(tree, strategy)
    best, _ = kernels.best_responses(tree, strategy)
    return Exploitability.of(tree.game, best - returns, returns, "exact")


def seated(tree: Tree, strategies: Sequence[FloatArray | None]) -> FloatArray:
    """One strategy that takes each seat's slots from that seat's own, where it has one."""
    profile = np.ones(tree.num_slots)
    for seat, strategy in enumerate(strategies):
        if strategy is not None:
            profile[tree.slots(seat)] = strategy[tree.slots(seat)]
    return profile


def expected_returns(
    game: Game | str, policies: Any, *, kernels: str = DEFAULT_KERNELS
) -> tuple[float, ...]:
    """Each seat's exact expected return. Give one policy or spec for all seats, or one for each."""
    tree = load_game(game).tree()
    return tuple(load_kernels(kernels).expected_returns(tree, _profile(tree, policies)).tolist())


def best_response(game: Game | str, policies: Any, *, kernels: str = DEFAULT_KERNELS) -> Policy:
    """A policy that, in any one seat, does the best possible against `policies` in the others."""
    tree = load_game(game).tree()
    return tree.policy(load_kernels(kernels).best_responses(tree, _profile(tree, policies))[1])


def _profile(tree: Tree, policies: Any) -> FloatArray:
    if not isinstance(policies, list | tuple):
        return strategy_of(tree, policies)
    if len(policies) != tree.game.num_players:
        raise ArenaError(
            f"{tree.game.spec} has {tree.game.num_players} seats, but there are "
            f"{len(policies)} policies"
        )
    return seated(tree, [strategy_of(tree, policy) for policy in policies])


def strategy_of(tree: Tree, thing: Any) -> FloatArray:
    game = tree.game
    candidate = read_candidate(thing, game)
    policy = start(candidate.source(game).factory(game), game)
    if not isinstance(policy, Policy):
        raise ArenaError(
            f"exact figures need an arena.Policy, and {candidate.label} only has act()"
        )
    return tree.strategy(policy)
