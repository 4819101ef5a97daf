"""Mirror descent in closed form, on every action's value from external sampling.

Whole games seldom try an unlikely action, so its value stays unknown, and an opponent can exploit
that. A traversal tries them all. It needs a `TreeGame` of two seats.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.learning.heads import probabilities
from arena_kernels.learning.losses import SquaredError
from arena_plugins.trainers.neural.config import Count
from arena_plugins.trainers.neural.devices import Floats, Network, scaled
from arena_plugins.trainers.neural.inputs import Answers, Rows, raw
from arena_plugins.trainers.neural.learner import Learner
from arena_plugins.trainers.neural.merged_memory import Memory
from arena_plugins.trainers.neural.ppo import PpoConfig
from arena_plugins.trainers.neural.traversals import Traverser, require_external_sampling

LOGIT_SCALE = 4  # a logit is an output times this
LEAST_CHANCE = 1e-4  # the lowest from which a step starts, so that an action can come back


class MirrorConfig(PpoConfig):
    # These are for the learner "traversals": how many each seat has in an iteration, and the steps
    # that then fit its network.
    traversals: Count = 100
    fit_steps: Count = 16
    fit_batch_size: Count = 512


def _chances(outputs: Floats, legal: NDArray[np.bool_]) -> Floats:
    return probabilities(outputs * np.float32(LOGIT_SCALE), legal)


def check_traversals(game: arena.Game, config: Any, name: str) -> None:
    """`name` is the setting that chose them."""
    instead = f'Set {name} = "ppo".'
    if not isinstance(game, arena.TreeGame) or game.num_players != 2:
        raise arena.ArenaError(f"traversals need an arena.TreeGame of two seats. {instead}")
    if config.shared_network or not config.proximal_weight + config.entropy:
        raise arena.ArenaError(
            "traversals need shared_network = false, and proximal_weight or entropy above 0"
        )
    require_external_sampling(game, instead)


class MirrorDescent(Learner):
    """The next logits are (advantage + p · log policy + t · log magnet) / (p + t).

    There, p is the proximal weight and t the temperature. The network is fitted to them.
    """

    def __init__(
        self,
        network: Network,
        traverser: Traverser,
        memory: Memory,
        seat: int,
        config: MirrorConfig,
        scale: float,
    ) -> None:
        super().__init__(network, traverser.inputs, seat, config.optimizer, config.momentum)
        self.config, self.scale = config, scale
        self._traverser, self._memory, self._magnet = traverser, memory, self.copy_as("magnet")

    def strategy(self) -> Answers:
        return self.inputs.frozen(self.network, _chances, self.seat)

    def with_logits(self, network: Network, exploration: float) -> Network:
        return scaled(network, LOGIT_SCALE)

    def traverse(
        self, strategies: Sequence[Answers], count: int, rng: np.random.Generator, cooling: float
    ) -> Iterator[Rows]:
        """Keep this seat's targets, and yield the other's observations, each with its strategy."""
        proximal, temperature = self.config.proximal_weight, self.config.entropy * cooling
        magnet = self.inputs.frozen(self._magnet, raw, self.seat)
        for seat, rows, found in self._traverser.sample(self.seat, count, strategies, rng):
            if seat != self.seat:
                yield rows | {"target": found["strategies"]}
                continue
            logits = found["regrets"] / np.float32(self.scale)
            logits += proximal * np.log(found["strategies"].clip(LEAST_CHANCE))
            logits += temperature * LOGIT_SCALE * magnet(rows)[:, :-1]
            legal = self.inputs.legal(seat, rows)
            logits -= (np.einsum("ba,ba->b", logits, legal) / legal.sum(axis=1))[:, None]
            logits *= legal / np.float32(LOGIT_SCALE * (proximal + temperature))
            self._memory.add(rows | {"target": logits, "weight": np.ones(len(legal))}, rng)

    def update(self, rate: float, rng: np.random.Generator) -> float:
        """Fit the targets that were kept, and discard them."""
        config = self.config
        batches = self._memory.passes(config.fit_batch_size, config.fit_steps, rng)
        loss = self.fit(batches, SquaredError, rate)
        self._memory.clear()
        self._magnet.move_towards(self.network, config.magnet_rate)
        return loss
