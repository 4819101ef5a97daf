"""Send the imports and the `open` calls of users' code through its snapshot.

A module is tracked if its globals hold a snapshot, and a call counts as that module's if one of its
frames is on the stack. Other calls are passed on unchanged. An audit hook would see more, but it
cannot redirect a call, and it slows down every `id()` and so every deep copy.
"""

import builtins
import contextlib
import io
import os
import sys
from collections.abc import Callable
from functools import cache, partial, update_wrapper
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, TypeVar

from arena.loading.distributions import is_library_file
from arena.loading.snapshots import Snapshot

MARK = "__arena_snapshot__"
Result = TypeVar("Result")


def track(module: ModuleType, snapshot: Snapshot) -> None:
    _install()
    vars(module)[MARK] = snapshot


def call_tracked(snapshot: Snapshot, function: Callable[[], Result]) -> Result:
    """Call it from a frame that counts as the snapshot's own code."""
    _install()
    result: Result = eval("function()", {MARK: snapshot, "function": function})
    return result


def calling_modules() -> list[dict[str, Any]]:
    """The tracked frames' globals, innermost first. What a library's import does is its own."""
    found = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if MARK in frame.f_globals:
            found.append(frame.f_globals)
        elif frame.f_code.co_name == "<module>":
            break
        frame = frame.f_back
    return found


def _snapshots_for(name: Any) -> tuple[Path, list[Snapshot]]:
    if not isinstance(name, str | bytes | os.PathLike) or not (modules := calling_modules()):
        return Path(), []
    path = Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100 (a link may be pointed elsewhere)
    special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (never raise)
    snapshots = list(dict.fromkeys(each[MARK] for each in modules))
    ours = path.is_relative_to(snapshots[0].folder.parent)
    return path, [] if special or ours or is_library_file(path) else snapshots


def file_to_read(name: Any) -> Any:
    """Record that the calling code reads this file, and return the copy to read, or else `name`."""
    path, snapshots = _snapshots_for(name)
    with contextlib.suppress(OSError, ValueError):  # a full disk is no fault of the entrant's
        for snapshot in snapshots:  # the outermost decides
            name = name if (copy := snapshot.to_read(path)) == path else copy
    return name


def _open(real: Callable[..., Any], file: Any, mode: Any = "r", *rest: Any, **options: Any) -> Any:
    copy = file_to_read(file) if "r" in str(mode) else file
    if set(str(mode)) & set("wax+"):
        path, snapshots = _snapshots_for(file)
        with contextlib.suppress(OSError, ValueError):
            for snapshot in snapshots:
                snapshot.note_writing(path)
    elif copy is not file and len(rest) < 6 and not options.get("opener"):
        options["opener"] = lambda _, flags: os.open(copy, flags)  # the file keeps its name
    return real(file, mode, *rest, **options)


def run_file(module: ModuleType, path: str | Path, snapshot: Snapshot) -> None:
    """Execute a module's source from its copy. Cached bytecode could be of another version."""
    track(module, snapshot)
    with io.FileIO(call_tracked(snapshot, partial(file_to_read, path))) as file:
        source = file.readall()
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))


@cache
def _install() -> None:
    run_source, load_extension = SourceFileLoader.exec_module, ExtensionFileLoader.create_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        if snapshots := _snapshots_for(loader.path)[1]:
            run_file(module, loader.path, snapshots[0])
        else:
            run_source(loader, module)

    def create_module(loader: ExtensionFileLoader, spec: Any) -> ModuleType:
        path, snapshots = _snapshots_for(loader.path)
        for snapshot in snapshots:
            snapshot.watch(path)
        return load_extension(loader, spec)

    SourceFileLoader.exec_module = exec_module  # type: ignore[assignment, method-assign]
    ExtensionFileLoader.create_module = create_module  # type: ignore[assignment, method-assign]
    # A partial, like the built-in function, is not bound when a class holds it.
    builtins.open = io.open = update_wrapper(partial(_open, io.open), io.open)
