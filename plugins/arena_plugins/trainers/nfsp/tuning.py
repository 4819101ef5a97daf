"""How the `tuned` preset chooses NFSP's settings for a game."""

from collections.abc import Mapping
from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import asked_word, profile_of
from arena_plugins.trainers.neural.long_games import for_a_long_game
from arena_plugins.trainers.neural.short_games import by_traversals


def choose(game: arena.Game, asked: Mapping[str, Any]) -> dict[str, Any]:
    if chosen := by_traversals(game, "best_response", asked):
        return chosen | {"response_learning_rate": 0.01, "eta": 0.8}
    profile = profile_of(game)
    chosen = profile.settings() | {"shared_network": profile.shares_a_network(asked)}
    if asked.get("initial_probabilities"):
        chosen["symmetric"] = False
    if profile.is_long:
        chosen |= {"eta": 0.9, "push_exploration": True, "policy_steps": 16, "average_power": 0}
        return chosen | {"memory_floor": 0.5} | for_a_long_game(profile, "best_response", asked)
    decisions = profile.decisions_up_to(5_000 if profile.is_tiny else 16_000)
    chosen |= {
        "eta": 0.7,
        "episodes": profile.episodes_for(decisions),
        "memory_capacity": 1_000_000,
        "policy_steps": 2,
        "policy_batch_size": 1_024,
        "policy_learning_rate": 0.003 if profile.is_large else 0.01,
        "response_learning_rate": 0.006 if profile.is_large else 0.01,
        "exploration_decay_iterations": 200,
        "momentum": 0.5,
        "entropy": 0.05,
        "log_barrier": 0.03,
        "ppo_epochs": 1,
        "ppo_batch_size": 1_024,
        "gae_lambda": 0.5,
        # For best_response = "dqn".
        "epsilon": 0.3,
        "replay_capacity": 4 * decisions,
        "dqn_steps": 4,
    }
    if profile.is_large:
        chosen |= {"eta": 0.8, "momentum": 0.9, "gae_lambda": 0.2, "value_lambda": 0.7}
        chosen |= {"entropy": 0.1, "log_barrier": 0.02, "reach_power": 0.3, "average_power": 3}
        chosen |= {"memory_capacity": 500_000, "memory_floor": 0.1, "iterations": 1_000}
        chosen |= {"smoothed_share": 0.2, "ppo_batch_size": 2_048}
        if not profile.symmetric:  # a symmetric network has far less to learn
            chosen |= {"hidden": [96, 96, 96], "response_learning_rate": 0.004, "policy_steps": 3}
            chosen["magnet_rate"] = 0 if asked_word(asked, "best_response") == "sarsa" else 0.01
    elif not profile.is_tiny:
        # With few samples of each observation, noise decides among actions that are nearly equal.
        # An opponent exploits those choices, and entropy evens them out.
        chosen |= {"entropy": 0.3, "log_barrier": 0.01, "exploration_decay_iterations": 20}
        chosen |= {"ppo_batch_size": 2_048, "average_power": 2}
    return chosen
