"""Temporal-difference self-play, which makes the Lost Cities agents' networks."""

from collections.abc import Callable

import arena


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("lost_cities_td", "arena_plugins.trainers.lost_cities_td.trainer:LostCitiesTd")
