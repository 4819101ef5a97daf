"""How the `tuned` preset chooses Deep CFR's settings for a game."""

from collections.abc import Mapping
from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import (
    LONG_GAME_DECISIONS,
    GameProfile,
    asked_flag,
    asked_word,
    profile_of,
    rounded,
)
from arena_plugins.trainers.neural.traversals import USUAL_EXTERNAL_ROWS, rows_in_a_traversal

# Whoever sets one of these wants traversals, since "on_policy" does not read it.
FOR_TRAVERSALS = {
    "advantage_steps",
    "baseline",
    "baseline_steps",
    "least_squares_samples",
    "reach_weights",
    "store_strategy_on_opponent_nodes",
    "store_strategy_on_traverser_nodes",
    "warm_start",
}


def choose(game: arena.Game, asked: Mapping[str, Any]) -> dict[str, Any]:
    profile = profile_of(game)
    mode = asked_word(asked, "sampling_mode")
    rows = rows_in_a_traversal(game, external=True)
    needs_outcome = (
        asked_flag(asked, "baseline")
        or asked_flag(asked, "store_strategy_on_traverser_nodes")
        or asked_flag(asked, "store_strategy_on_opponent_nodes") is False
    )
    is_external = mode == "external" if mode else rows <= USUAL_EXTERNAL_ROWS and not needs_outcome
    if mode == "on_policy" or not (mode or is_external or FOR_TRAVERSALS & asked.keys()):
        return _on_policy(profile, game.num_players, asked)
    if profile.is_long and not is_external and asked_flag(asked, "baseline") is not False:
        return _for_a_long_game(profile)
    decisions = profile.decisions_up_to(
        10_000 if profile.is_tiny else 40_000 if profile.is_large else 24_000
    )
    if walks_a_tree(game, asked):
        decisions = 60_000
    cost = rows if is_external else 2 * profile.length
    chosen = profile.settings() | {
        "sampling_mode": "external" if is_external else "outcome",
        "traversals": int(min(max(rounded(decisions / max(cost, 1)), 16), 10_000)),
        "bootstrap": not profile.is_tiny and asked_flag(asked, "warm_start") is not False,
        "even_draws": not profile.is_large,
        "advantage_steps": 16,
        "advantage_learning_rate": 0.01,
        "policy_steps": 6,
        "policy_learning_rate": 0.01,
        "iterations": 400,
    }
    if profile.is_large:
        chosen |= {"hidden": [128, 128, 128], "memory_capacity": 1_000_000, "advantage_steps": 24}
        chosen |= {"advantage_batch_size": 1_024, "advantage_learning_rate": 0.003}
        chosen |= {"policy_batch_size": 1_024, "policy_learning_rate": 0.003}
        chosen |= {"memory_floor": 0.1, "smoothed_share": 0.2}
    elif not profile.is_tiny:
        # Among actions that are nearly equal, regret matching follows the noise. This damps that.
        chosen |= {"regularisation": 0.1, "exploration_decay_iterations": 50}
    return chosen


def _on_policy(profile: GameProfile, seats: int, asked: Mapping[str, Any]) -> dict[str, Any]:
    chosen = profile.settings() | {"sampling_mode": "on_policy"}
    chosen |= {"shared_network": profile.shares_a_network(asked)}
    if profile.is_long:
        wants_a_policy_network = any(name.startswith(("policy_", "memory_")) for name in asked)
        # Sums of regrets, and division by a rare action's probability, add more noise than help.
        return chosen | {
            "traversals": profile.episodes_for(LONG_GAME_DECISIONS / seats),
            "correct_regrets": False,
            "epsilon": 0.05,
            "exploration_decay_iterations": 100,
            "trace_decay": 0.1,
            "value_trace_decay": 0.85,
            "averaged_share": 0 if wants_a_policy_network else 0.1,
            "iterations": 400,
        }
    return chosen | {
        "traversals": profile.episodes_for(8_000 / seats),
        "hidden": [96, 96] if profile.symmetric else [128, 128],
        "bootstrap": True,
        "epsilon": 0.2,
        "regularisation": 0.25,
        "trace_decay": 0.1,
        "value_trace_decay": 0.7,
        "advantage_batch_size": 1_024,
        "decay_iterations": 300,
        "memory_capacity": 500_000,
        "policy_steps": 2,
        "policy_batch_size": 1_024,
        "iterations": 1_000,
    }


def _for_a_long_game(profile: GameProfile) -> dict[str, Any]:
    """Settings that rely on the baseline, since a long game's importance weights are too noisy."""
    return profile.settings() | {
        "baseline": True,
        "reach_weights": False,
        "correct_regrets": False,
        "trace_decay": 0.9,
        "epsilon": 0.1,
        "traversals": profile.episodes_for(14_000),
        "memory_capacity": 100_000,
        "advantage_steps": 16,
        "advantage_learning_rate": 0.002,
        "baseline_steps": 48,
        "policy_steps": 8,
        "iterations": 100,
    }


def walks_a_tree(game: arena.Game, asked: Mapping[str, Any]) -> bool:
    """Whether training will walk the game's tree, where samples cost little and can be many."""
    if asked_flag(asked, "use_tree") is False or profile_of(game).is_large:
        return False
    try:
        return game.tree() is not None
    except arena.NoTreeError:
        return False
