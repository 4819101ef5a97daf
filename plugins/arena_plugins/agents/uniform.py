"""The `random` baseline."""

from collections.abc import Callable

from numpy.typing import ArrayLike

import arena


class Uniform(arena.Policy):
    """Every legal action is equally likely."""

    def probabilities(self, batch: arena.ObservationBatch) -> ArrayLike:
        rows: ArrayLike = batch.legal / batch.legal.sum(axis=1, keepdims=True)
        return rows


@arena.hookimpl
def arena_register_agents(register: Callable[..., None]) -> None:
    register("random", Uniform)
