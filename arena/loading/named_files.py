"""The files that a spec's arguments or a module's code name.

Tracking cannot see what compiled code opens, such as safetensors, SQLite or OpenSpiel, and it sees
a late import only when that happens, which is too late to send the file to a cluster.
"""

import dis
import glob
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from arena.loading.distributions import is_library_file
from arena.loading.fingerprints import Stamp, files_in, stamp_of
from arena.loading.specs import exists


def argument_files(arguments: Mapping[str, Any], folder: Path = Path()) -> tuple[Path, ...]:
    """In the working directory or in `folder`. A spec inside an argument counts too."""
    texts = list(_texts(dict(sorted(arguments.items()))))
    texts += [part.strip() for text in texts if "(" in text for part in re.split("[=(),'\"]", text)]
    paths = [
        (base / text).absolute() for text in texts if text.strip("./~") for base in (Path(), folder)
    ]
    return tuple(file for path in paths if exists(path) for file in files_in(path))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


class Names(NamedTuple):
    imports: frozenset[str]  # top-level packages
    files: frozenset[str]  # string constants that look like files' names


def names_in(source: Path) -> Names:
    return _names_in(source, stamp_of(source))


@lru_cache(maxsize=4_096)
def _names_in(source: Path, stamp: Stamp) -> Names:
    try:
        with warnings.catch_warnings(action="ignore"):
            pending = [compile(source.read_bytes(), source, "exec", dont_inherit=True)]
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        pending = []
    imports, texts = set[str](), set[str]()
    while pending:
        code = pending.pop()
        pending += (each for each in code.co_consts if isinstance(each, CodeType))
        texts.update(_texts(code.co_consts))
        steps = dis.get_instructions(code)
        imports.update(
            each.argval.partition(".")[0] for each in steps if each.opname == "IMPORT_NAME"
        )
    files = (text for text in texts if len(text) < 200 and "." in text and text.isprintable())
    return Names(frozenset(imports - {""}), frozenset(files))


def namesakes(path: Path) -> Iterable[Path]:
    """The files that differ from this one in their extension alone, such as its weights."""
    found = path.parent.glob(f"{glob.escape(path.stem)}.*")
    return (each for each in found if stamp_of(each) and each.suffix != ".log")


def named_files(names: Names, folder: Path) -> Iterator[Path]:
    """Modules beside the code or already imported, and data files here, beside it or just below."""
    for name in names.imports:
        loaded = getattr(sys.modules.get(name), "__file__", None)
        found = [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")]
        yield from found or ([Path(loaded)] if loaded and not is_library_file(Path(loaded)) else [])
    bases = [folder, Path.cwd(), *folder.glob("*/")] if names.files else []
    for path in (base / text for text in names.files for base in bases):
        if stamp_of(path) and path.suffix != ".log" and not is_library_file(path):
            yield path
