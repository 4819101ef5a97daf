"""Discounted CFR, or DCFR (Brown and Sandholm 2019)."""

from collections.abc import Callable

from pydantic import Field

import arena
from arena_plugins.trainers.tabular import Floats, FullWidthTrainer


class DcfrConfig(arena.TrainerConfig):
    # Iteration t keeps t^α / (t^α + 1) of each positive regret,
    alpha: float = Field(1.5, ge=-10, le=10)
    # and the same with β of each negative one.
    beta: float = Field(0.0, ge=-10, le=10)
    # Iteration t has weight t^γ in the average strategy.
    gamma: float = Field(2.0, ge=0, le=10)


class Dcfr(FullWidthTrainer):
    """Discounted CFR: early regrets and strategies fade."""

    Config = DcfrConfig
    config: DcfrConfig

    def discounts(self, t: Floats) -> tuple[Floats, Floats, Floats]:
        positive, negative = t**self.config.alpha, t**self.config.beta
        return positive / (positive + 1), negative / (negative + 1), t**self.config.gamma


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("dcfr", Dcfr)
