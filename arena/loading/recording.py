"""Record the files that an entrant opens and lists, in a process that is the entrant's own.

The record misses what compiled code opens, such as safetensors, and `os.path.exists`.
"""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NamedTuple

from arena.loading.distributions import is_library_file
from arena.loading.fingerprints import absolute, stamp_of
from arena_kernels import audit

Kind = Literal["read", "write", "list", "library"]
# For each audit event but `open`: what it does, and to which of its arguments.
EVENTS: dict[str, tuple[Kind, int]] = {
    "import": ("read", 1),  # only a compiled module's has a file
    "ctypes.dlopen": ("read", 0),
    "sqlite3.connect": ("read", 0),
    "os.listdir": ("list", 0),
    "os.scandir": ("list", 0),
    "os.rename": ("write", 1),
    "os.remove": ("write", 0),
}
GLOB = "pathlib.Path.glob"


class Use(NamedTuple):
    """A process's first use of a path. `state` is a file's stamp then, or a folder's names."""

    kind: Kind
    path: str  # or a library's top-level name
    state: Any = None


def read_uses(lines: bytes) -> list[Use]:
    return [Use(*json.loads(line)) for line in lines.splitlines()]


def record_uses(file: Path) -> None:
    """From now on, add a line to `file` for each `Use`. Forks go on with it."""
    descriptor, seen = os.open(file, os.O_WRONLY | os.O_APPEND), set[tuple[Kind, object]]()

    def add(kind: Kind, name: Any) -> None:
        if isinstance(name, int) or (name is None and kind != "list"):
            return
        path = absolute(re.sub(r"^file:([^?]*).*", r"\1", os.fsdecode(name or ".")))  # SQLite's URI
        if (kind, path) in seen or (kind == "read" and ("write", path) in seen):
            return
        if is_library_file(path):
            places = (k + 1 for k, part in enumerate(path.parts[:-1]) if part.endswith("-packages"))
            if not (place := next(places, 0)):  # it is the system's or ours, and has no version
                seen.add((kind, path))
                return
            use = Use("library", path.parts[place].partition(".")[0])
        elif _is_anothers_doing(sys._getframe(2)):
            return
        else:
            use = Use(kind, str(path), stamp_of(path))
        seen.add((kind, path))
        if use.kind == "list":
            use = use._replace(state=os.listdir(path) if path.is_dir() else [])  # noqa: PTH208
        if (use.kind, use.path) not in seen:
            seen.add((use.kind, use.path))
            os.write(descriptor, json.dumps(use).encode() + b"\n")

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        with contextlib.suppress(OSError, ValueError, TypeError):  # the call itself will say why
            if event == GLOB:  # it lists nothing where the folder is missing
                fixed = re.split(r"[*?[]", os.fspath(arguments[1]))[0]
                add("list", arguments[0] / fixed.rpartition("/")[0])
                return
            if event != "open":
                add(EVENTS[event][0], arguments[EVENTS[event][1]])
                return
            name, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                add("read", name)
            if flags & (os.O_WRONLY | os.O_RDWR):
                add("write", name)

    audit.listen(["open", GLOB, *EVENTS], hear)


def _is_anothers_doing(frame: FrameType | None) -> bool:
    """Whether Python or the harness is searching a folder, or a library is setting itself up."""
    if frame and frame.f_code.co_name in ("_fill_cache", "children", "_entries"):
        return True
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    file = frame and frame.f_globals.get("__file__")
    return isinstance(file, str) and is_library_file(Path(file))
