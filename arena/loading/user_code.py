"""Import unpackaged code: `bots/mine.py`, `bots/mine.py:Mine` or `my_package.bots:Mine`."""

import builtins
import contextlib
import hashlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.core.errors import did_you_mean
from arena.loading.fingerprints import hash_package, hash_sources
from arena.loading.specs import exists
from arena_kernels.errors import ArenaError


@dataclass(frozen=True)
class CodeLocation:
    path: Path | None
    module: str
    attribute: str

    @property
    def name(self) -> str:
        """The default label."""
        return self.path.stem if self.path else self.attribute

    def fingerprint(self) -> str:
        return hash_sources(self.path) if self.path else hash_package(self.module)

    def load(self, base: type) -> Any:
        """The attribute, or else the one subclass of `base` that the file defines."""
        with contextlib.redirect_stdout(sys.stderr):
            if self.path:
                module = _import_file(self.path, hash_sources(self.path))
            else:
                module = importlib.import_module(self.module)
        place = self.path or self.module
        if self.attribute:
            if not hasattr(module, self.attribute):
                hint = did_you_mean(self.attribute, vars(module))
                raise ArenaError(f'{place} defines no "{self.attribute}".{hint}')
            return getattr(module, self.attribute)
        defined = [
            value
            for _, value in inspect.getmembers(module, inspect.isclass)
            if issubclass(value, base) and value.__module__ == module.__name__
        ]
        # A class that another in the file builds on is a helper, not a candidate.
        leaves = [each for each in defined if not set(each.__subclasses__()) & set(defined)]
        if len(set(leaves)) == 1:
            return leaves[0]
        if not leaves:
            raise ArenaError(f"{place} defines no subclass of arena.{base.__name__}")
        names = ", ".join(each.__name__ for each in leaves)
        raise ArenaError(f"{place} defines {names}. Name one, as {place}:{leaves[0].__name__}")


def locate(target: str, folder: Path) -> CodeLocation | None:
    """Where a spec's target is, without running it. None if it does not name code."""
    if match := re.fullmatch(r"(.+\.py)(?:\s*:\s*(\w+))?", target, re.IGNORECASE):
        path = find_path(match[1], folder)
        if not path.is_file():
            siblings = (each.name for each in path.parent.glob("*.py"))
            raise ArenaError(f"there is no file {path}.{did_you_mean(path.name, siblings)}")
        return CodeLocation(path.resolve(), "", match[2] or "")
    if match := re.fullmatch(r"(\w[\w.]*):(\w+)", target):
        if importlib.util.find_spec(match[1].partition(".")[0]) is None:
            raise ArenaError(
                f'no module "{match[1]}" is installed. For a file, give its path with ".py".'
            )
        return CodeLocation(None, match[1], match[2])
    return None


def find_path(text: str, folder: Path) -> Path:
    """A path as typed, or with the backslashes of a file that was written on Windows."""
    typed = folder / os.path.expanduser(text)  # noqa: PTH111 (it never raises)
    return typed if exists(typed) else folder / text.replace("\\", "/")


_neighbours: dict[Path, "_Neighbours"] = {}  # of each file, in the order of loading


def find_module(name: str) -> ModuleType:
    """A module by name, even if it is private to a file. A game's file is loaded first."""
    private = (each.modules[name] for each in _neighbours.values() if name in each.modules)
    return next(private, None) or importlib.import_module(name)


def share_neighbours(path: Path) -> None:
    """In a process with one entrant, its folder can be on the path as a script's would be."""
    _neighbours[path].open()


@cache
def _import_file(path: Path, sources: str) -> ModuleType:
    """Run a file as a module of its own, again whenever its sources have changed."""
    module = ModuleType("arena_file_" + hashlib.sha256(bytes(path)).hexdigest()[:16])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    neighbours = _neighbours[path] = _Neighbours(path.parent)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": neighbours.import_later}
    with neighbours.importable():
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


class _Neighbours:
    """The modules beside one file. They are its own: another file may have some of their names."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = {path.stem for path in folder.iterdir()}
        self.modules: dict[str, ModuleType] = {}
        self._open = False

    def open(self) -> None:
        sys.modules.update({k: v for k, v in self.modules.items() if k not in sys.modules})
        sys.path.insert(0, str(self._folder))
        importlib.invalidate_caches()
        self._open = True

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        before = set(sys.modules)
        self.open()
        try:
            yield
        finally:
            self._open = False
            local = [name for name in set(sys.modules) - before if _is_from(self._folder, name)]
            sys.path.remove(str(self._folder))
            self.modules |= {name: sys.modules.pop(name) for name in local}

    def import_later(self, name: str, *arguments: Any, **options: Any) -> ModuleType:
        """The file's `__import__`, for the import statements inside its functions."""
        local = not self._open and name.partition(".")[0] in self._names
        with self.importable() if local else contextlib.nullcontext():
            return builtins.__import__(name, *arguments, **options)


def _is_from(folder: Path, name: str) -> bool:
    top = sys.modules.get(name.partition(".")[0])
    spec = getattr(top, "__spec__", None)
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(place).parent == folder for place in places)
