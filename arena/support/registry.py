"""Find the installed plugins, and keep what they register. One that is broken stops no other."""

import contextlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from arena.support import hooks
from arena.support.errors import FOREIGN_FAILURES, did_you_mean, one_line
from arena.support.notices import notice
from arena_kernels.errors import ArenaError

DISTRIBUTION = "agent-arena"
HOOKS = {
    "game": "arena_register_games",
    "agent": "arena_register_agents",
    "trainer": "arena_register_trainers",
    "kernel set": "arena_register_kernels",
}


@dataclass(frozen=True)
class Registration:
    """A game, agent, trainer or kernel set that a plugin has registered under a name."""

    kind: str
    name: str
    factory: Callable[..., Any] | str
    distribution: str
    module: str
    module_doc: str

    def load(self) -> Any:
        """The factory, which is imported now if it was registered as a string."""
        if not isinstance(self.factory, str):
            return self.factory
        try:
            with contextlib.redirect_stdout(sys.stderr):
                return pkgutil.resolve_name(self.factory)
        except FOREIGN_FAILURES as error:
            raise ArenaError(
                f'the {self.kind} "{self.name}" of {self.distribution} cannot be loaded from '
                f"{self.factory}: {one_line(error)}"
            ) from error

    @property
    def summary(self) -> str:
        """The first line of the factory's docstring, or of its plugin's if it is lazy."""
        doc = self.module_doc if isinstance(self.factory, str) else self.factory.__doc__
        return inspect.cleandoc(doc or "").partition("\n")[0]


@dataclass(frozen=True)
class Problem:
    """Why a plugin, or one of its names, could not be registered."""

    plugin: str
    distribution: str
    cause: str


class Registry:
    """All that the plugins register, by kind and name.

    An installed plugin's name wins over a built-in's. Between two installed plugins, the
    distribution that sorts first keeps it.
    """

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.problems: list[Problem] = []
        self._entries: dict[tuple[str, str], Registration] = {}
        self._displacing: set[tuple[str, str]] = set()  # kinds and names that need a notice
        owners: dict[str, str] = {}
        # Built-ins come first, so that an installed plugin can replace them.
        for point in sorted(points, key=lambda p: (_owner(p) != DISTRIBUTION, _owner(p), p.name)):
            if point.name in owners:
                self._report(point, f"its entry-point name is also used by {owners[point.name]}")
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    registrations = _registrations(point)
            except FOREIGN_FAILURES as error:
                self._report(point, one_line(error))
                registrations = []
            if _owner(point) != DISTRIBUTION:
                owners.setdefault(point.name, _owner(point))
            for registration in registrations:
                self._add(point, registration)

    def _report(self, point: EntryPoint, cause: str) -> None:
        self.problems.append(Problem(point.name, _owner(point), cause))

    def _add(self, point: EntryPoint, new: Registration) -> None:
        # Agents and trainers are both entrants, so they share one set of names.
        rivals = ("agent", "trainer") if new.kind in ("agent", "trainer") else (new.kind,)
        old = self.find(rivals, new.name)
        if old is None:
            self._entries[new.kind, new.name.casefold()] = new
        elif old.distribution == DISTRIBUTION:
            del self._entries[old.kind, old.name.casefold()]
            self._entries[new.kind, new.name.casefold()] = new
            self._displacing.add((new.kind, new.name))
        else:
            self._report(
                point,
                f'its {new.kind} "{new.name}" is left out: {old.distribution} has that name too',
            )

    def all(self, kind: str) -> list[Registration]:
        return [entry for (of_kind, _), entry in sorted(self._entries.items()) if of_kind == kind]

    def find(self, kinds: Iterable[str], name: str) -> Registration | None:
        keys = ((kind, name.strip().casefold()) for kind in kinds)
        return next((self._entries[key] for key in keys if key in self._entries), None)

    def get(self, kind: str, name: str, *, also: Iterable[str] = ()) -> Registration:
        """Look a name up in order to use it. An unknown one is an error, with a hint."""
        kinds = [kind, *also]
        if entry := self.find(kinds, name):
            if (entry.kind, entry.name) in self._displacing:
                self._displacing.remove((entry.kind, entry.name))
                notice(
                    f'"{entry.name}" is the {entry.kind} of {entry.distribution}, which hides the '
                    "built-in of that name."
                )
            return entry
        hint = did_you_mean(name, (entry.name for each in kinds for entry in self.all(each)))
        if not hint and self.problems:
            first = min(self.problems, key=lambda problem: name not in problem.plugin)
            hint = f' The plugin "{first.plugin}" is broken: {first.cause}.'
        raise ArenaError(f'unknown {kind} "{name}".{hint} `arena list` shows them all.')


def _owner(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _registrations(point: EntryPoint) -> list[Registration]:
    """Import one plugin, and call its hooks.

    Each plugin gets a manager of its own, since pluggy's loader would stop at the first failure.
    """
    plugin = point.load()
    manager = pluggy.PluginManager("arena")
    manager.add_hookspecs(hooks)
    manager.register(plugin, point.name)
    manager.check_pending()
    found: list[Registration] = []
    doc, owner = plugin.__doc__ or "", _owner(point)
    for kind, hook in HOOKS.items():

        def register(name: str, factory: Callable[..., Any] | str, kind: str = kind) -> None:
            if not re.fullmatch(r"\w[\w-]*", name):
                raise ArenaError(f"the name {name!r} may hold only letters, digits, _ and -")
            if not (callable(factory) or isinstance(factory, str)):
                raise ArenaError(f'"{name}" must be registered as a class or a function')
            found.append(Registration(kind, name, factory, owner, point.module, doc))

        getattr(manager.hook, hook)(register=register)
    if not manager.get_hookcallers(plugin):
        raise ArenaError("it has no function marked with @arena.hookimpl")
    return found


@cache
def plugins() -> Registry:
    return Registry(entry_points(group="arena"))
