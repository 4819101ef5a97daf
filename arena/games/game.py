"""What a game must provide to be played."""

from __future__ import annotations

import copy
import dataclasses
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete, Space, Text

from arena.core.action_range import ActionRange
from arena.core.actions import JsonAction, Numbering
from arena.core.agents import Agent, Policy
from arena.core.exact_backend import ExactBackend
from arena.core.observation import Observation
from arena.core.states import State
from arena.exact.tree import Tree
from arena.games.public_moves import (
    shows_every_action,
)
from arena.games.teams import LazyTeams
from arena.support.arrays import FloatArray
from arena.support.text import call_text
from arena_kernels.errors import ArenaError, NoTreeError
from arena_kernels.games.states import States

if TYPE_CHECKING:
    from pettingzoo import AECEnv

    from arena.environments.black_box import BlackBox
    from arena.environments.episode import Episode

LIVE = "live"  # the fingerprint of what cannot be hashed: its stored games are never reused


class Origin(NamedTuple):
    """Where a game was loaded from. The defaults describe one that was made in Python."""

    spec: str = ""  # in its canonical spelling
    address: str | None = None  # a spec that loads it in any process, from any folder
    fingerprint: str = LIVE  # of its code; empty for a built-in game, whose version is enough
    path: Path | None = None  # the file that defines it, unless it is installed
    libraries: Mapping[str, str] = {}  # the versions of the outside libraries that run it
    files: Any = None  # its `UsedFiles`, as they were when it was loaded


class Game(ABC):
    """An immutable description of a game. A frozen dataclass's fields are its parameters."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it whenever the rules, keys or features change
    num_players: int
    num_actions: int  # 0 if its actions are open: too many to number
    num_features: int
    min_return: float
    max_return: float
    constant_sum: float | None = None  # what the returns always add up to, if they do
    teams: Any = LazyTeams()  # the seats of each side, as in [[0, 2], [1, 3]]; found if not set
    baselines: ClassVar[tuple[str, ...]] = ("random",)  # policies that learners are scored against
    max_steps: ClassVar[int] = 10_000  # an environment's game is cut off there

    loaded_from = Origin()  # set by `load_game`
    _may_draw_globally = True  # whether play must be watched for use of the global generators
    _is_black_box = True
    _follows_its_seed = True  # or else a stored game cannot be replayed
    _is_a_duel_in_turns = False  # then its seats are rivals even if nobody scores, as in chess

    # Whether the game itself can find an action illegal. It then ends, and its last state's
    # `offences` has the cause for each offending seat.
    judges_actions = False
    # Whether its own rules deal with invalid moves. A state's `penalised` lists those seats.
    penalises_invalid_moves = False
    _random_games_are_typical = True  # in their length

    # Capabilities that a game may declare, besides `exact_backend` and `samples_states`.
    bounds_are_estimates = False  # whether either bound was only estimated from some games
    symmetry: Any = None  # the features in each interchangeable group, and each group's actions
    # The turns and reflections that leave the game as it is. Each is a pair of lists: the place to
    # which each feature goes, and the action that each action becomes.
    permutations: Any = None
    openspiel_twin: Any = None  # the spec of an OpenSpiel game with the same moves
    # A unit in which returns are shown too, and how many of it a return of 1 is.
    second_unit: tuple[str, float] | None = None
    # For `arena play`: a rich style for each regular expression. By default, red suits are red.
    terminal_styles: ClassVar[Mapping[str, str]] = {r"\w[♥♦]": "red"}
    # `(seat, data)` -> the observation source whose `portable()` gave those bytes.
    source_from_bytes: Any = None

    # For a game that comes from a contest of its own, with that contest's rules and bots.
    # Each move's free seconds, and a seat's reserve for a game. A run's own limits replace them.
    time_rules: tuple[float, float] | None = None
    # Whether its contest counts places, and not scores. Its spec then takes `returns="places"`.
    counts_places = False
    own_agents: Mapping[str, Callable[[], Agent]] = {}  # by name; they win over registered ones
    # The names of the file that plays in an archive or a notebook. The first marks a folder too.
    submission_files: tuple[str, ...] = ()

    @abstractmethod
    def env(self, render_mode: str | None = None) -> AECEnv:
        """A new PettingZoo environment for this game."""

    @property
    def _declared(self) -> tuple[float, float, float | None]:
        """The bounds and the sum that are enforced in play. Estimated bounds are left open."""
        if self.bounds_are_estimates:
            return -np.inf, np.inf, self.constant_sum
        return self.min_return, self.max_return, self.constant_sum

    @property
    def parameters(self) -> Mapping[str, Any]:
        fields: Any = dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        return {field.name: getattr(self, field.name) for field in fields}

    @property
    def spec(self) -> str:
        """The name, with the parameters that differ from their defaults."""
        if self.loaded_from.spec:
            return self.loaded_from.spec
        changed = {
            name: value
            for name, value in self.parameters.items()
            if value != getattr(type(self), name, dataclasses.MISSING)
        }
        own = self._canonical_arguments
        return call_text(self.name, changed if own is None else own)

    @property
    def _binaries(self) -> list[Path]:
        """The files of its compiled rules, which are part of its version."""
        return []

    @property
    def _canonical_arguments(self) -> Mapping[str, Any] | None:
        """The arguments of its spec, if it takes several spellings of one setting."""
        return None

    def _at_version(self, version: int) -> Game:
        """The game that replays that version's games and takes its checkpoints, or else itself."""
        return self

    def _setup_length(self, moves: Sequence[int]) -> int:
        """How many of a game's first moves only spell out the position that a book gave."""
        return 0

    @property
    def has_open_actions(self) -> bool:
        """Whether `obs.legal_actions` is None, and `act` returns an element of the action space."""
        return not self.num_actions

    @cached_property
    def action_space(self) -> Space[Any]:
        """That of seat 0. In most games, every seat has the same."""
        return self.action_space_of(0)

    def action_space_of(self, seat: int) -> Space[Any]:
        """A Discrete space that is numbered starts at 0 here."""
        own = self._environments.seats[seat]
        is_plain = isinstance(own.action_space, Discrete) and not self.has_open_actions
        return Discrete(len(own.actions)) if is_plain else own.action_space

    def number_of(self, seat: int, action: Any) -> int:
        """The number of an element of a finite product. Raises `IllegalActionError`."""
        numbering = Numbering.of(self.action_space_of(seat))
        assert numbering is not None
        return numbering.number(action)

    def random_action(self, obs: Observation, rng: np.random.Generator) -> Any:
        """What `random` plays where actions are open. By default, a sample of the space."""
        space = self._spaces_to_sample[obs.seat]
        space.seed(int(rng.integers(2**31)))
        try:
            return space.sample()
        except NotImplementedError:
            raise ArenaError(f"the action space of {self.spec} needs a sample() method") from None

    @cached_property
    def _spaces_to_sample(self) -> list[Space[Any]]:
        """Copies, since an environment may draw from its own."""
        return [copy.deepcopy(self.action_space_of(seat)) for seat in range(self.num_players)]

    def require_listed_actions(self, what: str) -> None:
        if self.has_open_actions:
            raise NoTreeError(
                f"{what} needs a list of actions, and those of {self.spec} are open: "
                f"{self.action_space!s:.100}"
            )

    def adopt(self, thing: Any) -> Callable[[], Agent] | None:
        """What makes agents of a function, class or object in the form of this game's library.

        `thing` is no `Agent`. It may be a module that has none. None if it is not in that form.
        """
        return None

    def translates(self, simpler: Game) -> bool:
        """Whether it takes policies for `simpler`, which is this game with other parameters."""
        return False

    def translate(self, policy: Policy, simpler: Game) -> Policy:
        """A policy for this game, from one that is set up for a form that it `translates`."""
        raise NotImplementedError

    def adopt_file(self, path: Path, attribute: str) -> Callable[[], Agent] | None:
        """`adopt`, for a file that has not been run. With None, it is imported as a module."""
        return None

    def replay_page(self, state: Any, labels: Sequence[str]) -> str | None:
        """A replayed game, from its last state, as a page of the game's own viewer."""
        return None

    def action_name(self, action: int) -> str:
        return str(action)

    def outcome_name(self, outcome: int) -> str:
        """The name of one of chance's moves."""
        return str(outcome)

    def describe(self, view: Any) -> str:
        """An observation's `view`, as text."""
        if hasattr(view, "_asdict"):
            return ", ".join(f"{name} {value}" for name, value in view._asdict().items())
        return str(view)

    def draw_view(self, view: Any) -> str | None:
        """An observation's `view`, as an SVG picture for replays. With None, they show its text."""
        return None

    def describe_rules(self) -> str:
        """The rules, for a person or a language model who has never seen the game."""
        return (
            f"The game is {self.name}, for {self.num_players} seats, numbered from 0. "
            f"A seat's return is from {self.min_return:g} to {self.max_return:g}."
        )

    def describe_position(self, obs: Observation) -> str:
        """What a seat sees, and its history. It must be made from `obs` alone."""
        seen = self.describe(obs.view)
        history = "" if obs.key in seen else f"\nAll that you have seen so far: {obs.key}"
        return f"You are seat {obs.seat}. You see:\n{seen}{history}"

    def describe_actions(self, obs: Observation) -> list[str]:
        """The name of each of `obs.legal_actions`, in that position."""
        self.require_listed_actions("describe_actions")
        names = getattr(obs._source, "names", None)
        names = names() if callable(names) else names
        return self._names_of(obs, obs.legal_actions) if names is None else list(names)

    def _names_of(self, obs: Observation, actions: Sequence[int]) -> list[str]:
        return list(map(self.action_name, actions))

    def action_range(self, obs: Observation) -> ActionRange | None:
        """The legal actions that are amounts, such as the sizes of a raise, if there are any.

        People, language models and programs are then given the range, and no name for each.
        """
        return None

    def _named_actions(self, obs: Observation, amounts: ActionRange) -> dict[int, str]:
        """The legal actions outside the range, with their names."""
        legal = obs.legal_actions
        start, stop = bisect_left(legal, amounts.low), bisect_left(legal, amounts.high + 1)
        others = legal[:start] + legal[stop:]
        return dict(zip(others, self._names_of(obs, others), strict=True))

    def describe_answer(self, seat: int) -> str:
        """How a language model is to write an open action."""
        space = self.action_space_of(seat)
        form = "text" if isinstance(space, Text) else "JSON, with a list for each array or tuple"
        return f"Your action space is {space!s:.5000}. Reply with one action alone, as {form}."

    def read_answer(self, seat: int, text: str) -> Any:
        """The open action in a language model's answer. Raises `ArenaError` with what is wrong."""
        space, text = self.action_space_of(seat), text.strip()
        if isinstance(space, Text):
            return JsonAction.of(text).element(space)
        data = text.strip("`").removeprefix("json").encode(errors="replace")
        return JsonAction.of(JsonAction(data)).element(space)

    def statistics(self, last: Observation) -> Mapping[str, float]:
        """What to log about a learner's play, from its last observation of a game."""
        return {}

    def tree(self) -> Tree:
        """The whole game in flat arrays, compiled on first use. Raises `NoTreeError`."""
        self.require_listed_actions("an exact figure")
        raise NoTreeError(
            f"{self.spec} is a black-box environment, whose positions cannot be copied: exact "
            "figures and CFR need an arena.TreeGame"
        )

    def exact_backend(self) -> ExactBackend:
        """What computes this game's exact figures. Raises `NoTreeError` if nothing can."""
        return self.tree()

    @property
    def samples_states(self) -> bool:
        """Whether it has a `sample_state`, which search needs."""
        return hasattr(self, "sample_state")

    def seeded_state(self, seed: int, *, rendered: bool = False) -> State | Episode:
        """Start a game. Only a black box uses the seed, and prints itself only if `rendered`."""
        return (self._environments.rendered() if rendered else self._environments).start(seed)

    def states(self, *, keys: bool = True) -> States:
        """A pool of this game's states for the compiled loops. `keys=False` may skip the keys."""
        self.require_listed_actions("this")
        self._environments.tried()
        return States(self.seeded_state, self.num_players, self.num_actions, self.num_features)

    @cached_property
    def _shows_actions(self) -> bool:
        """Whether the seats of a black box see each other's actions, so that a replay may."""
        return not self.has_open_actions and shows_every_action(self)

    @property
    def _seat_names(self) -> Sequence[str]:
        """What its library calls the seats. Empty for a `TreeGame` of our own kind."""
        return [str(seat.name) for seat in self._environments.seats]

    @property
    def _is_cooperative(self) -> bool:
        """Whether its library says that all seats share a reward."""
        return self._environments.has_global_reward

    def _trial_states(self) -> States:
        """The states of the trial games that show who shares a return."""
        return self.states(keys=False)

    def _all_returns(self) -> FloatArray | None:
        """The returns of every way in which the game can end, if they are few. [ends, seats]."""
        return None

    @cached_property
    def _environments(self) -> BlackBox:
        from arena.environments.black_box import BlackBox

        return BlackBox(self)


def backend_or_none(game: Game) -> ExactBackend | None:
    try:
        return game.exact_backend()
    except NoTreeError:
        return None


def tree_or_none(game: Game) -> Tree | None:
    backend = backend_or_none(game)
    return backend.histories if backend else None
