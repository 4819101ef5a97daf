"""The reference kernel set, in readable NumPy. The compiled one is tested against it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import arena

Floats = NDArray[np.float64]


def _own_reach(tree: arena.Tree, strategy: Floats) -> Floats:
    """The realization plan: for each slot, the product of its seat's probabilities up to it."""
    before = np.repeat(tree.parents, np.diff(tree.starts))
    reach = np.ones(tree.num_slots)
    while not np.array_equal(deeper := strategy[1:] * reach[before], reach[1:]):
        reach[1:] = deeper
    return reach


def _terminal_values(tree: arena.Tree, strategy: Floats, seat: int) -> Floats:
    """The counterfactual payoff of the games in which each slot is the seat's last."""
    others = np.delete(_own_reach(tree, strategy)[tree.terminal_slots], seat, axis=1)
    weights = tree.reaches * others.prod(axis=1) * tree.payoffs[:, seat]
    return np.bincount(tree.terminal_slots[:, seat], weights, tree.num_slots).astype(np.float64)


def _leaves_first(tree: arena.Tree, seat: int) -> list[tuple[slice, int]]:
    """The slots of each of a seat's information sets, with its parent slot."""
    infosets = reversed(range(tree.seat_starts[seat], tree.seat_starts[seat + 1]))
    return [(slice(tree.starts[i], tree.starts[i + 1]), tree.parents[i]) for i in infosets]


class NumpyKernels(arena.KernelSet):
    """Plain NumPy: slow, and easy to check."""

    def expected_returns(self, tree: arena.Tree, strategy: Floats) -> Floats:
        chances = tree.reaches * _own_reach(tree, strategy)[tree.terminal_slots].prod(axis=1)
        returns: Floats = chances @ tree.payoffs
        return returns

    def best_responses(self, tree: arena.Tree, strategy: Floats) -> tuple[Floats, Floats]:
        returns, response = np.zeros(tree.game.num_players), np.zeros(tree.num_slots)
        response[0] = 1
        for seat in range(tree.game.num_players):
            values = _terminal_values(tree, strategy, seat)
            for slots, parent in _leaves_first(tree, seat):
                response[slots.start + values[slots].argmax()] = 1
                values[parent] += values[slots].max()
            returns[seat] = values[0]
        return returns, response

    def update_regrets(
        self, tree: arena.Tree, regrets: Floats, average: Floats, schedule: Floats
    ) -> None:
        for keep_positive, keep_negative, weight in schedule:
            for seat in range(tree.game.num_players):
                own = tree.slots(seat)
                strategy = tree.normalised(regrets.clip(min=0))
                average[own] += weight * _own_reach(tree, strategy)[own]
                values = _terminal_values(tree, strategy, seat)
                for slots, parent in _leaves_first(tree, seat):
                    mean = (strategy[slots] * values[slots]).sum()
                    values[parent] += mean
                    regrets[slots] += values[slots] - mean
                regrets[own] *= np.where(regrets[own] > 0, keep_positive, keep_negative)


@arena.hookimpl
def arena_register_kernels(register: Callable[..., None]) -> None:
    register("numpy", NumpyKernels)
