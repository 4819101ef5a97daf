"""Confidence intervals for a mean return: Student's, and a confidence sequence's boundary.

The deal is the unit: its seatings are not independent, and neither are the tables, which all meet
the same deals. So each deal's deviations are summed first, and only then squared.
"""

from dataclasses import dataclass
from math import log, nan, sqrt

import numpy as np
from scipy.special import fdtri, ndtri, stdtrit

from arena.core.arrays import FloatArray
from arena.core.seeds import BLOCK

ALPHA = 0.05
MIXING = 8.2 / 2_000  # the square of the mixture's scale: it is tightest at 2,000 deals


def block_sums(deviations: FloatArray) -> FloatArray:
    """[..., deals] -> [..., blocks]."""
    sums: FloatArray = np.add.reduceat(deviations, range(0, deviations.shape[-1], BLOCK), axis=-1)
    return sums


def student_margin(squares: float, units: int, alpha: float = ALPHA) -> float:
    if units < 2:
        return nan
    return float(stdtrit(units - 1, 1 - alpha / 2)) * sqrt(max(squares, 0) * units / (units - 1))


@dataclass
class SamplingError:
    """The deals' parts in the error of one mean. With none, the mean is exact."""

    squares: float = 0
    deals: int = 0
    block_squares: float = 0  # of each block's sum
    between: float = 0  # the part of `squares` that the blocks' means account for
    blocks: int = 0
    unseen: float = 0  # a pseudo-observation's square, for outcomes that the sample may lack

    def add(self, deviations: FloatArray) -> None:
        block_squares = np.square(block_sums(deviations))
        sizes = np.minimum(np.arange(len(deviations), 0, -BLOCK), BLOCK)
        self.squares += float(deviations @ deviations)
        self.deals += len(deviations)
        self.block_squares += float(block_squares.sum())
        self.between += float((block_squares / sizes).sum())
        self.blocks += len(sizes)

    @property
    def by_block(self) -> bool:
        """An agent lives for a block, so what it learns or picks at first ties those deals.

        Where an analysis of variance shows that clearly, the block is the unit.
        """
        among, within = self.blocks - 1, self.deals - self.blocks
        if among < 1 or not within:
            return False
        limit = fdtri(among, within, 0.99) * (self.squares - self.between) / within
        return bool(self.between / among > limit)

    def margin(self, alpha: float = ALPHA) -> float:
        """Half the width of Student's interval."""
        if not self.deals:
            return 0.0
        by_deal = student_margin(self.squares + self.unseen, self.deals, alpha)
        if self.by_block:
            return max(by_deal, student_margin(self.block_squares, self.blocks, alpha))
        return by_deal

    def anytime_margin(self, stake: float, alpha: float = ALPHA) -> float:
        """The same for a confidence sequence, which holds wherever a run stops.

        The boundary is the normal mixture's. A pseudo-observation of `stake`, the largest return,
        keeps it wide while a rare large result may not have come up yet.
        """
        if not self.deals:
            return 0.0
        error = np.hypot(self.margin() / ndtri(1 - ALPHA / 2), stake / self.deals)
        time = self.deals * MIXING
        return float(error) * sqrt((1 + 1 / time) * log((1 + time) / alpha**2))
