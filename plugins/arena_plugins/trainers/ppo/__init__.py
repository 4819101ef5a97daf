"""A response to one fixed opponent, learnt by PPO. (opponent=random)"""

from collections.abc import Callable

import arena


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("ppo", "arena_plugins.trainers.ppo.trainer:PpoResponse")
