"""How the `tuned` presets of MMD and NFSP learn a policy in a game that can be traversed."""

from collections.abc import Mapping
from typing import Any

import arena
from arena_plugins.trainers.neural.game_profile import asked_word, profile_of, rounded
from arena_plugins.trainers.neural.traversals import USUAL_EXTERNAL_ROWS, rows_in_a_traversal

# Whoever sets one of these wants whole games, since traversals do not read it or cannot take it.
FOR_EPISODES = {
    *("episodes", "shared_network", "mixing", "initial_probabilities", "push_probabilities"),
    *("clip", "log_barrier", "reach_power", "ppo_epochs", "ppo_batch_size"),
    *("gae_lambda", "value_lambda", "value_weight", "epsilon", "acting_share"),
}


def by_traversals(game: arena.Game, name: str, asked: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, or none if whole games suit better. The setting `name` chooses the learner."""
    learner = asked_word(asked, name)
    if learner not in ("", "traversals") or not isinstance(game, arena.TreeGame):
        return {}
    profile, rows = profile_of(game), rows_in_a_traversal(game, external=True)
    is_duel = game.num_players == 2 and game.constant_sum is not None
    suits = is_duel and rows <= USUAL_EXTERNAL_ROWS and not (profile.is_large or profile.is_long)
    if not learner and (not suits or FOR_EPISODES & asked.keys()):
        return {}
    decisions = profile.decisions_up_to(8_000 if profile.is_tiny else 14_000)
    return profile.settings() | {
        name: "traversals",
        "traversals": int(max(rounded(decisions / rows), 4)),
        "even_draws": True,
        # A moving magnet leads to an equilibrium at any temperature, and play cycles at a low one.
        "entropy": 0.2,
        "exploration_decay_iterations": 1_000_000,
        "magnet_rate": 0.15,
        "proximal_weight": 0.5,
        "momentum": 0.9,
        "decay_iterations": 100,
        "average_power": 2,
        "memory_capacity": 1_000_000,
        "policy_steps": 6,
        "policy_learning_rate": 0.01,
    }
