"""What a game must provide: `Game` to be played, and `TreeGame` to be solved."""

from __future__ import annotations

import copy
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from arena.loading.specs import call_text
from arena.observation import Observation, Snapshot
from arena_kernels.errors import ArenaError, NoTreeError
from arena_kernels.states import States, refuse_shared_parts

if TYPE_CHECKING:
    from pettingzoo import AECEnv

    from arena.environments.black_box import Environments
    from arena.loading.origins import Origin
    from arena.tree import Tree

CHANCE = -1
TERMINAL = -2


class Game(ABC):
    """An immutable description of a game. A frozen dataclass's fields are its parameters."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it whenever the rules, keys or features change
    num_players: int
    num_actions: int
    num_features: int
    min_return: float
    max_return: float
    constant_sum: float | None = None  # what the returns always add up to, if they do
    baselines: ClassVar[tuple[str, ...]] = ("random",)  # policies that learners are scored against
    max_steps: ClassVar[int] = 10_000  # an environment's game is cut off there

    _guessed = False  # whether `min_return` is only an estimate
    _origin: Origin | None = None  # set by `load_game`

    @abstractmethod
    def env(self, render_mode: str | None = None) -> AECEnv:
        """A new PettingZoo environment for this game."""

    @property
    def parameters(self) -> Mapping[str, Any]:
        if not dataclasses.is_dataclass(self):
            return {}
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def spec(self) -> str:
        """The name, with the parameters that differ from their defaults."""
        if self._origin:
            return self._origin.spec
        changed = {
            name: value
            for name, value in self.parameters.items()
            if value != getattr(type(self), name, dataclasses.MISSING)
        }
        return call_text(self.name, changed)

    def action_name(self, action: int) -> str:
        return str(action)

    def outcome_name(self, outcome: int) -> str:
        """Of chance's moves."""
        return str(outcome)

    def describe(self, view: Any) -> str:
        """An observation's `view`, as text."""
        if hasattr(view, "_asdict"):
            return ", ".join(f"{name} {value}" for name, value in view._asdict().items())
        return str(view)

    def statistics(self, last: Observation) -> Mapping[str, float]:
        """What to log about a learner's play, from its last observation of a game."""
        return {}

    def tree(self) -> Tree:
        """The whole game in flat arrays, compiled on first use. Raises `NoTreeError`."""
        raise NoTreeError(
            f"{self.spec} is a black-box environment, whose positions cannot be copied: exact "
            "figures and CFR need an arena.TreeGame"
        )

    def states(self, *, keys: bool = True) -> States:
        """A pool of this game's states for the compiled loops. `keys=False` may skip the keys."""
        start = self._environments.start
        return States(start, self.num_players, self.num_actions, self.num_features)

    @cached_property
    def _environments(self) -> Environments:
        from arena.environments.black_box import Environments

        return Environments(self)


class State(ABC):
    """A position of a `TreeGame`, hidden parts included. Agents never get one."""

    game: TreeGame

    def __init__(self, game: TreeGame) -> None:
        self.game = game

    @abstractmethod
    def current_player(self) -> int:
        """The seat to act, or `CHANCE`, or `TERMINAL`."""

    @abstractmethod
    def legal_actions(self) -> Sequence[int]:
        """What the seat to act may do."""

    def chance_outcomes(self) -> Sequence[tuple[int, float]]:
        """(outcome, probability) pairs, when chance is to act."""
        raise ArenaError(f"{type(self).__name__} has chance moves but no chance_outcomes()")

    @abstractmethod
    def apply(self, move: int) -> None:
        """Make an action or a chance outcome, in place."""

    @abstractmethod
    def returns(self) -> Sequence[float]:
        """What each seat has earned so far."""

    @abstractmethod
    def key(self, seat: int) -> str:
        """All that `seat` has seen and done, in order: its information state."""

    @abstractmethod
    def features(self, seat: int) -> ArrayLike:
        """`num_features` numbers that depend on the key alone."""

    def view(self, seat: int) -> Any:
        """What `seat` knows, in a form for people. It must not share mutable parts with us."""
        return self.key(seat)

    def move_name(self, move: int) -> str:
        """A move that is possible here, in words."""
        chance = self.current_player() == CHANCE
        return self.game.outcome_name(move) if chance else self.game.action_name(move)

    def observe(self, seat: int) -> Observation:
        acting = self.current_player() == seat
        legal = tuple(sorted(set(map(int, self.legal_actions())))) if acting else ()
        features = np.array(self.features(seat), np.float32).ravel()
        sight = Snapshot(self.key(seat), features, self.view(seat))
        return Observation(seat, legal, self.game.num_actions, sight)

    def clone(self) -> Self:
        return copy.deepcopy(self, {id(self.game): self.game})

    def __str__(self) -> str:
        seats = range(self.game.num_players)
        return "\n".join(f"seat {seat}: {self.game.describe(self.view(seat))}" for seat in seats)


class TreeGame(Game):
    """A game with explicit chance and perfect recall. Its environment follows from its states."""

    max_tree_nodes: ClassVar[int] = 2_000_000
    _probed = False

    @abstractmethod
    def initial_state(self) -> State: ...

    def env(self, render_mode: str | None = None) -> AECEnv:
        from arena.environments.tree_env import TreeEnv

        return TreeEnv(self, render_mode)

    def states(self, *, keys: bool = True) -> States:
        sizes = self.num_players, self.num_actions, self.num_features
        new = partial(States, lambda seed: self.initial_state(), *sizes)
        if not self._probed:
            refuse_shared_parts(new())
            vars(self)["_probed"] = True
        return new()

    def sample_state(self, obs: Observation, rng: np.random.Generator) -> State:
        """A state that `obs` may have come from, made from `obs` alone. Search needs this.

        It is the turn of `obs.seat`. Draw what is hidden from it as chance would have.
        """
        raise ArenaError(f"{self.spec} has no sample_state(), which search needs")

    def worlds(self, obs: Observation) -> States:
        """A pool for the compiled loops, whose every reset is a sampled state."""
        return States(
            lambda seed: self.sample_state(obs, np.random.default_rng(seed)),
            self.num_players,
            self.num_actions,
            self.num_features,
        )

    def tree(self) -> Tree:
        if isinstance(self._compiled, str):
            raise NoTreeError(self._compiled)
        return self._compiled

    @cached_property
    def _compiled(self) -> Tree | str:
        """The tree, or why there is none: a refusal is not worked out twice either."""
        from arena.tree import Tree

        try:
            return Tree(self)
        except NoTreeError as error:
            return f"{self.spec} cannot be compiled for exact figures or tabular CFR: {error}"


def tree_or_none(game: Game) -> Tree | None:
    try:
        return game.tree()
    except NoTreeError:
        return None
