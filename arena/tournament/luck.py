"""How much of each game's return was luck, on a compiled tree. `node_values.pyx` has the method."""

from collections.abc import Mapping, Sequence

import numpy as np

from arena.arrays import FloatArray
from arena.evaluation.exact import seated
from arena.games import Game, tree_or_none
from arena.tournament.blocks import Sheet
from arena.tournament.schedule import Seating
from arena_kernels.node_values import luck

MAX_NODES = 50_000_000  # over all of a table's seatings, each of which walks the tree


def luck_at(
    game: Game,
    seatings: Sequence[Seating],
    strategies: Mapping[str, FloatArray],
    sheets: Sequence[Sequence[Sheet]],
) -> list[FloatArray]:
    """`sheets` is [block, seating]. Returns [game, seat] for each seating, or nothing.

    An unknown entrant is guessed to play as a known one at its table does, or else uniformly. A bad
    guess removes less of the luck, and adds no bias.
    """
    tree = tree_or_none(game)
    if tree is None or len(tree.flat.arrays["nodes"]) * len(seatings) > MAX_NODES:
        return []
    known = sorted(strategies.keys() & set(seatings[0]))
    guess = strategies[known[0]] if known else tree.normalised(np.zeros(tree.num_slots))
    found = []
    for seating, own in zip(seatings, zip(*sheets, strict=True), strict=True):
        profile = seated(tree, [strategies.get(label, guess) for label in seating])
        _, moves, lengths = map(np.concatenate, zip(*own, strict=True))
        found.append(luck(tree.flat, profile, [k in known for k in seating], moves, lengths))
    return found
