"""Learn an agent's strategy by replaying its own observations to it and counting its answers."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

import numpy as np

from arena.arrays import IntArray
from arena.players import Player
from arena.seeds import BLOCK
from arena.tree import Tree

PROBES = 2_000  # questions that look for randomness anywhere, and
REPEATS = 8  # questions that look for it at each information set


class Interview:
    """`hire(seat, block)` gives a fresh agent, which, as in a tournament, serves for one block."""

    def __init__(self, tree: Tree, hire: Callable[[int, int], Player]) -> None:
        self._hire = hire
        self._batch = tree.batch()
        self._starts: list[int] = tree.starts.tolist()
        self._seats: list[int] = tree.seats.tolist()
        self._parents: list[int] = tree.parents.tolist()
        self._owners: list[int] = [-1, *np.repeat(range(len(tree.seats)), np.diff(tree.starts))]
        self._children: list[list[int]] = [[] for _ in range(tree.num_slots)]
        for infoset, parent in enumerate(self._parents):
            self._children[parent].append(infoset)
        self._counts = [0] * tree.num_slots
        self._asked = [0] * len(self._seats)
        self._players: dict[int, Player] = {}
        self._games = [0] * tree.game.num_players
        self._questions = 0
        self.varied = False  # whether it ever gave two answers at one information set

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as stack:
            for player in self._players.values():
                stack.callback(player.close)

    def counts(self, budget: int) -> IntArray:
        """How often each slot was chosen. An agent that never varies needs less than the budget."""
        if self._children[0]:
            self._explore(min(budget, PROBES))
            self._cover(REPEATS, until_varied=True)
        if self.varied:
            self._explore(budget)
            self._cover(2)
        return np.array(self._counts)

    def _explore(self, budget: int) -> None:
        """Follow the agent's own choices, taking the observations that may come next in turn.

        Every answer is thus given after a past that the agent chose itself, which is what its
        strategy means if it has memory.
        """
        while self._questions < budget:
            infoset = self._least_asked(0)
            player = self._new_game(self._seats[infoset])
            while True:
                slot = self._ask(player, infoset)
                self._count(infoset, slot)
                if not self._children[slot]:
                    break
                infoset = self._least_asked(slot)

    def _least_asked(self, slot: int) -> int:
        return min(self._children[slot], key=self._asked.__getitem__)

    def _cover(self, least: int, *, until_varied: bool = False) -> None:
        """Ask `least` times wherever the agent's answers so far can lead."""
        for infoset, parent in enumerate(self._parents):
            while (parent == 0 or self._counts[parent]) and self._asked[infoset] < least:
                if until_varied and self.varied:
                    return
                # After a rare choice that the agent does not repeat, it is told that it did.
                player = self._new_game(self._seats[infoset])
                for slot in self._path(infoset):
                    self.varied |= self._ask(player, self._owners[slot]) != slot
                self._count(infoset, self._ask(player, infoset))

    def _path(self, infoset: int) -> list[int]:
        slot = self._parents[infoset]
        return [*self._path(self._owners[slot]), slot] if slot else []

    def _new_game(self, seat: int) -> Player:
        block, game = divmod(self._games[seat], BLOCK)
        self._games[seat] += 1
        if game == 0:
            if seat in self._players:
                self._players.pop(seat).close()
            self._players[seat] = self._hire(seat, block)
        self._players[seat].reset(game)
        return self._players[seat]

    def _ask(self, player: Player, infoset: int) -> int:
        self._questions += 1
        observation = self._batch[infoset]
        legal = observation.legal_actions
        return self._starts[infoset] + legal.index(player.act(observation))

    def _count(self, infoset: int, slot: int) -> None:
        self.varied |= self._counts[slot] != self._asked[infoset]
        self._counts[slot] += 1
        self._asked[infoset] += 1
