"""The information sets at which a strategy gives away most."""

from functools import lru_cache

import numpy as np

from arena.core.arrays import FloatArray
from arena.core.exploitability import Leak
from arena.core.kernel_set import DEFAULT_KERNELS, KernelSet, load_kernels
from arena.core.tree import Tree
from arena_kernels.exact.node_values import action_values

MAX_LEAKS = 10
NODE_VISITS = 100_000_000  # the budget for solving, and for trying the likeliest leaks


def find_leaks(tree: Tree, strategy: FloatArray, kernels: KernelSet) -> list[Leak]:
    """Each is scored by how far NashConv falls if it alone is played as CFR+ would."""
    solved, starts = _solution(tree), tree.starts
    response = kernels.best_responses(tree, strategy)[1]
    gains = np.zeros(tree.num_slots)  # what the change earns while the responses stay as they are
    for seat in range(tree.game.num_players):
        own, profile = tree.slots(seat), response.copy()
        profile[own] = strategy[own]
        gains[own] = ((solved - strategy) * action_values(tree.flat, profile))[own]
    by_infoset = np.add.reduceat(gains, starts[:-1]).round(12)
    before, batch = tree.exploitability(strategy, kernels).nash_conv, tree.batch()
    leaks = []
    for infoset in np.argsort(-by_infoset, kind="stable")[: _affordable(tree, 3, 30)].tolist():
        slots, changed = slice(*starts[infoset : infoset + 2]), strategy.copy()
        changed[slots] = solved[slots]
        saving = before - tree.exploitability(changed, kernels).nash_conv
        if saving > 1e-6:
            seen, game = batch[infoset], tree.game
            names = [game.action_name(action) for action in seen.legal_actions]
            played, should = strategy[slots].tolist(), solved[slots].tolist()
            view = game.describe(seen.view)
            leaks.append(Leak(seen.seat, seen.key, view, names, played, should, saving))
    return sorted(leaks, key=lambda leak: -round(leak.nash_conv_saved, 9))[:MAX_LEAKS]


def _affordable(tree: Tree, least: int, most: int) -> int:
    return min(max(least, NODE_VISITS // len(tree.flat.arrays["nodes"])), most)


@lru_cache(maxsize=1)
def _solution(tree: Tree) -> FloatArray:
    iterations = np.arange(1, _affordable(tree, 30, 500) + 1.0)
    regrets, average = np.zeros((2, tree.num_slots))
    schedule = np.column_stack([np.ones_like(iterations), np.zeros_like(iterations), iterations])
    load_kernels(DEFAULT_KERNELS).update_regrets(tree, regrets, average, schedule)
    return tree.normalised(average)
