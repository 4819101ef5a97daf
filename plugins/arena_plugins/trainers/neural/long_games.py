"""How the `tuned` presets of MMD and NFSP learn a policy in a long game."""

from collections.abc import Mapping
from typing import Any

from arena_plugins.trainers.neural.game_profile import LONG_GAME_DECISIONS, GameProfile, asked_word

# Whoever sets one of these wants PPO, since SARSA cannot take it.
FOR_PPO = {"clip", "initial_probabilities", "log_barrier", "magnet_rate"}


def for_a_long_game(profile: GameProfile, name: str, asked: Mapping[str, Any]) -> dict[str, Any]:
    """`name` is the setting that chooses the learner, which is SARSA unless the user has chosen.

    One decision changes the return little, so the bonuses must be small beside its spread.
    """
    chosen = {
        "episodes": profile.episodes_for(LONG_GAME_DECISIONS),
        "ppo_epochs": 1,
        "ppo_batch_size": 512,
        "momentum": 0.9,
        "gae_lambda": 0.1,
        "value_lambda": 0.85,
        "magnet_rate": 0,
        "decay_iterations": 100,
        "iterations": 400,
    }
    wants_ppo = FOR_PPO & asked.keys() or asked_word(asked, "entropy") in ("0", "0.0")
    if (asked_word(asked, name) or ("ppo" if wants_ppo else "sarsa")) != "sarsa":
        return chosen | {"entropy": 0.005, "log_barrier": 0.0005, "proximal_weight": 0.01}
    return chosen | {
        name: "sarsa",
        "entropy": 0.02,
        "acting_share": 0.01,
        "value_weight": 1,
        "epsilon": 0.04,
        "proximal_weight": 0,
        "exploration_decay_iterations": 300,
    }
