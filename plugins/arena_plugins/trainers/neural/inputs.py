"""Network inputs, as features or as rows of a compiled tree. Learners work with either kind."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import arena
from arena_kernels.games.states import States
from arena_kernels.sampling.distinct_rows import DistinctRows
from arena_kernels.sampling.frontier import Frontier
from arena_kernels.sampling.node_states import NodeStates
from arena_plugins.trainers.neural.networks import Network

Rows = dict[str, NDArray[Any]]  # arrays of one length: observations, and data for each
Head = Callable[[Tensor, Tensor], Tensor]  # applied to a network's outputs and the legal mask
Answers = Callable[[Rows], NDArray[np.float32]]
WHOLE_TABLE = 2_048  # rows
MERGED_SHARE = 0.85  # with more distinct rows than this in a batch, merging saves no time


def take(rows: Rows, chosen: NDArray[np.integer]) -> Rows:
    return {name: array.take(chosen, axis=0) for name, array in rows.items()}


def join(parts: list[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Inputs:
    """Observations are their `features` and `legal` mask."""

    names: tuple[str, ...] = ("features", "legal")

    def __init__(self, game: arena.Game, device: str) -> None:
        self.game, self.device = game, device

    def states(self) -> States:
        return self.game.states(keys=False)

    def read(self, frontier: Frontier, numbers: NDArray[np.intp]) -> Rows:
        return {"features": frontier.features(numbers), "legal": frontier.legal(numbers)}

    def of(self, seen: arena.Turn | arena.Steps) -> Rows:
        return {"features": seen.features, "legal": seen.legal}

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def observations(self, seat: int, rows: Rows) -> Rows:
        return {name: rows[name] for name in Inputs.names}

    def legal(self, seat: int, rows: Rows) -> NDArray[np.bool_]:
        return rows["legal"]

    def apply(self, network: Network, head: Head, seat: int, rows: Rows) -> Tensor:
        return head(network(self.tensor(rows["features"])), self.tensor(rows["legal"]))

    def frozen(self, network: Network, head: Head, seat: int) -> Answers:
        """`apply` without gradients, valid until the network is next trained."""

        def answers(rows: Rows) -> NDArray[np.float32]:
            with torch.inference_mode():
                return self.apply(network, head, seat, rows).cpu().numpy()

        return answers

    def spread(self, answers: Tensor, numbers: NDArray[np.intp]) -> Tensor:
        """On each device, by the indexing operation whose backward pass is deterministic."""
        chosen = self.tensor(numbers)
        return answers[chosen] if answers.is_cuda else answers.index_select(0, chosen)


class MergingInputs(Inputs):
    """The network runs once for each distinct observation of a batch."""

    def apply(self, network: Network, head: Head, seat: int, rows: Rows) -> Tensor:
        numbers, firsts = DistinctRows().number(rows["features"], rows["legal"])
        if len(firsts) > MERGED_SHARE * len(numbers):
            return super().apply(network, head, seat, rows)
        distinct = take(self.observations(seat, rows), firsts)
        return self.spread(super().apply(network, head, seat, distinct), numbers)


class TreeInputs(Inputs):
    """On a compiled tree, an observation is a `row` of its seat's table of distinct observations.

    The network then runs once for the table, however often each row comes up.
    """

    names = ("row",)

    def __init__(self, tree: arena.Tree, device: str) -> None:
        super().__init__(tree.game, device)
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

    def apply(self, network: Network, head: Head, seat: int, rows: Rows) -> Tensor:
        table = self.tables[seat]
        if len(rows["row"]) <= len(table["legal"]):
            return super().apply(network, head, seat, take(table, rows["row"]))
        return self.spread(super().apply(network, head, seat, table), rows["row"])

    def frozen(self, network: Network, head: Head, seat: int) -> Answers:
        """A large table is filled in as its rows come up."""
        size, answer = len(self.tables[seat]["legal"]), super().frozen(network, head, seat)
        first = answer({"row": np.arange(size if size <= WHOLE_TABLE else 1)})
        if size <= WHOLE_TABLE:
            return lambda rows: first.take(rows["row"], axis=0)
        table, known = np.empty((size, *first.shape[1:]), first.dtype), np.zeros(size, np.bool_)

        def answers(rows: Rows) -> NDArray[np.float32]:
            if len(new := np.unique(rows["row"][~known[rows["row"]]])):
                table[new], known[new] = answer({"row": new}), True
            return table.take(rows["row"], axis=0)

        return answers
