"""How the `tuned` preset chooses MMD's settings for a game."""

from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import profile_of


def choose(game: arena.Game) -> dict[str, Any]:
    profile = profile_of(game)
    chosen = profile.settings() | {"episodes": profile.episodes_for(profile.decisions_up_to(4_000))}
    if not (profile.is_large or profile.is_long):
        # Where every observation's mean play can be kept, it converges though the last play cycles.
        chosen |= {"average_play": True, "average_power": 2, "memory_capacity": 1_000_000}
        chosen |= {"policy_steps": 2, "policy_batch_size": 1_024, "policy_learning_rate": 0.01}
        # An opponent exploits the states that self-play seldom reaches, so learning goes on there.
        chosen |= {"reach_power": 0.7, "log_barrier": 0.05, "magnet_rate": 0.03}
    if profile.is_large:
        chosen |= {"episodes": profile.episodes_for(8_000), "hidden": [128, 128]}
        chosen |= {"shared_network": profile.seats_differ}
        chosen |= {"learning_rate": 0.003, "ppo_epochs": 2, "ppo_batch_size": 1_024}
        chosen |= {"momentum": 0.9}
    if profile.is_long:
        # One decision changes the return little, so the bonuses must be small beside the spread.
        chosen |= {"entropy": 0.005, "log_barrier": 0.0005, "proximal_weight": 0.01}
        chosen |= {"episodes": profile.episodes_for(38_000), "hidden": [64, 64], "magnet_rate": 0}
        chosen |= {"gae_lambda": 0.1, "value_lambda": 0.85, "ppo_epochs": 1, "ppo_batch_size": 512}
        chosen |= {"decay_iterations": 100, "averaged_share": 0.05, "iterations": 200}
    return chosen
