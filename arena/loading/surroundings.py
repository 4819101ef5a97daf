"""The files around an entrant, which it may read without being seen to."""

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from arena.loading.distributions import is_library_file
from arena.loading.fingerprints import Stamp, absolute, files_in, is_set_apart, stamp_of
from arena.loading.outlines import outline_of
from arena.loading.own_files import named_as_elsewhere
from arena.loading.packages import package_of, reached_by
from arena.loading.specs import exists
from arena.support.platforms import IS_POSIX

MAX_ENTRIES = 20_000  # that are looked at below one folder; the nearest come first
MAX_MODULES = 2_000
STORE = "results.sqlite"  # a folder that has one is a run's
NOT_DATA = {
    ".log",
    ".out",
    ".err",
    ".md",
    ".rst",
    ".tex",
    ".html",
    ".pdf",
    ".png",
    ".svg",
    ".ipynb",
}


def argument_files(arguments: Mapping[str, Any], folder: Path = Path()) -> tuple[Path, ...]:
    """The files that values name, from here or from `folder`. A spec inside a value counts too."""
    texts = list(_texts(dict(sorted(arguments.items()))))
    texts += [part.strip() for text in texts if "(" in text for part in re.split("[=(),'\"]", text)]
    paths = [absolute(base / k) for k in texts if k.strip("./~") for base in (Path(), folder)]
    return tuple(file for path in dict.fromkeys(paths) if exists(path) for file in files_in(path))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


class Surroundings:
    """Looks at each folder once, so its stamps are those from before any entrant ran.

    It passes over the run's `own` files, the `entrants`' files and folders, those that are named
    after an entrant's, as `ada_weights.pt` is after `ada.py`, and any others that are `taken`.
    """

    def __init__(
        self, own: Collection[Path] = (), entrants: Iterable[Path] = (), taken: Iterable[Path] = ()
    ) -> None:
        self.since, entrants = time.time_ns(), list(entrants)
        self._own = {each for path in map(absolute, own) for each in (path, *path.parents)}
        self._taken = {*map(absolute, own), *entrants, *taken}
        self._stems = {path.with_suffix("") for path in entrants if path.suffix and path.is_file()}
        self.outputs = set(_transcripts())  # and, later, what any entrant has written
        self.below, self._entries = cache(_below), cache(_entries)
        self.data_in = cache(self._data_in)

    def is_taken(self, path: Path, home: Path) -> bool:
        """Whether it is the run's or an entrant's, as seen from the folder `home`."""
        folders = (each for each in path.parents if not home.is_relative_to(each))
        return not self._taken.isdisjoint((path, *folders)) or self._owner(path) is not None

    def _owner(self, path: Path) -> Path | None:
        ends = (k for k, char in reversed(list(enumerate(path.name))) if k and char in "._-")
        return next(
            filter(self._stems.__contains__, (path.parent / path.name[:k] for k in ends)), None
        )

    def _data_in(self, folder: Path, deep: bool = True, code: bool = False) -> dict[Path, Stamp]:
        """The data files in a folder. With `code`, Python's files are among them."""
        return {
            path: stamp
            for path, stamp in self.below(folder, deep).items()
            if path.suffix.casefold() not in NOT_DATA and (code or path.suffix.casefold() != ".py")
            if not self.is_taken(path, folder)
        }

    def names_in(self, folder: Path, names: Iterable[str] | None = None) -> list[str]:
        """A folder's listing, or those `names`, less what could not be meant as data."""
        names = _entries(folder) if names is None else names
        paths = (folder / name for name in names if not name.endswith(".log"))
        kept = (k for k in paths if not (k in self.outputs or k in self._own or is_set_apart(k)))
        return sorted(path.name for path in kept)

    def named_by(self, code: Iterable[Path]) -> tuple[set[Path], dict[Path, Stamp]]:
        """The files that these modules name or import, and the data in folders that they name."""
        pending, files, data = list(code), set[Path](), dict[Path, Stamp]()
        homes = {path.parent for path in pending}
        for script in pending[:1]:
            files.update(reached := reached_by(script))
            pending += [path for path in reached[1:] if path.suffix == ".py"]
            homes.update(filter(None, [package_of(script)]))
            stem, beside = script.with_suffix(""), self._entries(script.parent)
            alike = (script.parent / name for name in beside if name.startswith(script.stem))
            files.update(
                k for k in alike if k.suffix not in {*NOT_DATA, ".py"} and self._owner(k) == stem
            )
        for script in pending:
            found, texts = set[Path](), outline_of(script).texts
            for home in homes:
                for name in outline_of(script).imports:
                    found.update([home / f"{name}.py"])
                    found.update(k for k in self.below(home / name, True) if k.suffix == ".py")
                found.update(path for path in self.data_in(home) if path.name in texts)
                found.update(
                    k for k in named_as_elsewhere(script, home) if not self.is_taken(k, home)
                )
                data |= self._named_data(home, texts, found)
            new = {path for path in found - files if stamp_of(path) and not is_library_file(path)}
            files |= {path for path in new if path.suffix != ".log"}
            pending += [k for k in sorted(new) if k.suffix == ".py"][: MAX_MODULES - len(pending)]
        return set(filter(stamp_of, files)), data

    def _named_data(self, home: Path, texts: Iterable[str], found: set[Path]) -> dict[Path, Stamp]:
        """A name may be put together at run time, from a folder's name or from an ending."""
        data, endings = dict[Path, Stamp](), {text[text.rfind(".") :] for text in texts}
        busy = Path(tempfile.gettempdir()), Path.home(), *home.parents, home, Path.cwd()
        for base in {home, home.parent, Path.cwd()}:
            starts = {*self._entries(base), "", ".", "..", "~"}
            for text in (k for k in texts if k.strip("./~") and k.partition("/")[0] in starts):
                found.add(path := absolute(base / os.path.expanduser(text)))  # noqa: PTH111
                folder = path if os.path.isdir(path) else path.parent  # noqa: PTH112
                if not (folder in busy or is_library_file(folder) or exists(folder / STORE)):
                    data |= self.data_in(folder, False)
        return data | {
            k: v for k, v in self.data_in(Path.cwd(), False).items() if k.suffix in endings
        }


def _entries(folder: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(os.listdir(folder))  # noqa: PTH208
    return []


def _below(top: Path, deep: bool) -> dict[Path, Stamp]:
    found, paths = {}, [top / name for name in _entries(top)]
    for path in paths:
        if not path.name.startswith(".") and (stamp := stamp_of(path)):
            found[path] = stamp
        elif deep and len(paths) < MAX_ENTRIES and not is_set_apart(path):
            paths += [path / name for name in _entries(path)][:MAX_ENTRIES]
    return found


def _transcripts() -> Iterator[Path]:
    """The files that this command's output is going to, as with `> out.txt` or `| tee out.txt`."""
    for pid in psutil.pids() if IS_POSIX else ():
        with contextlib.suppress(OSError, psutil.Error):
            for file in psutil.Process(pid).open_files() if os.getpgid(pid) == os.getpgrp() else ():
                is_written = pid != os.getpid() and getattr(file, "mode", "") in ("w", "a")
                if is_written or file.fd in (1, 2):
                    yield Path(file.path)
