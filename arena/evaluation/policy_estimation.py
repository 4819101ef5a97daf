"""Policy estimation: replay an agent's own observations to it, and count its answers."""

import copy
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.core.arrays import IntArray
from arena.core.observation import Observation
from arena.core.seeds import BLOCK, stream
from arena.core.states import TERMINAL
from arena.core.tree import Tree
from arena.evaluation.terminal_histories import TerminalHistories
from arena.hosting.contract import Host
from arena.play.match import Match
from arena.play.positions import Position

PROBES = 2_000  # questions that look for randomness anywhere, and
REPEATS = 8  # questions that look for it at each information set
GROUPS = 32


@dataclass
class _Life:
    match: Match
    number: int
    games: int = 0


class PolicyEstimator(Position):
    """A game is a path through one seat's information sets. No agent lives for over a block."""

    def __init__(self, tree: Tree, host: Host, seed: int) -> None:
        self._game, self._seed, self._rng = tree.game, seed, random.Random(stream("order", seed))
        self._connections = [host.connect() for _ in range(tree.game.num_players)]
        self._batch, self._terminals = tree.batch(), TerminalHistories(tree)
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
        self._lives: dict[int, _Life] = {}
        self._questions = 0
        self.varied = False  # whether it ever gave two answers at one information set

    def counts(self, budget: int) -> IntArray:
        """How often each group of agents chose each slot. One that never varies is asked less."""
        if self._children[0]:
            self._explore(min(budget, PROBES))
            self._cover(REPEATS, until_varied=True)
            self._play_whole_lives()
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
            self._play(self._rng.choice(self._children[0]))

    def _cover(self, least: int, *, until_varied: bool = False) -> None:
        """Ask `least` times wherever the agent's answers so far can lead."""
        for infoset, parent in enumerate(self._parents):
            while (parent == 0 or self._counts[parent]) and self._asked[infoset] < least:
                if until_varied and self.varied:
                    return
                self._play(infoset)

    def _play_whole_lives(self) -> None:
        """An agent may change its play late in a block, so one in each seat plays a whole one."""
        for seat, life in self._lives.items():
            roots = [infoset for infoset in self._children[0] if self._seats[infoset] == seat]
            while life.games < BLOCK and not self.varied:
                self._play(self._rng.choice(roots), life)

    def _play(self, infoset: int, life: _Life | None = None) -> None:
        """Lead the agent to `infoset`, whatever it answers, and count its answers from there."""
        self._seat, self._infoset, self._lead_in = (
            self._seats[infoset],
            infoset,
            self._path(infoset),
        )
        self._life = life = life or self._next_life(self._seat)
        for _ in life.match.play(life.games):
            pass
        life.games += 1

    def _path(self, infoset: int) -> list[int]:
        slot = self._parents[infoset]
        return [*self._path(self._owners[slot]), slot] if slot else []

    def _next_life(self, seat: int) -> _Life:
        life = self._lives.get(seat)
        # The first agents play few games, so that even a small budget meets many of them.
        if life is None or life.games >= min(BLOCK, 4 + life.number):
            number = life.number + 1 if life else 0
            seeds = {seat: stream("interview", self._seed, number, seat)}
            match = Match(self._game, self, {seat: self._connections[seat]}, seeds)
            life = self._lives[seat] = _Life(match, number)
        return life

    def current_player(self) -> int:
        return TERMINAL if self._infoset < 0 else self._seat

    def observation(self, seat: int) -> Observation:
        if self._infoset < 0:
            return copy.copy(self._terminals.after(self._slot, seat)[0])
        return self._batch[self._owners[self._lead_in[0]] if self._lead_in else self._infoset]

    def move(self, action: int) -> None:
        self._questions += 1
        choice, infoset = self.legal_actions().index(action), self._infoset
        if self._lead_in:
            wanted = self._lead_in.pop(0)
            self.varied |= self._starts[self._owners[wanted]] + choice != wanted
            return
        slot = self._slot = self._starts[infoset] + choice
        self.varied |= self._counts[slot] != self._asked[infoset]
        self._counts[slot] += 1
        self._asked[infoset] += 1
        self._grouped[self._life.number % GROUPS, slot] += 1
        self._infoset = self._rng.choice(self._children[slot]) if self._children[slot] else -1

    def earned(self) -> Sequence[float]:
        return self._terminals.after(self._slot, self._seat)[1]

    def close(self) -> None:
        for connection in self._connections:
            connection.close()
