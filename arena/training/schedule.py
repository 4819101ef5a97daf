"""When a run's policy is evaluated."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from arena.loading.recipes import Recipe
from arena_kernels.errors import ArenaError, positive_number

Unit = Literal["steps", "iterations", "minutes"]
MAX_EVALUATIONS = 2_000


@dataclass(frozen=True)
class Schedule:
    """Marks in one unit. The first iteration to reach each is evaluated, however long it takes."""

    unit: Unit
    every: float | None  # the gap between marks; if None, they are spaced evenly on a log scale
    first: float = 0
    per_decade: int = 1

    @classmethod
    def regular(cls, recipe: Recipe, every: float) -> Self:
        positive_number("evaluate_every", every)
        unit, budget = budget_of(recipe)
        if budget / every > MAX_EVALUATIONS:
            raise ArenaError(
                f"evaluate_every counts {unit}, as the budget does. Every {every:g} of "
                f"{budget:,.10g} is past the limit of {MAX_EVALUATIONS:,} evaluations."
            )
        return cls(unit, every)

    @classmethod
    def logarithmic(cls, recipe: Recipe, decades: int, per_decade: int) -> Self:
        unit, budget = budget_of(recipe)
        return cls(unit, None, budget / 10**decades, per_decade)

    def after(self, amount: float) -> float:
        """The next mark."""
        if self.every:
            return (amount // self.every + 1) * self.every
        power = math.floor(math.log10(max(amount, self.first)) * self.per_decade) - 1
        while (mark := float(10 ** (power / self.per_decade))) <= amount or mark < self.first:
            power += 1
        return mark


def budget_of(recipe: Recipe) -> tuple[Unit, float]:
    if recipe.steps:
        return "steps", recipe.steps
    return (
        ("iterations", recipe.iterations) if recipe.iterations else ("minutes", recipe.minutes or 0)
    )
