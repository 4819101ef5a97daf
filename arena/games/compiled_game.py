"""The `TreeGame` and `State` that wrap compiled rules."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from arena.core.observation import Observation
from arena.core.states import State
from arena.games.compiled_contract import Contract
from arena.games.shared_library import SharedLibrary
from arena.games.tree_game import TreeGame
from arena_kernels.compiled.game_struct import GameStruct
from arena_kernels.compiled.observations import source_from_bytes
from arena_kernels.compiled.pool import CompiledStates, SingleState
from arena_kernels.errors import ArenaError
from arena_kernels.games.states import States

PROBE_MOVES = 100

_sound: set[tuple[type, str]] = set()  # the classes and parameters that have passed the probe
_loaded: dict[Path, int] = {}  # when each binary had last been written, as it was first used


class CompiledState(State):
    """A state of a `CompiledGame`. Subclass it to name moves, or to draw the whole position."""

    game: CompiledGame

    def __init__(self, game: CompiledGame, state: SingleState, pasts: Sequence[str] = ()) -> None:
        super().__init__(game)
        self._state = state
        self._pasts = pasts  # in a sampled state, how each seat's key starts

    def current_player(self) -> int:
        return self._state.current_player()

    def legal_actions(self) -> Sequence[int]:
        return self._state.legal_actions()

    def chance_outcomes(self) -> Sequence[tuple[int, float]]:
        return self._state.chance_outcomes()

    def apply(self, move: int) -> None:
        self._state.apply(move)

    def returns(self) -> Sequence[float]:
        return self._state.returns()

    def observe(self, seat: int) -> Observation:
        observation: Observation = self._state.observe(seat)
        if self._pasts:
            observation.key = self._pasts[seat] + observation.key.removeprefix(f"p{seat}")
            if not self.game._struct.has_view:
                observation.view = observation.key
        return observation

    def key(self, seat: int) -> str:
        return self.observe(seat).key

    def features(self, seat: int) -> ArrayLike:
        return self.observe(seat).features

    def view(self, seat: int) -> Any:
        return self.observe(seat).view

    def clone(self) -> CompiledState:
        return type(self)(self.game, self._state.clone(), self._pasts)

    def __deepcopy__(self, memo: object) -> CompiledState:
        return self.clone()


class CompiledGame(TreeGame):
    """A game whose rules are compiled code, which fills the struct of `arena_game.h`.

    Make it a frozen dataclass, and set `name`, `min_return`, `max_return` and `library`. The
    struct gives `num_players`, `num_actions` and `num_features`.
    """

    library: ClassVar[str | os.PathLike[str]]
    """The path of the shared library that defines `arena_fill_game`. Its suffix may be left out."""

    max_tree_nodes = 20_000_000
    state_type: ClassVar[type[CompiledState]] = CompiledState
    """The class of its states."""

    rules: Any  # what `compile` gave
    _struct: GameStruct

    def compile(self) -> Any:
        """The rules: an object whose `fill(memory)` writes the struct into a bytearray.

        By default they are those of `library`, which is given the game's fields as numbers.
        """
        if not hasattr(self, "library"):
            raise ArenaError(f"{type(self).__name__} must set library, or define compile()")
        return SharedLibrary(self.library, self.parameters)

    def view(self, state: bytes, seat: int) -> Any:
        """Override this to make `obs.view` from the bytes of a state that is censored for `seat`.

        By default the struct's `view` makes it, or else it is the key.
        """
        raise NotImplementedError

    def token(self, signal: int) -> str:
        """Override this to spell a signal in keys. Different signals must give different keys.

        By default the struct's `token` spells it, or else it is the number.
        """
        raise NotImplementedError

    def __init__(self) -> None:
        self.__post_init__()

    def __post_init__(self) -> None:
        rules, kind = self.compile(), type(self)
        if not hasattr(rules, "fill"):
            raise ArenaError(f"compile() must give an object with a fill method, not {rules!r}")
        view = None if kind.view is CompiledGame.view else self.view
        struct = GameStruct(rules, view, None if kind.token is CompiledGame.token else self.token)
        vars(self).update(
            zip(("num_players", "num_actions", "num_features"), struct.sizes, strict=True),
            rules=rules,
            _struct=struct,
            source_from_bytes=partial(source_from_bytes, struct),
            moves_are_public=not struct.hides,
        )
        for path in self._binaries:  # a process keeps the code that it loaded first
            if _loaded.setdefault(path, written := path.stat().st_mtime_ns) != written:
                raise ArenaError(f"{path} was built again after it was loaded. Restart Python.")

    @property
    def _binaries(self) -> list[Path]:
        if isinstance(self.rules, SharedLibrary):
            return [self.rules.path]
        file = getattr(sys.modules.get(type(self.rules).__module__), "__file__", None) or ""
        return [Path(file)] if file.endswith(tuple(EXTENSION_SUFFIXES)) else []

    def _probe(self) -> None:
        """The start of what `arena check` does, so that a plainly broken game gives no figure."""
        if (which := (type(self), repr(self.parameters))) not in _sound:
            Contract(self._struct, self.max_length).check(PROBE_MOVES)
            _sound.add(which)
        vars(self)["_probed"] = True

    def initial_state(self) -> CompiledState:
        if not self._probed:
            self._probe()
        return self.state_type(self, SingleState(self._struct, Observation))

    def states(self, *, keys: bool = True) -> States:
        if not self._probed:
            self._probe()
        return CompiledStates(self._struct, Observation, keys=keys, max_length=self.max_length)

    @property
    def samples_states(self) -> bool:
        return self._struct.determinizes

    def sample_state(self, obs: Observation, rng: np.random.Generator) -> CompiledState:
        state = SingleState(self._struct, Observation, obs, int(rng.integers(2**63)))

        def past(seat: int) -> str:
            """What another seat saw before is unknown, so its key starts from the position."""
            if seat == obs.seat or self.moves_are_public:
                return f"p{seat}" + obs.key.removeprefix(f"p{obs.seat}")
            seen = state.observe(seat)
            is_plain = isinstance(seen.view, tuple)
            return f"p{seat} {tuple(seen.view) if is_plain else seen._source.portable().hex()}"

        return self.state_type(self, state, list(map(past, range(self.num_players))))

    def determinizations(self, obs: Observation) -> States:
        return CompiledStates(self._struct, Observation, keys=False, seen=obs)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.parameters), ()
