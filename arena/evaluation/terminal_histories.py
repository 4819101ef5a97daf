"""A terminal history for each of a seat's last moves, so that policy estimation can call finish."""

from functools import cached_property

import numpy as np

from arena.core.arrays import IntArray
from arena.core.observation import Observation
from arena.core.states import CHANCE, TERMINAL
from arena.core.tree import Tree


class TerminalHistories:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._nodes = tree.flat.arrays["nodes"]  # player, count, first child, index
        self._known: dict[int, tuple[Observation, tuple[float, ...]]] = {}

    def after(self, slot: int, seat: int) -> tuple[Observation, tuple[float, ...]]:
        """The last observation and the returns of one game in which `slot` is the seat's last."""
        if slot not in self._known:
            state = self._tree.game.initial_state()
            for move in self._moves_to(self._last_nodes[slot]):
                state.apply(move)
            self._known[slot] = state.observe(seat), tuple(map(float, state.returns()))
        return self._known[slot]

    @cached_property
    def _last_nodes(self) -> IntArray:
        terminals = np.flatnonzero(self._nodes[:, 0] == TERMINAL)
        nodes = np.zeros(self._tree.num_slots, np.intp)
        for slots in self._tree.terminal_slots[self._nodes[terminals, 3]].T:
            nodes[slots] = terminals
        return nodes

    @cached_property
    def _parents(self) -> IntArray:
        inner = np.flatnonzero(self._nodes[:, 1])
        inner = inner[np.argsort(self._nodes[inner, 2])]
        return np.concatenate(([0], np.repeat(inner, self._nodes[inner, 1])))

    def _moves_to(self, node: int) -> list[int]:
        moves = []
        while node:
            player, _, first, index = self._nodes[self._parents[node]]
            options = self._tree.flat.arrays["outcomes" if player == CHANCE else "actions"]
            moves.append(int(options[index + node - first]))
            node = self._parents[node]
        return moves[::-1]
