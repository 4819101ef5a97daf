"""Learn an agent's strategy by replaying its own observations to it and counting its answers."""

import copy
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from arena.arrays import IntArray
from arena.evaluation.endings import Endings
from arena.hosting.contract import Player
from arena.seeds import BLOCK
from arena.tree import Tree

PROBES = 2_000  # questions that look for randomness anywhere, and
REPEATS = 8  # questions that look for it at each information set
GROUPS = 32


@dataclass
class _Hire:
    player: Player
    number: int
    games: int = 0

    def begin(self) -> Self:
        self.player.reset(self.games)
        self.games += 1
        return self


class Interview:
    """`hire(seat, number)` gives a fresh agent. As in a tournament, none plays over a block."""

    def __init__(self, tree: Tree, hire: Callable[[int, int], Player], rng: random.Random) -> None:
        self._hire, self._rng = hire, rng
        self._batch, self._endings = tree.batch(), Endings(tree)
        self._starts: list[int] = tree.starts.tolist()
        self._seats: list[int] = tree.seats.tolist()
        self._parents: list[int] = tree.parents.tolist()
        self._owners: list[int] = [-1, *np.repeat(range(len(tree.seats)), np.diff(tree.starts))]
        self._children: list[list[int]] = [[] for _ in range(tree.num_slots)]
        for infoset, parent in enumerate(self._parents):
            self._children[parent].append(infoset)
        self._counts = [0] * tree.num_slots
        self._grouped: Counter[tuple[int, int]] = Counter()
        self._asked = [0] * len(self._seats)
        self._hired: dict[int, _Hire] = {}
        self._questions = 0
        self.varied = False  # whether it ever gave two answers at one information set

    def counts(self, budget: int) -> IntArray:
        """How often each group of agents chose each slot. One that never varies is asked less."""
        if self._children[0]:
            self._explore(min(budget, PROBES))
            self._cover(REPEATS, until_varied=True)
            self._grow_old()
        if self.varied:
            self._explore(budget)
            self._cover(2)
        groups = max((group for group, _ in self._grouped), default=0) + 1
        counts = np.zeros((groups, len(self._counts)), np.int32)
        for place, count in self._grouped.items():
            counts[place] = count
        return counts

    def _explore(self, budget: int) -> None:
        """Follow the agent's own choices, drawing the observation that comes next.

        Every answer is thus given after a past that the agent chose itself, which is what its
        strategy means if it has memory.
        """
        while self._questions < budget:
            infoset = self._rng.choice(self._children[0])
            self._play_on(self._new_game(self._seats[infoset]), infoset)

    def _cover(self, least: int, *, until_varied: bool = False) -> None:
        """Ask `least` times wherever the agent's answers so far can lead."""
        for infoset, parent in enumerate(self._parents):
            while (parent == 0 or self._counts[parent]) and self._asked[infoset] < least:
                if until_varied and self.varied:
                    return
                # After a rare choice that the agent does not repeat, it is told that it did.
                hired = self._new_game(self._seats[infoset])
                for slot in self._path(infoset):
                    self.varied |= self._ask(hired.player, self._owners[slot]) != slot
                self._play_on(hired, infoset)

    def _grow_old(self) -> None:
        """An agent may change its ways late in a block, so one in each seat plays a whole one."""
        for seat, hired in self._hired.items():
            openings = [infoset for infoset in self._children[0] if self._seats[infoset] == seat]
            while hired.games < BLOCK and not self.varied:
                self._play_on(hired.begin(), self._rng.choice(openings))

    def _play_on(self, hired: _Hire, infoset: int) -> None:
        """Ask and count from `infoset` to the end of a game."""
        while True:
            slot = self._ask(hired.player, infoset)
            self.varied |= self._counts[slot] != self._asked[infoset]
            self._counts[slot] += 1
            self._asked[infoset] += 1
            self._grouped[hired.number % GROUPS, slot] += 1
            if not self._children[slot]:
                break
            infoset = self._rng.choice(self._children[slot])
        if hired.player.finishes:
            observation, returns = self._endings.after(slot, self._seats[infoset])
            hired.player.finish(copy.copy(observation), returns)

    def _path(self, infoset: int) -> list[int]:
        slot = self._parents[infoset]
        return [*self._path(self._owners[slot]), slot] if slot else []

    def _new_game(self, seat: int) -> _Hire:
        hired = self._hired.get(seat)
        # The first agents play few games, so that even a small budget meets many of them.
        if hired is None or hired.games >= min(BLOCK, 4 + hired.number):
            number = hired.number + 1 if hired else 0
            hired = self._hired[seat] = _Hire(self._hire(seat, number), number)
        return hired.begin()

    def _ask(self, player: Player, infoset: int) -> int:
        self._questions += 1
        observation = self._batch[infoset]
        legal = observation.legal_actions
        return self._starts[infoset] + legal.index(player.checked_act(observation))
