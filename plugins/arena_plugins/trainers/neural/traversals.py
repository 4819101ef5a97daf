"""Run batches of traversals, and turn them into samples."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.learning.rows import RowLog, copy_rows
from arena_kernels.sampling.rollouts import Rollouts
from arena_kernels.sampling.traversals import Traversals
from arena_plugins.trainers.neural.inputs import Answers, Inputs, Rows, take

MAX_EXTERNAL_ROWS = 100_000  # in one traversal
USUAL_EXTERNAL_ROWS = 3_000  # the most for which the `tuned` presets choose external sampling
NUMBERS_AT_ONCE = 20_000_000  # about how many features and values a batch of traversals holds
HISTORIES = 2**18  # how many counts of visits are kept for even draws

Mode = Literal["external", "outcome", "averaging"]
Baselines = Callable[[int, Rows], NDArray[np.float32]]


class Traverser:
    """With an `even_seed`, its draws are even, and its state is the visits to each history."""

    def __init__(self, inputs: Inputs, mode: Mode, even_seed: int | None) -> None:
        game, self.inputs, self._mode = inputs.game, inputs, mode
        self._states, self._logs = inputs.states(), [RowLog() for _ in range(game.num_players)]
        self._even_seed = even_seed or 0
        self._visits = None if even_seed is None else np.zeros(HISTORIES, np.uint32)
        rows = rows_in_a_traversal(game, mode == "external")
        numbers = rows * (game.num_features + 4 * game.num_actions)
        self._at_once = int(np.clip(NUMBERS_AT_ONCE / numbers, 1, 5_000))

    def sample(
        self,
        traverser: int,
        count: int,
        strategies: Sequence[Answers],
        rng: np.random.Generator,
        *,
        mode: Mode | None = None,
        epsilon: float = 0,
        baselines: Baselines | None = None,
        **finishing: Any,
    ) -> Iterator[tuple[int, Rows, Rows]]:
        """Yield a seat, a batch of its observations, and `Traversals.finish` for those."""
        for done in range(0, count, self._at_once):
            batch = Traversals(
                *(self._states, traverser, min(self._at_once, count - done)),
                *(int(rng.integers(2**63)), mode or self._mode, epsilon),
                *(self._visits, self._even_seed),
            )
            seen = traverse(batch, self.inputs, strategies, self._logs, baselines)
            arena.count_steps(batch.steps)
            found = batch.finish(**finishing)
            for seat, rows in seen.items():
                yield seat, rows, take(found, rows.pop("number"))

    def state(self) -> dict[str, Any]:
        return {"visits": self._visits}

    def restore(self, state: dict[str, Any]) -> None:
        self._visits = np.array(state["visits"], np.uint32).reshape(HISTORIES)


def require_external_sampling(game: arena.Game, instead: str) -> None:
    """`instead` is the way out, for the error."""
    if rows_in_a_traversal(game, True) > MAX_EXTERNAL_ROWS:
        raise arena.ArenaError(
            f"{game.spec} is too deep for external sampling: a traversal would pass the limit "
            f"of {MAX_EXTERNAL_ROWS:,} decisions. {instead}"
        )


def traverse(
    traversals: Traversals,
    inputs: Inputs,
    strategies: Sequence[Answers],
    logs: Sequence[RowLog],
    baselines: Baselines | None = None,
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
