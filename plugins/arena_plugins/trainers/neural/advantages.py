"""Advantages from a learned value, and the batches of an update on one iteration's steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena_kernels.learning.traces import traces
from arena_plugins.trainers.neural.inputs import Batch, Rows


def advantages(
    steps: Rows, scale: float, decay: float, value_decay: float | None, ratios: Any = 1
) -> Rows:
    """Each step's `advantage`, and the target for its state's `value`, with no discounting.

    It is generalised advantage estimation (Schulman et al. 2016). The values are the last column of
    `outputs`. `ratios` are at most 1, and cut the traces where play left the policy, as in V-trace
    (Espeholt et al. 2018).
    """
    following = steps["next"]
    # A final 0 is the value after a game's last step, where `next` is −1.
    values = np.append(steps["outputs"][:, -1], np.float32(0))
    errors: NDArray[Any] = steps["reward"] / scale + values[following] - values[:-1]
    ratios = np.full_like(errors, ratios)
    found = corrections = traces(errors, following, decay * ratios)
    if value_decay is not None:
        corrections = traces(errors, following, value_decay * ratios)
    return {"advantage": found, "value": values[:-1] + ratios * corrections}


def of_actions(array: NDArray[Any], steps: Rows) -> NDArray[Any]:
    """Each row's entry at its step's action."""
    return np.asarray(array[np.arange(len(array)), steps["action"]])


def strategies_of(steps: Rows, legal: NDArray[np.bool_]) -> NDArray[Any]:
    """The probabilities, from steps whose `outputs` have their logarithms at the legal actions."""
    chances = np.exp(np.minimum(steps["outputs"][:, :-1], 0))
    return np.asarray(np.multiply(chances, legal, out=chances))


def epochs(samples: Rows, count: int, size: int, rng: np.random.Generator) -> Iterator[Batch]:
    """`count` passes over the samples, each in new batches of at most `size`."""
    total = len(samples["next"])
    for _ in range(count):
        for chosen in np.array_split(rng.permutation(total), -(-total // size)):
            yield samples, chosen
