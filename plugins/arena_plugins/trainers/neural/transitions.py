"""A seat's steps, in the form that the learners take."""

from dataclasses import dataclass
from typing import Self

import arena
from arena_plugins.trainers.neural.inputs import Inputs, Rows


@dataclass(frozen=True)
class Transitions:
    """Besides the observation, `rows` has the `action`, `reward` and `next` of `arena.Steps`."""

    rows: Rows
    turns: list[slice]

    @classmethod
    def of(cls, steps: arena.Steps, inputs: Inputs) -> Self:
        own: Rows = {"action": steps.actions, "reward": steps.rewards, "next": steps.next}
        return cls(inputs.of(steps) | steps.extras | own, steps.turns)

    def __len__(self) -> int:
        return len(self.rows["action"])
