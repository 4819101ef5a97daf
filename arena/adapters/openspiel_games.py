"""`openspiel:NAME(options)`: an OpenSpiel game as a `TreeGame`."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from arena.adapters.estimated_bounds import OutsideGame
from arena.core.errors import did_you_mean
from arena.core.games import Game, Origin, TreeGame
from arena.core.progress import log
from arena.core.states import CHANCE, TERMINAL, State
from arena.core.text import call_text
from arena.core.tree import Tree
from arena_kernels.errors import ArenaError, NoTreeError

try:
    import pyspiel
except ImportError:
    raise ArenaError("OpenSpiel is missing: pip install open_spiel") from None

PREFIX = "openspiel:"
Type = pyspiel.GameType


class OpenSpielGame(OutsideGame, TreeGame):
    def __init__(self, inner: Any) -> None:
        self.inner, self.type = inner, inner.get_type()
        vars(self)["name"] = PREFIX + self.type.short_name
        if self.type.dynamics == Type.Dynamics.MEAN_FIELD:
            raise ArenaError(f"{self.name} is a mean-field game, which has no seats to fill")
        bounds = {"min_return": inner.min_utility(), "max_return": inner.max_utility()}
        constant = self.type.utility in (Type.Utility.ZERO_SUM, Type.Utility.CONSTANT_SUM)
        super().__init__(
            {name: value for name, value in bounds.items() if isfinite(value)}
            | {"constant_sum": (inner.utility_sum() or 0) if constant else None}
        )
        self.num_players, self.num_actions = inner.num_players(), inner.num_distinct_actions()
        self.tensor = self._best("tensor")
        try:
            self.num_features = getattr(inner, f"{self.tensor}_size")() if self.tensor else 0
        except pyspiel.SpielError:  # it claims a tensor, and has none
            self.tensor, self.num_features = "", 0
        self.string = self._best("string")

    def _best(self, form: str) -> str:
        """The name of the state's method that tells a seat most, in this form."""
        names = (f"{kind}_{form}" for kind in ("information_state", "observation"))
        return next((name for name in names if getattr(self.type, f"provides_{name}")), "")

    @property
    def hides_chance(self) -> bool:
        return bool(self.type.chance_mode == Type.ChanceMode.SAMPLED_STOCHASTIC)

    def initial_state(self) -> OpenSpielState:
        return OpenSpielState(self)

    def tree(self) -> Tree:
        if self.hides_chance:
            raise NoTreeError(f"{self.spec} draws its own chance, so it cannot be enumerated")
        if not self.type.provides_information_state_string:
            raise NoTreeError(f"{self.spec} has no information states, which exact figures need")
        return super().tree()


class OpenSpielState(State):
    """At a simultaneous node the seats choose in turn, and the game sees nothing until all have."""

    game: OpenSpielGame

    def __init__(self, game: OpenSpielGame) -> None:
        super().__init__(game)
        self.inner = game.inner.new_initial_state()
        self._pending: tuple[int, ...] = ()
        self._settle()

    def _settle(self) -> None:
        inner = self.inner
        while inner.is_simultaneous_node() and not inner.is_terminal():
            seat = len(self._pending)
            if seat == self.game.num_players:
                inner.apply_actions(list(self._pending))
                self._pending = ()
            elif inner.legal_actions(seat):
                self._player = seat
                return
            else:
                self._pending += (pyspiel.INVALID_ACTION,)
        chance = inner.is_chance_node()
        self._player = (
            TERMINAL if inner.is_terminal() else CHANCE if chance else inner.current_player()
        )

    def current_player(self) -> int:
        return self._player

    def legal_actions(self) -> Sequence[int]:
        actions: list[int] = self.inner.legal_actions(self._player) if self._player >= 0 else []
        return actions

    def chance_outcomes(self) -> Sequence[tuple[int, float]]:
        outcomes: list[tuple[int, float]] = self.inner.chance_outcomes()
        return outcomes

    def apply(self, move: int) -> None:
        if self.inner.is_simultaneous_node():
            self._pending += (move,)
        else:
            self.inner.apply_action(move)
        self._settle()

    def returns(self) -> Sequence[float]:
        returns: list[float] = self.inner.returns()
        return returns

    def key(self, seat: int) -> str:
        if self.game.string:
            return str(getattr(self.inner, self.game.string)(seat))
        public = self.game.type.information == Type.Information.PERFECT_INFORMATION
        return self.inner.history_str() if public else str(self.features(seat))

    def features(self, seat: int) -> ArrayLike:
        row: list[float] = getattr(self.inner, self.game.tensor)(seat) if self.game.tensor else []
        return row

    def view(self, seat: int) -> str:
        if self.game.type.provides_observation_string:
            return str(self.inner.observation_string(seat))
        return self.key(seat)

    def move_name(self, move: int) -> str:
        return str(self.inner.action_to_string(self._player, move))

    def clone(self) -> OpenSpielState:
        clone = copy.copy(self)
        clone.inner = self.inner.clone()
        return clone

    def __str__(self) -> str:
        return str(self.inner)


def load(target: str, options: Mapping[str, Any], folder: Path) -> tuple[Game, Origin]:
    name = target.casefold()
    if name not in pyspiel.registered_names():
        import_module("open_spiel.python.games")  # registers those that are written in Python
    defaults = {
        kind.short_name: kind.parameter_specification for kind in pyspiel.registered_games()
    }
    if name not in defaults:
        raise ArenaError(f'OpenSpiel has no game "{target}".{did_you_mean(name, defaults)}')
    fitted = _fitted(PREFIX + name, options, defaults[name])
    parameters = {
        key: pyspiel.game_parameters_from_string(value)
        if isinstance(defaults[name][key], dict) and isinstance(value, str)
        else value
        for key, value in fitted.items()
    }
    game = OpenSpielGame(pyspiel.load_game(name, parameters))
    if game.hides_chance:
        log.warning("%s draws its own chance: its deals are not duplicated or repeatable.", name)
    spec = call_text(game.name, fitted)
    game.openspiel_twin, release = spec, version("open_spiel")
    return game, Origin(spec, spec, f" {release}", None, {"open_spiel": release})


def _fitted(name: str, options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """In OpenSpiel's own spelling and types. All are kept: a listed default may be a dummy."""
    spelt, fitted = {key.casefold(): key for key in defaults}, {}
    for typed, value in options.items():
        if (key := spelt.get(typed.casefold())) is None:
            hint = did_you_mean(typed, defaults) or f" It takes: {', '.join(defaults) or 'none'}."
            raise ArenaError(f'{name} has no argument "{typed}".{hint}')
        kind = type(defaults[key])
        value = float(value) if kind is float and type(value) is int else value
        if kind in (bool, int, float, str) and type(value) is not kind:
            raise ArenaError(f"{name}: {key} must be like {defaults[key]!r}, not {value!r}")
        fitted[key] = value
    return fitted
