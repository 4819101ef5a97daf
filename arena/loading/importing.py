"""Import a user's file as a module of its own, with the modules beside it, from its snapshot."""

import builtins
import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.loading.file_tracking import (
    MARK,
    call_tracked,
    calling_modules,
    file_to_read,
    run_file,
    track,
)
from arena.loading.fingerprints import digest_of
from arena.loading.snapshots import Snapshot, pin

# For a process pool that starts new interpreters, which import a function's module by its name.
STAND_IN = """import sys
__file__ = {path!r}
sys.path.insert(0, {folder!r})
with open({copy!r}, "rb") as __source:
    exec(compile(__source.read(), __file__, "exec"))
"""


_neighbours: dict[Path, "_Neighbours"] = {}  # of each file, in the order of loading
_offered: dict[str, ModuleType] = {}  # to the files that are being imported


@contextlib.contextmanager
def offering(path: Path | None) -> Iterator[None]:
    """Let the files that are imported here import a loaded one by its name, as the same module."""
    module = _neighbours[path].main if path in _neighbours else None
    if path and module and path.stem.isidentifier() and not _is_taken(path):
        _offered[path.stem] = module
    try:
        yield
    finally:
        _offered.clear()


def _is_taken(path: Path) -> bool:
    """Whether its name is already another module's."""
    if path.stem in sys.modules:
        return True
    spec = importlib.util.find_spec(path.stem)
    return bool(spec and spec.origin and Path(spec.origin).resolve() != path)


def find_module(name: str) -> ModuleType:
    """A module by name, even if it is private to a file. A game's file is loaded first."""
    private = (each.modules[name] for each in _neighbours.values() if name in each.modules)
    return next(private, None) or importlib.import_module(name)


def share_neighbours(path: Path) -> None:
    """In a process with one entrant, its folder can be on the path as a script's would be."""
    _neighbours[path].open()
    pin(_neighbours[path].snapshot)


def import_tracked(name: str, snapshot: Snapshot) -> ModuleType:
    """Import an installed module. The registry may have done so already, without tracking."""
    module = call_tracked(snapshot, partial(importlib.import_module, name))
    package = name.partition(".")[0]
    for key, each in list(sys.modules.items()):
        if key.partition(".")[0] == package != "__main__" and isinstance(each, ModuleType):
            track(each, snapshot)
    return module


def import_file(path: Path, snapshot: Snapshot) -> ModuleType:
    """Run a file as a module of its own, once for each snapshot of it."""
    old = _neighbours.get(path)
    if old and old.main and old.snapshot.folder == snapshot.folder:
        for entry in snapshot.entries() if calling_modules() else ():  # another entrant wraps it
            file_to_read(entry.path)
        return old.main
    module = ModuleType("arena_file_" + hashlib.sha256(bytes(path)).hexdigest()[:16])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    neighbours = _neighbours[path] = _Neighbours(path.parent, snapshot)
    track(module, snapshot)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": neighbours.import_later}
    _stand_in_for_a_script(module.__name__, path, snapshot)
    with neighbours.importable():
        run_file(module, path, snapshot)
    neighbours.main = module
    return module


def _stand_in_for_a_script(name: str, path: Path, snapshot: Snapshot) -> None:
    """Let pickles and process pools find the file's classes, as they would if it were run."""
    vars(sys.modules["__main__"]).setdefault("__getattr__", _from_the_calling_file)
    root, copy = snapshot.folder.parent, snapshot.to_read(path)
    snapshot.folder.mkdir(exist_ok=True)
    unfinished = snapshot.folder / f"{os.getpid()}.partial"
    unfinished.write_text(
        STAND_IN.format(path=str(path), folder=str(path.parent), copy=str(copy)), "utf-8"
    )
    unfinished.replace(root / f"{name}.py")
    if str(root) not in sys.path:
        sys.path.append(str(root))


def _from_the_calling_file(name: str) -> Any:
    """A pickle that a script saved looks for its classes in `__main__`.

    The script may have been the file that loads the pickle, or a module that this has imported.
    """
    callers = [] if name.startswith("__") else calling_modules()
    hidden = (module for each in _neighbours.values() for module in each.modules.values())
    others = (getattr(each, "__dict__", {}) for each in (*sys.modules.values(), *hidden))
    related = (each for each in others if each.get(MARK) is callers[-1][MARK]) if callers else ()
    for members in (*callers, *related):
        if name in members:
            return members[name]
    raise AttributeError(f"module '__main__' has no attribute {name!r}")


class _Neighbours:
    """The modules beside one file. They are its own: another file may have some of their names."""

    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        self._folder, self.snapshot = folder, snapshot
        self.main: ModuleType | None = None  # the file's own, once it has run
        self._names = {path.stem for path in folder.iterdir()}
        self.modules = {
            name: module
            for name, module in _offered.items()
            if not (beside := folder / f"{name}.py").exists()
            or digest_of(beside) == digest_of(Path(str(module.__file__)))
        }
        self._names |= self.modules.keys()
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
            new = set(sys.modules) - before
            local = [name for name in new if name in self.modules or _is_from(self._folder, name)]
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
