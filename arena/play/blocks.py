"""The record of one block of deals at one table, and the rule that stops a table."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from arena.play.table import Seating
from arena.support.arrays import FloatArray, IntArray
from arena.support.seeds import BLOCK
from arena_kernels.sampling.packing import pack_blocks

MAX_FAULTS = 10

# Some games: their returns [game, seat], their moves end to end, and the number of moves in each.
GameBatch = tuple[FloatArray, IntArray, IntArray]


class FaultRecord(NamedTuple):
    deal: int
    seating: int
    seat: int
    status: str
    cause: str


class Block(NamedTuple):
    """Each array is little-endian, in a type that its size in bytes tells."""

    number: int
    deals: int
    returns: bytes  # [seating, seat, BLOCK] int8 or float64; 0 where no game was played
    lengths: bytes  # [seating, deals] uint8 or uint32: the number of moves in each game
    moves: bytes  # uint8 or uint32: every game's moves, chance's included, end to end
    variates: bytes = b""  # AIVAT's control variates: as `returns`, in float64, or empty
    faults: Sequence[FaultRecord] = ()


def into_blocks(deals: range, batches: Sequence[GameBatch]) -> list[Block]:
    """One batch for each seating. A stop may have left a batch short of `deals`."""
    packed = pack_blocks(batches, len(deals), BLOCK)
    return [Block(number, *parts) for number, parts in enumerate(packed, deals.start // BLOCK)]


def joined(batches: Iterable[GameBatch]) -> GameBatch:
    returns, moves, lengths = map(np.concatenate, zip(*batches, strict=True))
    return returns, moves, lengths


def with_faults(blocks: Sequence[Block], faults: Iterable[FaultRecord]) -> list[Block]:
    by_block = defaultdict(list)
    for fault in faults:
        by_block[fault.deal // BLOCK].append(fault)
    return [block._replace(faults=by_block[block.number]) for block in blocks]


def with_control_variates(blocks: Sequence[Block], variates: Sequence[FloatArray]) -> list[Block]:
    """`variates` has each seating's games in these blocks, [game, seat]. The last may be short."""
    padded = np.zeros((len(variates), variates[0].shape[1], len(blocks) * BLOCK), "<f8")
    for seating, part in enumerate(variates):
        padded[seating, :, : len(part)] = part.T
    by_block = np.moveaxis(padded.reshape(*padded.shape[:2], -1, BLOCK), 2, 0)
    return [each._replace(variates=by_block[k].tobytes()) for k, each in enumerate(blocks)]


def read_returns(blocks: Sequence[bytes], seatings: Sequence[Seating]) -> FloatArray:
    """The `returns` or the `variates` of some consecutive blocks: [seating, seat, deal]."""
    shape = len(seatings), len(seatings[0]), BLOCK
    returns, start = np.empty((*shape[:2], len(blocks), BLOCK)), 0
    for length, run in groupby(blocks, len):
        data = np.frombuffer(b"".join(run), "<i1" if length == math.prod(shape) else "<f8")
        part = np.moveaxis(data.reshape(-1, *shape), 0, 2)
        returns[:, :, start : (start := start + part.shape[2])] = part
    return returns.reshape(*shape[:2], -1)


def read_moves(block: Block, seatings: int) -> tuple[IntArray, IntArray]:
    """All of a block's moves end to end, and the number in each game, [seating, deal]."""
    lengths = _read_counts(block.lengths, seatings * block.deals)
    return _read_counts(block.moves, int(lengths.sum())), lengths.reshape(seatings, -1)


def read_games(block: Block, seatings: Sequence[Seating]) -> list[GameBatch]:
    """A block's games, as one batch for each seating."""
    returns = read_returns([block.returns], seatings)[:, :, : block.deals]
    moves, lengths = read_moves(block, len(seatings))
    parts = np.split(moves, lengths.sum(axis=1).cumsum()[:-1])
    return list(zip(returns.transpose(0, 2, 1), parts, lengths, strict=True))


def with_games(old: GameBatch, places: Sequence[int], new: GameBatch) -> GameBatch:
    """`new` in those places. A stop may have left it short."""
    returns, lengths = old[0].copy(), old[2].copy()
    games, others = (np.split(each[1], each[2].cumsum()[:-1]) for each in (old, new))
    for place, paid, moves in zip(places, new[0], others, strict=False):
        returns[place], games[place], lengths[place] = paid, moves, len(moves)
    return returns, np.concatenate(games, dtype=np.int32), lengths


def in_order(parts: Sequence[tuple[Sequence[int], GameBatch]]) -> GameBatch:
    """One batch, in order of deal, from several that each come with their deals."""
    order = np.argsort([deal for deals, _ in parts for deal in deals])
    returns, moves, lengths = joined(games for _, games in parts)
    games = np.split(moves, lengths.cumsum()[:-1])
    return returns[order], np.concatenate([moves[:0], *(games[k] for k in order)]), lengths[order]


def _read_counts(data: bytes, size: int) -> IntArray:
    return np.frombuffer(data, "<u1" if len(data) == size else "<u4").astype(np.int32)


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
