"""A table is a group of entrants, and a seating is one order of them in the seats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

Seating = tuple[str, ...]


@dataclass(frozen=True)
class Table:
    seatings: tuple[Seating, ...]

    @cached_property
    def members(self) -> tuple[str, ...]:
        """The different entrants here."""
        return tuple(sorted(set(self.seatings[0])))

    @cached_property
    def _seats(self) -> dict[str, np.ndarray]:
        return {
            label: np.array([[s for s, k in enumerate(row) if k == label] for row in self.seatings])
            for label in self.members
        }

    def own(self, label: str, by_seat: np.ndarray) -> np.ndarray:
        """An entrant's part. [seating, seat, ...] -> [seating, copy, ...]."""
        part: np.ndarray = by_seat[np.arange(len(self.seatings))[:, None], self._seats[label]]
        return part
