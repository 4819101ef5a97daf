"""Monte Carlo CFR, or MCCFR, with external sampling (Lanctot et al. 2009)."""

from collections.abc import Callable

import numpy as np

import arena
from arena_kernels.factored.external_sampling import FactoredSampling
from arena_kernels.sampling.external_sampling import ExternalSampling
from arena_plugins.trainers.tabular import TabularTrainer


class MccfrConfig(arena.TrainerConfig):
    floor_regrets: bool = False  # keep regrets at zero or above, as CFR+ does
    linear_averaging: bool = False  # weigh iteration t by t in the average


class Mccfr(TabularTrainer):
    """Monte Carlo CFR with external sampling."""

    Config = MccfrConfig
    config: MccfrConfig

    @classmethod
    def default_iterations(cls, config: MccfrConfig) -> int:
        return 1_000_000

    def iterate(self, count: int) -> None:
        stream = int(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0])
        tables, options = (self.regrets, self.average), self.config.model_dump()
        sampling = (
            ExternalSampling(tree.flat, *tables, **options)
            if (tree := self.backend.histories)
            else FactoredSampling(self.backend.treeplex, *tables, **options)
        )
        sampling.run(stream, self.iterations, count)
        arena.count_steps(sampling.steps)


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("mccfr", Mccfr)
