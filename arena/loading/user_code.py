"""Import unpackaged code: `bots/mine.py`, `bots/mine.py:Mine` or `my_package.bots:Mine`."""

import contextlib
import hashlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.errors import did_you_mean
from arena.loading.code_hash import hash_sources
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
    typed = folder / Path(text).expanduser()
    return typed if exists(typed) else folder / Path(text.replace("\\", "/")).expanduser()


@cache
def _import_file(path: Path, sources: str) -> ModuleType:
    """Run a file as a module of its own, again whenever its sources have changed."""
    module = ModuleType("arena_file_" + hashlib.sha256(bytes(path)).hexdigest()[:16])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _neighbours_importable(path.parent):
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextlib.contextmanager
def _neighbours_importable(folder: Path) -> Iterator[None]:
    """Let a file import the modules beside it, then forget them: another may have its own."""
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        local = [name for name in set(sys.modules) - before if _is_from(folder, name)]
        sys.path.remove(str(folder))
        for name in local:
            del sys.modules[name]


def _is_from(folder: Path, name: str) -> bool:
    top = sys.modules.get(name.partition(".")[0])
    spec = getattr(top, "__spec__", None)
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(place).parent == folder for place in places)
