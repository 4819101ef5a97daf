"""Neural fictitious self-play, for any game."""

from collections.abc import Callable

import arena


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("nfsp", "arena_plugins.trainers.nfsp.trainer:Nfsp")
