"""Network inputs, as features or as rows of a compiled tree. Learners work with either kind."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.games.states import States
from arena_kernels.learning.losses import Loss
from arena_kernels.learning.rows import copy_rows
from arena_kernels.sampling.distinct_rows import DistinctRows
from arena_kernels.sampling.frontier import Frontier
from arena_kernels.sampling.node_states import NodeStates
from arena_plugins.trainers.neural.devices import Descent, Floats, Network

Rows = dict[str, NDArray[Any]]  # arrays of one length: observations, and data for each
Indices = NDArray[np.intp]
Batch = tuple[Rows, Indices]  # samples, and those of them that one step trains on
Head = Callable[[Floats, NDArray[np.bool_]], Floats]  # of a network's outputs and the legal mask
Answers = Callable[[Rows], Floats]
Actor = Callable[[arena.Turn], Floats]
MakeLoss = Callable[[Rows], Loss]
WHOLE_TABLE = 4_096  # rows


def take(rows: Rows, chosen: Indices) -> Rows:
    taken = {k: np.empty((len(chosen), *each.shape[1:]), each.dtype) for k, each in rows.items()}
    for name, array in rows.items():
        copy_rows(taken[name], None, array, chosen)
    return taken


def whole(rows: Rows) -> Batch:
    return rows, np.arange(len(next(iter(rows.values()))))


def raw(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    return outputs


class Inputs:
    """Observations are their `features` and `legal` mask."""

    names: tuple[str, ...] = ("features", "legal")

    def __init__(self, game: arena.Game) -> None:
        self.game = game

    def states(self) -> States:
        return self.game.states(keys=False)

    def read(self, frontier: Frontier, numbers: NDArray[np.intp]) -> Rows:
        return {"features": frontier.features(numbers), "legal": frontier.legal(numbers)}

    def of(self, seen: arena.Turn | arena.Steps) -> Rows:
        return {"features": seen.features, "legal": seen.legal}

    def transitions(self, steps: arena.Steps) -> Rows:
        """The observations, what was recorded, and the arrays of `Steps` that learners read."""
        own: Rows = {"action": steps.actions, "reward": steps.rewards, "next": steps.next}
        own |= {"probability": steps.probabilities, "seat": steps.seats}
        return self.of(steps) | steps.extras | own

    def observations(self, seat: int, rows: Rows) -> Rows:
        return {name: rows[name] for name in Inputs.names}

    def legal(self, seat: int, rows: Rows) -> NDArray[np.bool_]:
        return rows["legal"]

    def frozen(self, network: Network, head: Head, seat: int) -> Answers:
        """The network's answers, which are valid until it is next trained."""
        return lambda rows: head(network(rows["features"]), rows["legal"])

    def evaluate(
        self, descent: Descent, seat: int, batch: Batch, loss: MakeLoss
    ) -> tuple[float, Floats]:
        """The forward pass of a step. Returns the loss, and its gradient in the outputs."""
        samples, chosen = batch
        return loss(samples)(descent.forward(samples["features"], chosen), chosen)


class TreeInputs(Inputs):
    """On a compiled tree, an observation is a `row` of its seat's table of distinct observations.

    The network then runs once for the table, however often each row comes up.
    """

    names = ("row",)

    def __init__(self, tree: arena.Tree) -> None:
        super().__init__(tree.game)
        self._tree = tree
        self._row_at_slot = np.zeros(tree.num_slots, np.intp)
        self.tables: list[Rows] = []
        for seat in range(tree.game.num_players):
            own = np.flatnonzero(tree.seats == seat)
            rows, firsts = DistinctRows().number(tree.features[own], tree.legal[own])
            self._row_at_slot[tree.starts[own]] = rows
            first = own[firsts]
            self.tables.append({"features": tree.features[first], "legal": tree.legal[first]})

    def states(self) -> States:
        return NodeStates(self._tree.flat, self.game.num_actions)

    def read(self, frontier: Frontier, numbers: NDArray[np.intp]) -> Rows:
        return {"row": self._row_at_slot[frontier.information(numbers)]}

    def of(self, seen: arena.Turn | arena.Steps) -> Rows:
        return {"row": self._row_at_slot[seen.slots]}

    def observations(self, seat: int, rows: Rows) -> Rows:
        return take(self.tables[seat], rows["row"])

    def legal(self, seat: int, rows: Rows) -> NDArray[np.bool_]:
        return self.tables[seat]["legal"].take(rows["row"], axis=0)

    def evaluate(
        self, descent: Descent, seat: int, batch: Batch, loss: MakeLoss
    ) -> tuple[float, Floats]:
        (samples, chosen), features = whole(take(*batch)), self.tables[seat]["features"]
        measure = loss(samples | {"legal": self.legal(seat, samples)})
        if len(chosen) <= len(features):
            return measure(descent.forward(features, samples["row"]), chosen)
        return measure(descent.forward(features), chosen, samples["row"])

    def frozen(self, network: Network, head: Head, seat: int) -> Answers:
        """A large table is filled in as its rows come up."""
        size, plain = len(self.tables[seat]["legal"]), super().frozen(network, head, seat)

        def answer(rows: Rows) -> Floats:
            return plain(self.observations(seat, rows))

        first = answer({"row": np.arange(size if size <= WHOLE_TABLE else 1)})
        if size <= WHOLE_TABLE:
            return lambda rows: first.take(rows["row"], axis=0)
        table, known = np.empty((size, *first.shape[1:]), first.dtype), np.zeros(size, np.bool_)

        def answers(rows: Rows) -> NDArray[np.float32]:
            if len(new := np.unique(rows["row"][~known[rows["row"]]])):
                table[new], known[new] = answer({"row": new}), True
            return table.take(rows["row"], axis=0)

        return answers
