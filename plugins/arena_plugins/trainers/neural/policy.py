"""The agent that a neural trainer produces."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

import arena
from arena_plugins.trainers.neural.inputs import Head
from arena_plugins.trainers.neural.networks import Network


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class NetworkPolicy(arena.Policy):
    """A network for each seat. It runs on one CPU thread, so its outputs are reproducible."""

    def __init__(self, game: arena.Game, networks: Sequence[Network], head: Head) -> None:
        self._spec, self._head = game.spec, head
        self.networks = nn.ModuleList(networks).cpu()

    def setup(self, game: arena.Game) -> None:
        if game.spec != self._spec:
            raise arena.ArenaError(f"this policy is for {self._spec}, not for {game.spec}")

    def probabilities(self, batch: arena.ObservationBatch) -> NDArray[np.float64]:
        rows = np.zeros(batch.legal.shape)
        with torch_threads(1), torch.inference_mode():
            for seat in np.unique(batch.seats).tolist():
                own = batch.seats == seat
                outputs = self.networks[seat](torch.from_numpy(batch.features[own]))
                rows[own] = self._head(outputs.double(), torch.from_numpy(batch.legal[own]))
        return rows
