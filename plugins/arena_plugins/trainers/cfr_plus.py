"""CFR+: Tammelin (2014), "Solving Large Imperfect Information Games Using CFR+"."""

from collections.abc import Callable

import arena
from arena_plugins.trainers.tabular import Floats, FullWidthTrainer


class CfrPlus(FullWidthTrainer):
    """CFR+: regrets floored at zero, linear averaging."""

    def discounts(self, t: Floats) -> tuple[float, float, Floats]:
        return 1.0, 0.0, t


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("cfr_plus", CfrPlus)
