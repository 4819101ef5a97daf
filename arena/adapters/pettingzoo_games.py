"""`pettingzoo:ID(options)` and `pettingzoo:module:factory(options)`."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pettingzoo
from pettingzoo.env_registry.exceptions import FailedToImport, PettingZooRegistryError
from pettingzoo.utils.conversions import parallel_to_aec

from arena.adapters.estimated_bounds import OPTIONS, OutsideGame
from arena.core.errors import did_you_mean, one_line
from arena.core.games import Game, Origin
from arena.core.text import call_text
from arena.loading.fingerprints import combined
from arena.loading.user_code import locate
from arena_kernels.errors import ArenaError, whole_number

PREFIX = "pettingzoo:"


class PettingZooGame(OutsideGame):
    def __init__(self, name: str, version: int, make: Callable[..., Any], **options: Any) -> None:
        super().__init__({key: options.pop(key) for key in OPTIONS if key in options})
        steps = whole_number("max_steps", options.pop("max_steps", self.max_steps), 1, 10**9)
        self._make = partial(make, **options)
        vars(self).update(name=name, version=version, max_steps=steps)
        seats = self._environments.seats
        self.num_players = len(seats)
        together = getattr(self._environments.idle[0], "metadata", {}).get("is_parallelizable")
        self._is_a_duel_in_turns = len(seats) == 2 and not together
        self.num_actions = max(len(seat.actions) for seat in seats)
        self.num_features = max(seat.num_features for seat in seats)

    def env(self, render_mode: str | None = None) -> Any:
        with contextlib.redirect_stdout(sys.stderr):  # pygame greets on import
            env = self._make(render_mode=render_mode) if render_mode else self._make()
        if isinstance(env, pettingzoo.ParallelEnv):
            env.metadata = getattr(env, "metadata", {})
            return parallel_to_aec(env)
        if not isinstance(env, pettingzoo.AECEnv):
            raise ArenaError(f"it gave {env!r}, which is no PettingZoo environment")
        return env


def load(target: str, options: Mapping[str, Any], folder: Path) -> tuple[Game, Origin]:
    if location := locate(target, folder):
        if not location.attribute:
            raise ArenaError(f"name the function that makes the environment, as {target}:env")
        make = location.load(Game)
        if inspect.ismodule(make):
            raise ArenaError(f"{target} is a module. Name a function in it, such as env.")
        module = location.name if location.path else location.module
        name, number = f"{PREFIX}{module}:{location.attribute}", 1
        address = f"{PREFIX}{location.path or location.module}:{location.attribute}"
        code, path = location.fingerprint(), location.path
    else:
        kind, found = _look_up(target)
        make, code, path = partial(_make, kind, found), "", None
        name = address = PREFIX + found.id
        number = found.version or 0
    try:
        game = PettingZooGame(name, number, make, **options)
    except ArenaError as error:
        raise ArenaError(f"{name}: {error}") from error
    spec, address = call_text(name, options), call_text(address, options)
    release = version("pettingzoo")
    return game, Origin(spec, address, combined(code, release), path, {"pettingzoo": release})


def _look_up(typed: str) -> tuple[str, Any]:
    """A name without a version is the newest."""
    ids = sorted({*pettingzoo.aec_registry, *pettingzoo.parallel_registry})
    for spelling in (typed, typed.casefold()):
        for kind in ("aec", "parallel"):
            with contextlib.suppress(PettingZooRegistryError):
                return kind, pettingzoo.spec(kind, spelling)
    hint = did_you_mean(typed, ids) or " For one of your own, write pettingzoo:module:factory."
    raise ArenaError(f'PettingZoo {pettingzoo.__version__} has no environment "{typed}".{hint}')


def _make(kind: str, found: Any, /, **options: Any) -> Any:
    try:
        return pettingzoo.make(kind, found, **options)
    except (FailedToImport, ImportError) as error:
        raise ArenaError(
            f"it needs pip install 'pettingzoo[{found.namespace}]' "
            f"({one_line(error.__cause__ or error)})"
        ) from error
