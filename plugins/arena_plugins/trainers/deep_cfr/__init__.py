"""Deep CFR: networks in place of regret tables."""

from collections.abc import Callable

import arena


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("deep_cfr", "arena_plugins.trainers.deep_cfr.trainer:DeepCfr")
