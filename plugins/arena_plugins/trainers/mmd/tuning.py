"""How the `tuned` preset chooses MMD's settings for a game."""

from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import profile_of


def choose(game: arena.Game) -> dict[str, Any]:
    profile = profile_of(game)
    chosen = profile.settings() | {"episodes": profile.episodes_for(4_000)}
    if profile.is_large:
        chosen |= {"episodes": profile.episodes_for(8_000), "hidden": [128, 128]}
        chosen |= {"shared_network": profile.seats_differ}
        chosen |= {"learning_rate": 0.003, "ppo_epochs": 2, "ppo_batch_size": 1_024}
    if profile.is_long:
        chosen |= {"episodes": profile.episodes_for(28_000), "hidden": [64, 64], "gae_lambda": 0.7}
        chosen |= {"entropy": 0.02, "log_barrier": 0.003, "ppo_batch_size": 512}
    return chosen
