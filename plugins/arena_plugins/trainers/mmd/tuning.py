"""How the `tuned` preset chooses MMD's settings for a game."""

from collections.abc import Mapping
from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import GameProfile, asked_word, profile_of
from arena_plugins.trainers.neural.long_games import for_a_long_game
from arena_plugins.trainers.neural.short_games import by_traversals


def choose(game: arena.Game, asked: Mapping[str, Any]) -> dict[str, Any]:
    if chosen := by_traversals(game, "update", asked):
        return chosen | {"learning_rate": 0.01, "average_play": True}
    chosen = _choose(profile_of(game), asked)
    return chosen | {"magnet_rate": 0} if asked_word(asked, "update") == "sarsa" else chosen


def _choose(profile: GameProfile, asked: Mapping[str, Any]) -> dict[str, Any]:
    chosen = profile.settings() | {"shared_network": profile.shares_a_network(asked)}
    if profile.is_long:
        return (
            chosen
            | for_a_long_game(profile, "update", asked)
            | {"learning_rate": 0.003, "averaged_share": 0.1, "hidden": [96, 96]}
        )
    if profile.is_large:
        return chosen | {
            "episodes": profile.episodes_for(8_000),
            "hidden": [96, 96] if profile.symmetric else [128, 128],
            "learning_rate": 0.003,
            "decay_iterations": 100,
            "momentum": 0.9,
            "ppo_batch_size": 512,
            "gae_lambda": 0.1,
            "value_lambda": 0.7,
            "entropy": 0.25,
            "reach_power": 0.3,
            "iterations": 1_000,
        }
    # Where every observation's mean play can be kept, it converges though the last play cycles.
    chosen |= {"average_play": True, "average_power": 2, "memory_capacity": 1_000_000}
    chosen |= {"policy_steps": 2, "policy_batch_size": 1_024, "policy_learning_rate": 0.01}
    # An opponent exploits the states that self-play seldom reaches, so learning goes on there.
    chosen |= {"reach_power": 0.7, "log_barrier": 0.05, "magnet_rate": 0.03}
    chosen["episodes"] = profile.episodes_for(profile.decisions_up_to(4_000))
    if not profile.is_tiny:
        chosen |= {"episodes": profile.episodes_for(profile.decisions_up_to(18_000))}
        chosen |= {"ppo_batch_size": 2_048, "policy_batch_size": 640, "reach_power": 0.4}
        chosen |= {"entropy": 0.4, "log_barrier": 0.012, "magnet_rate": 0.05}
        chosen |= {"exploration_decay_iterations": 100}
    return chosen
