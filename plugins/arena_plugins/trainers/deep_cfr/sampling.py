"""Run batches of traversals, and turn them into samples."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

import arena
from arena_kernels.sampling.rollouts import Rollouts
from arena_kernels.sampling.traversals import Traversals
from arena_plugins.trainers.neural.inputs import Answers, Inputs, Rows, join

MAX_EXTERNAL_ROWS = 100_000  # in one traversal


def match_regrets(outputs: Tensor, legal: Tensor) -> Tensor:
    """Play in proportion to positive regret. [B, A + 1], [B, A] -> [B, A].

    With no positive regret, play the least bad action: a network's small negative estimates still
    rank the actions. Ties share equally, so a new network plays uniformly.
    """
    regrets = outputs[:, :-1].masked_fill(~legal, -math.inf)
    most = regrets.amax(dim=1, keepdim=True)
    shares = regrets.clamp(min=0).where(most > 0, regrets == most)
    return shares / shares.sum(dim=1, keepdim=True)


def positive_regrets(outputs: Tensor, legal: Tensor) -> Tensor:
    return outputs[:, :-1].clamp(min=0) * legal


def traverse(
    traversals: Traversals,
    inputs: Inputs,
    strategies: Sequence[Answers],
    baselines: Callable[[int, Rows], NDArray[np.float32]] | None = None,
) -> dict[int, Rows]:
    """Run the traversals to their ends, with one network call for each seat's waiting rows.

    Returns the observations of each seat that had a choice, with the `number` of each among the
    rows of `traversals.finish()`. With baselines, `history` has all seats' features side by side.
    """
    seen: dict[int, list[Rows]] = {}
    done = 0
    while len(seats := traversals.seats):
        chances = np.empty((len(seats), inputs.game.num_actions), np.float32)
        estimates = np.empty_like(chances) if baselines else None
        for seat, strategy in enumerate(strategies):
            waiting = np.flatnonzero(seats == seat)
            if not len(waiting):
                continue
            rows = inputs.read(traversals, waiting) | {"number": done + waiting}
            chances[waiting] = strategy(rows)
            if baselines and estimates is not None:
                others = (traversals.features(waiting, k) for k in range(1, len(strategies)))
                rows["history"] = np.hstack([rows["features"], *others])
                estimates[waiting] = baselines(seat, rows)
            seen.setdefault(seat, []).append(rows)
        traversals.advance(chances, estimates)
        done += len(seats)
    return {seat: join(seen[seat]) for seat in sorted(seen)}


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
