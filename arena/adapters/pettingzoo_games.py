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
from gymnasium.spaces import Discrete
from pettingzoo.env_registry.exceptions import FailedToImport, PettingZooRegistryError
from pettingzoo.utils.conversions import aec_to_parallel_wrapper, parallel_to_aec
from pettingzoo.utils.wrappers import BaseParallelWrapper

from arena.adapters.estimated_bounds import OPTIONS, OutsideGame
from arena.adapters.registered_by_user import address_of, importable_as, stays_in_process
from arena.core.actions import JsonAction
from arena.environments.seats import count_actions
from arena.games.game import Game, Origin
from arena.loading.fingerprints import combined
from arena.loading.specs import parse_spec
from arena.loading.user_code import locate
from arena.support.errors import did_you_mean, one_line
from arena.support.text import call_text
from arena_kernels.errors import ArenaError, whole_number

PREFIX = "pettingzoo:"


class _Completed(BaseParallelWrapper):  # type: ignore[misc]
    """A Parallel environment may leave agents out of its dicts, or end by having none left."""

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        self._seen, infos = self.env.reset(seed=seed, options=options)
        infos = infos or {}
        shared = {} if infos.keys() & set(self.env.agents) else infos  # one info for all agents
        return self._seen, {name: infos.get(name, shared) for name in self.env.agents}

    def step(self, actions: Any) -> Any:
        seen, rewards, terminated, truncated, infos = self.env.step(actions)
        live = self.env.agents
        names = [*actions, *live, *seen]
        self._seen = {name: seen.get(name, self._seen.get(name)) for name in names}
        truncated = {name: truncated.get(name, False) for name in names}
        terminated = {
            name: terminated.get(name, False) or not (name in live or truncated[name])
            for name in names
        }
        infos = {name: (infos or {}).get(name, {}) for name in names}
        return self._seen, dict.fromkeys(names, 0) | rewards, terminated, truncated, infos


class PettingZooGame(OutsideGame):
    def __init__(self, name: str, version: int, make: Callable[..., Any], **options: Any) -> None:
        super().__init__({key: options.pop(key) for key in OPTIONS if key in options})
        steps = whole_number("max_steps", options.pop("max_steps", self.max_steps), 1, 10**9)
        self._make = partial(make, **options)
        vars(self).update(name=name, version=version, max_steps=steps)
        seats = self._environments.seats
        self.num_players = len(seats)
        together = self._environments.metadata.get("is_parallelizable")
        self._is_a_duel_in_turns = len(seats) == 2 and not together
        self.num_actions = count_actions(seats)
        self.num_features = max(seat.num_features for seat in seats)

    def action_name(self, action: int) -> str:
        """An element of a product is named as JSON, if all seats have that space."""
        first, *others = self._environments.seats
        is_shared = all(each.action_space == first.action_space for each in others)
        if first.numbering and is_shared and not isinstance(first.action_space, Discrete):
            return JsonAction.of(first.numbering.element(action)).decode()
        return str(action)

    def env(self, render_mode: str | None = None) -> Any:
        with contextlib.redirect_stdout(sys.stderr):  # pygame greets on import
            env = self._make(render_mode=render_mode) if render_mode else self._make()
        if isinstance(env, aec_to_parallel_wrapper):
            return env.aec_env
        if isinstance(env, pettingzoo.ParallelEnv):
            env.metadata = getattr(env, "metadata", {})
            if not hasattr(env, "render_mode"):
                env.render_mode = render_mode
            return parallel_to_aec(_Completed(env))
        if not isinstance(env, pettingzoo.AECEnv):
            raise ArenaError(f"it gave {env!r}, which is no PettingZoo environment")
        return env


class _OwnGame(PettingZooGame):
    """One of PettingZoo's own environments. They all draw from the seed of `reset` alone."""

    _may_draw_globally = False


def load(target: str, options: Mapping[str, Any], folder: Path) -> tuple[Game, Origin]:
    is_pettingzoos = False
    if location := locate(target, folder):
        if not location.attribute:
            raise ArenaError(f"name the function that makes the environment, as {target}:env")
        make = location.load(Game)
        if inspect.ismodule(make):
            raise ArenaError(f"{target} is a module. Name a function in it, such as env.")
        module = location.name if location.path else location.module
        name, number = f"{PREFIX}{module}:{location.attribute}", 1
        address: str | None = call_text(PREFIX + address_of(location), options)
    else:
        kind, found = _look_up(target)
        make, name, number = partial(_make, kind, found), PREFIX + found.id, found.version or 0
        address = call_text(name, options)
        if not (is_pettingzoos := _is_pettingzoos(found)):
            address = _direct_address(found, options)
            location = (
                locate(parse_spec(address).target[len(PREFIX) :], folder) if address else None
            )
    try:
        game = (_OwnGame if is_pettingzoos else PettingZooGame)(name, number, make, **options)
    except ArenaError as error:
        raise ArenaError(str(error) if name in str(error) else f"{name}: {error}") from error
    spec, release = call_text(name, options), version("pettingzoo")
    libraries = {"pettingzoo": release}
    if address is None:
        stays_in_process(name, "Register a module's own function or class, with literal kwargs.")
        return game, Origin(spec, libraries=libraries)
    code, path = (location.fingerprint(), location.path) if location else ("", None)
    if location and address != call_text(PREFIX + address_of(location), options):
        code = combined(code, repr(sorted(parse_spec(address).arguments.items())))  # its kwargs
    return game, Origin(spec, address, combined(code, release), path, libraries)


def _is_pettingzoos(found: Any) -> bool:
    """Whether every process finds it in the registry."""
    home = f"pettingzoo.{found.namespace}."
    entry = found.entry_point if isinstance(found.entry_point, str) else ""
    return entry.startswith(home) and f".{found.name}" in entry and not found.kwargs


def _direct_address(found: Any, options: Mapping[str, Any]) -> str | None:
    """A spec that names a registered environment's factory, if it has a name and literal kwargs."""
    make, arguments = found.entry_point, dict(found.kwargs)
    if isinstance(make, partial) and not make.args:
        arguments, make = make.keywords | arguments, make.func
    if not isinstance(make, str):
        module, name = getattr(make, "__module__", ""), getattr(make, "__qualname__", "")
        if not importable_as(module) or getattr(sys.modules.get(module), name, None) is not make:
            return None
        make = f"{importable_as(module)}:{name}"
    arguments |= {key: value for key, value in options.items() if key != "max_cycles"}
    if (cycles := options.get("max_cycles", found.max_cycles)) not in (None, -1):
        arguments.setdefault("max_cycles", cycles)
    address = call_text(PREFIX + make, arguments)
    with contextlib.suppress(ValueError):
        if parse_spec(address).arguments == arguments and not set(OPTIONS) & set(found.kwargs):
            return None if "max_steps" in found.kwargs else address
    return None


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
