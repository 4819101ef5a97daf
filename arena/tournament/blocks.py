"""The record of one block of deals at one table, and the rule that stops a table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from arena.arrays import IntArray
from arena.tournament.schedule import Seating

MAX_FAULTS = 10


class FaultRecord(NamedTuple):
    deal: int
    seating: int
    seat: int
    status: str
    cause: str


class Block(NamedTuple):
    number: int
    deals: int
    returns: bytes  # little-endian doubles [seating, seat, BLOCK]; NaN where no game was played
    lengths: bytes  # packed [seating, deals]: the number of moves in each game
    moves: bytes  # packed: every game's moves, chance's included, end to end
    faults: Sequence[FaultRecord] = ()


def pack(numbers: ArrayLike) -> bytes:
    """One byte for the width, then unsigned little-endian numbers of that width."""
    array = np.asarray(numbers)
    width = 1 if array.size == 0 or array.max() < 256 else 4
    return bytes([width]) + array.astype(f"<u{width}").tobytes()


def unpack(data: bytes) -> IntArray:
    return np.frombuffer(data, f"<u{data[0]}", offset=1)


class Stop(NamedTuple):
    """The last game that counts at a table, and who is disqualified by it."""

    deal: int
    seating: int
    disqualified: frozenset[str]


def find_stop(seatings: Sequence[Seating], faults: Iterable[FaultRecord]) -> Stop | None:
    """The game of an entrant's tenth fault, in order of deal and then of seating."""
    games = sorted({(f.deal, f.seating, seatings[f.seating][f.seat]) for f in faults})
    counts: Counter[str] = Counter()
    tenths = []
    for deal, seating, label in games:
        counts[label] += 1
        if counts[label] == MAX_FAULTS:
            tenths.append((deal, seating, label))
    if not tenths:
        return None
    first = tenths[0][:2]
    return Stop(*first, frozenset(tenth[2] for tenth in tenths if tenth[:2] == first))
