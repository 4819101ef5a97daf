"""The contract for training algorithms."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from arena.core.kernel_set import DEFAULT_KERNELS, load_kernels
from arena.core.steps import unwatched
from arena.support.settings import Settings
from arena_kernels.errors import ArenaError
from arena_kernels.learning.threads import using_threads

if TYPE_CHECKING:
    from arena import Game
    from arena.core.agents import Policy
    from arena.support.arrays import Tensors


class TrainerConfig(Settings):
    """A trainer's settings. Subclass it with pydantic fields that have defaults."""


class Trainer(ABC):
    """A training algorithm. Override `setup`, `step` and `policy`.

    To be resumable, override `state` and `restore` too. Derive each step's randomness from `seed`
    and `iterations`, and a resumed run is exact.
    """

    Config: ClassVar[type[TrainerConfig]] = TrainerConfig
    presets: ClassVar[Path | None] = None  # a folder of NAME.toml files
    # Whether it learns against the fixed entrant that its setting `opponent` names.
    learns_a_response: ClassVar[bool] = False
    # Whether it reports all its steps through `count_steps`, so that its states need no watching.
    reports_steps: ClassVar[bool] = False

    def __init__(
        self,
        game: Game,
        config: Any,
        *,
        seed: int = 0,
        threads: int = 1,
        device: str = "cpu",
        kernels: str = DEFAULT_KERNELS,
    ) -> None:
        self.game = game
        self.config = config
        self.seed = seed
        self.threads = threads
        self.device = device
        self.kernels = load_kernels(kernels)
        self.iterations = 0  # finished so far; `advance` counts them
        self.setup()

    @classmethod
    def check(cls, game: Game, config: Any, device: str) -> None:
        """Raise ArenaError if this cannot train. By default, it needs exact figures and the CPU."""
        game.exact_backend()
        if device != "cpu":
            raise ArenaError(f'this trainer runs on the CPU only, not on "{device}"')

    @classmethod
    def tuned_settings(cls, game: Game, asked: Mapping[str, Any]) -> Mapping[str, Any]:
        """What the preset `tuned` chooses for a game that has no table in it.

        `asked` are the user's own settings, which then replace these. It must not go by the clock.
        """
        return {}

    @classmethod
    def default_iterations(cls, config: Any) -> int:
        """How long to train when no budget is given."""
        return 1_000

    @abstractmethod
    def setup(self) -> None:
        """Make the untrained learner."""

    @abstractmethod
    def step(self) -> Mapping[str, float] | None:
        """Do one iteration. What it returns is a row of `metrics.csv`."""

    def advance(self, count: int) -> Mapping[str, float] | None:
        """Do `count` iterations. Override this if single steps are too small to be efficient."""
        metrics = None
        with using_threads(self.threads), unwatched() if self.reports_steps else nullcontext():
            for done in range(self.iterations, self.iterations + count):
                metrics = self.step()
                self.iterations = done + 1
        return metrics

    @abstractmethod
    def policy(self) -> Policy:
        """The result so far, frozen. Asking for it must not change how training goes on."""

    def respond_to(self, opponent: Any) -> None:
        """Take the opponent, before the first step. Only called with `learns_a_response`."""
        raise NotImplementedError

    def state(self) -> Tensors:
        """All that `restore` needs to carry on exactly."""
        return {}

    def restore(self, state: Tensors) -> None:
        raise ArenaError(f"{type(self).__name__} cannot resume: it does not define restore()")

    @classmethod
    def save_policy(cls, game: Game, policy: Policy) -> Tensors:
        """The arrays that store a policy: by default, each information set's probabilities."""
        backend = game.exact_backend()
        keys = np.frombuffer(json.dumps(backend.stored_keys()).encode(), np.uint8)
        return {"keys": keys, "strategy": backend.strategy(policy)}

    @classmethod
    def load_policy(cls, game: Game, config: Any, tensors: Tensors) -> Policy:
        backend = game.exact_backend()
        if list(map(tuple, json.loads(tensors["keys"].tobytes()))) != backend.stored_keys():
            raise ArenaError(
                f"this checkpoint's information sets are not those of {game.spec}: the rules "
                "have changed without a new version, or it was trained with another max_tree_nodes"
            )
        strategy = np.asarray(tensors["strategy"], np.float64).view()
        strategy.setflags(write=False)  # so that a large one is not copied
        return backend.policy(strategy)
