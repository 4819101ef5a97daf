"""Exploitability from counted answers, with the bias of sampling taken into account.

A best response to the counted strategy also exploits the noise in the counts, so its gain is too
high on average. A response fitted to half of the answers and scored on the other half is too low on
average, since it is not quite the best. The interval spans both.
"""

from dataclasses import replace

import numpy as np

from arena.core.arrays import FloatArray, IntArray
from arena.core.exploitability import Exploitability
from arena.core.kernel_set import KernelSet
from arena.core.tree import Tree

SPLITS = 24
Z = 2.07  # Student's 97.5th percentile, for a standard error that is estimated from the splits


def sampled_figures(
    tree: Tree, counts: IntArray, varied: bool, kernels: KernelSet, rng: np.random.Generator
) -> Exploitability:
    """`counts` is [groups, slots]. No two groups have answers of one and the same agent."""
    total = counts.sum(axis=0)
    whole = tree.normalised(total.astype(float))
    plain = tree.exploitability(whole, kernels)
    if not varied:
        return replace(plain, method="sampled", ci_low=plain.nash_conv, ci_high=plain.nash_conv)

    fitted, crossed = [], []  # [split, half, seat]
    for _ in range(SPLITS):
        first = counts[rng.permutation(len(counts))[::2]].sum(axis=0)
        # Where a half has no answers, the tiny weight fills in the whole's.
        halves = [tree.normalised(part + 1e-9 * whole) for part in (first, total - first)]
        returns = [kernels.expected_returns(tree, half) for half in halves]
        best, responses = zip(*(kernels.best_responses(tree, half) for half in halves), strict=True)
        scores = [_scores(tree, responses[k], halves[1 - k], kernels) for k in (0, 1)]
        fitted.append(np.subtract(best, returns))
        crossed.append(np.subtract(scores, returns[::-1]))

    high = np.array(plain.gains)
    low = np.mean(crossed, axis=(0, 1))
    # Near a tie the bias is proportional to n^-1/2, so it can be extrapolated from the halves.
    bias = (np.mean(fitted, axis=(0, 1)) - high) / (np.sqrt(2) - 1)
    gains = np.clip(high - bias, np.minimum(low, high), high)
    # Estimate the sampling error from the gap between the half samples and the full one.
    error = max(np.sum(fitted, axis=2).std(), np.sum(crossed, axis=2).std())
    interval = max(0.0, float(low.sum() - Z * error)), float(high.sum() + Z * error)
    return Exploitability.of(tree.game, gains, np.array(plain.returns), "sampled", interval)


def _scores(
    tree: Tree, response: FloatArray, strategy: FloatArray, kernels: KernelSet
) -> list[float]:
    """What `response` earns in each seat against `strategy` in the others."""
    scores = []
    for seat in range(tree.game.num_players):
        profile = strategy.copy()
        profile[tree.slots(seat)] = response[tree.slots(seat)]
        scores.append(kernels.expected_returns(tree, profile)[seat])
    return scores
