"""A seat's steps, in the form that the learners take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

import arena
from arena_plugins.trainers.neural.inputs import Inputs, Rows, join


@dataclass(frozen=True)
class Transitions:
    """Besides the observation, `rows` has the `action`, `reward` and `next` of `arena.Steps`."""

    rows: Rows
    turns: list[slice]

    @classmethod
    def of(cls, steps: arena.Steps, inputs: Inputs) -> Self:
        own: Rows = {"action": steps.actions, "reward": steps.rewards, "next": steps.next}
        return cls(inputs.of(steps) | steps.extras | own, steps.turns)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several seats' steps, for one learner."""
        rows, turns, start = [], [], 0
        for part in [part for part in parts if len(part)] or parts[:1]:
            following = part.rows["next"]
            rows.append(part.rows | {"next": np.where(following < 0, -1, following + start)})
            turns += [slice(turn.start + start, turn.stop + start) for turn in part.turns]
            start += len(part)
        return cls(join(rows), turns)

    def __len__(self) -> int:
        return len(self.rows["action"])
