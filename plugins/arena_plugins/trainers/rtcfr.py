"""rtcfr: Monte Carlo CFR+, perturbed towards uniform play. It uses the public API alone."""

from collections.abc import Callable
from typing import Any

from pydantic import Field

import arena

LEAST_GAMMA = 1e-12  # halving stops here, long before it would round to 0


class RtcfrConfig(arena.TrainerConfig):
    rounds: int = Field(20, gt=0, le=1_000_000)
    iters_per_round: int = Field(10_000, gt=0, le=100_000_000)
    gamma_init: float = Field(0.03, ge=0)  # the floor under each legal action's probability,
    anneal_every: int = Field(5, gt=0)  # which halves after this many rounds


class Rtcfr(arena.Trainer):
    """Monte Carlo CFR+, with a floor under every legal action."""

    Config = RtcfrConfig
    config: RtcfrConfig
    reports_steps = True  # its solver does

    @classmethod
    def default_iterations(cls, config: RtcfrConfig) -> int:
        return config.rounds

    def setup(self) -> None:
        schedule = {"floor_regrets": True, "linear_averaging": True}
        self.solver = arena.load_trainer(
            "mccfr", self.game, config=schedule, seed=self.seed, threads=self.threads
        )

    @property
    def gamma(self) -> float:
        halved = self.config.gamma_init * 0.5 ** (self.iterations // self.config.anneal_every)
        return max(halved, min(self.config.gamma_init, LEAST_GAMMA))

    def step(self) -> None:
        """One round."""
        self.solver.advance(self.config.iters_per_round)

    def policy(self) -> arena.Policy:
        return arena.perturb_uniform(self.solver.policy(), self.gamma)

    def state(self) -> dict[str, Any]:
        return self.solver.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.solver.iterations = self.iterations * self.config.iters_per_round
        self.solver.restore(state)


@arena.hookimpl
def arena_register_trainers(register: Callable[..., None]) -> None:
    register("rtcfr", Rtcfr)
