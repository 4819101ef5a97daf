"""How the `tuned` preset chooses NFSP's settings for a game."""

from collections.abc import Mapping
from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import profile_of, walks_a_tree


def choose(game: arena.Game, asked: Mapping[str, Any]) -> dict[str, Any]:
    profile = profile_of(game)
    chosen = profile.settings()
    if asked.get("initial_probabilities"):
        chosen["symmetric"] = False
    if profile.is_long:
        # Values spread back through a long game faster by PPO's traces than by DQN's single steps.
        return chosen | {
            "episodes": profile.episodes_for(28_000),
            "eta": 0.5,
            "policy_steps": 8,
            "response_learning_rate": 0.002,
            "ppo_batch_size": 512,
            "ppo_epochs": 2,
            "gae_lambda": 0.7,
            "entropy": 0.01,
            "log_barrier": 0.003,
            "exploration_decay_iterations": 1_000,
            "iterations": 200,
        }
    cheap = walks_a_tree(game, asked)
    return chosen | {
        "best_response": "dqn",
        "eta": 0.25,
        "episodes": profile.episodes_for(32_000 if cheap else 8_000),
        "memory_capacity": 1_000_000,
        "policy_steps": 4,
        "policy_batch_size": 1_024,
        "policy_learning_rate": 0.01,
        "response_learning_rate": 0.01,
        "exploration_decay_iterations": 200,
        "epsilon": 0.3,
        "replay_capacity": 100_000,
        "dqn_steps": 4,
        "dqn_batch_size": 8_192 if cheap and profile.is_tiny else 2_048,
        # For best_response = "ppo".
        "entropy": 0.05,
        "log_barrier": 0.03,
        "ppo_epochs": 1,
        "ppo_batch_size": 1_024,
        "gae_lambda": 0.5,
    }
