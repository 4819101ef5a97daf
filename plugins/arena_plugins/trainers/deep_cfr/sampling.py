"""Run batches of traversals, and turn them into samples."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.learning.rows import RowLog, copy_rows
from arena_kernels.sampling.rollouts import Rollouts
from arena_kernels.sampling.traversals import Traversals
from arena_plugins.trainers.neural.devices import Floats
from arena_plugins.trainers.neural.inputs import Answers, Inputs, Rows

MAX_EXTERNAL_ROWS = 100_000  # in one traversal


def positive_regrets(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    return np.asarray(outputs[:, :-1].clip(min=0) * legal)


def traverse(
    traversals: Traversals,
    inputs: Inputs,
    strategies: Sequence[Answers],
    logs: Sequence[RowLog],
    baselines: Callable[[int, Rows], NDArray[np.float32]] | None = None,
) -> dict[int, Rows]:
    """Run the traversals to their ends, with one network call for each seat's waiting rows.

    Returns the observations of each seat that had a choice, with the `number` of each among the
    rows of `traversals.finish()`. With baselines, `history` has all seats' features side by side.
    """
    done = 0
    while len(seats := traversals.seats):
        chances = np.empty((len(seats), inputs.game.num_actions), np.float32)
        estimates = np.empty_like(chances) if baselines else None
        for seat, strategy in enumerate(strategies):
            waiting = np.flatnonzero(seats == seat)
            if not len(waiting):
                continue
            rows = inputs.read(traversals, waiting) | {"number": done + waiting}
            copy_rows(chances, waiting, strategy(rows), None)
            if baselines and estimates is not None:
                others = (traversals.features(waiting, k) for k in range(1, len(strategies)))
                rows["history"] = np.hstack([rows["features"], *others])
                estimates[waiting] = baselines(seat, rows)
            logs[seat].append(rows)
        traversals.advance(chances, estimates)
        done += len(seats)
    return {seat: log.take() for seat, log in enumerate(logs) if log.count}


def rows_in_a_traversal(game: arena.Game, external: bool, probes: int = 16) -> float:
    """Estimate it from random games (Knuth 1975). Infinite if far past the limit."""
    games = Rollouts(game.states(keys=False), probes, range(game.num_players + 1))
    games.start(range(probes), range(probes))
    rng = np.random.default_rng(0)
    widths = np.ones((probes, game.num_players))  # of each seat's traversal, at this depth
    rows = np.zeros(game.num_players)
    while len(live := np.flatnonzero(games.players >= 0)):
        legal = games.legal(live)
        rows += widths[live].sum(axis=0) / probes
        if external:
            widths[live, games.players[live]] *= legal.sum(axis=1)
        if external and rows.max() > MAX_EXTERNAL_ROWS:
            return math.inf
        games.step(live, (rng.random(legal.shape) + legal).argmax(axis=1))
    return max(float(rows.max()), 1)
