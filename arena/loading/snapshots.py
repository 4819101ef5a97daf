"""Copies of the files that an entrant or a game uses, so that a run plays one version of them.

A file is copied when it is first needed. The copies are in a temporary folder, which all the
processes of a run share, and which is therefore also the record of what the code has used.
"""

import contextlib
import hashlib
import io
import json
import os
import shutil
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from arena.loading.fingerprints import MISSING, Stamp, digest_of, stamp_of

MAX_COPY_BYTES = 2**25  # the copying may fall within a move's time; a larger file is only watched


class Entry(NamedTuple):
    path: Path
    stamp: Stamp  # when it was first seen
    copy: Path | None
    read: bool
    written: bool

    @property
    def is_output(self) -> bool:
        return self.written and not self.read

    @property
    def changed(self) -> bool:
        return not self.is_output and stamp_of(self.path) != self.stamp

    @property
    def mixed(self) -> bool:
        """Whether someone else has changed it, and the code may have seen both versions."""
        return self.changed and not self.written and not (self.copy and self.read)

    def digest(self) -> str:
        return digest_of(self.copy or self.path) if self.stamp else MISSING


@dataclass(eq=False)
class Snapshot:
    """`subject` is the file or the name of the module whose files these are."""

    tracking: ClassVar[bool] = True  # false in a sandbox, which shows only recorded files
    subject: Path | str
    folder: Path = field(default_factory=lambda: temporary_root() / uuid.uuid4().hex)
    # A data file that changes after this may be another program's answer, so it is not copied.
    taken: int = field(default_factory=time.time_ns)
    arguments: set[Path] = field(default_factory=set)  # the files that any spec's arguments name

    def __setstate__(self, state: dict[str, object]) -> None:
        """A process that is sent one may be killed, so it uses the sender's temporary folder."""
        vars(self).update(state)
        if not _roots:
            _roots.append(self.folder.parent)

    def _place(self, path: Path, kind: str) -> Path:
        return self.folder / f"{hashlib.sha256(bytes(path)).hexdigest()[:24]}.{kind}"

    def watch(self, path: Path) -> None:
        """Record a file as it is now, or as missing, unless it is recorded already."""
        record = self._place(path, "json")
        if record.exists() or not self.tracking:
            return
        self.folder.mkdir(exist_ok=True)
        stamp, partial = stamp_of(path), self.folder / f"{uuid.uuid4().hex}.partial"
        if (
            stamp
            and stamp[0] <= MAX_COPY_BYTES
            and (stamp[1] <= self.taken or path.suffix == ".py")
        ):
            with contextlib.suppress(OSError):  # it is unreadable, or another process was first
                with (
                    io.FileIO(path) as original,
                    io.BufferedWriter(io.FileIO(partial, "x")) as copy,
                ):
                    shutil.copyfileobj(original, copy)
                os.link(partial, self._place(path, "copy"))
            partial.unlink(missing_ok=True)
        with io.FileIO(partial, "x") as file:
            file.write(json.dumps([str(path), stamp]).encode())
        partial.replace(record)

    def to_read(self, path: Path) -> Path:
        """The file to open in place of `path`. Code that has written it gets its own text back."""
        if self._place(path, "written").exists() or not self.tracking:
            return path
        if not self._place(path, "read").exists():
            self.watch(path)
            self._place(path, "read").touch()
        return copy if (copy := self._place(path, "copy")).exists() else path

    def note_writing(self, path: Path) -> None:
        if self.tracking and not self._place(path, "written").exists():
            self.watch(path)
            self._place(path, "written").touch()

    def names(self) -> set[str]:
        """They only ever grow in number."""
        return {path.name for path in self.folder.glob("*") if path.suffix != ".partial"}

    def entries(self) -> list[Entry]:
        names, entries = self.names(), []
        for key in (name.removesuffix("json") for name in names if name.endswith(".json")):
            with io.FileIO(self.folder / f"{key}json") as file:
                path, stamp = json.load(file)
            copy = self.folder / f"{key}copy" if f"{key}copy" in names else None
            uses = (f"{key}{use}" in names for use in ("read", "written"))
            entries.append(Entry(Path(path), stamp and tuple(stamp), copy, *uses))
        return sorted(entries, key=lambda entry: entry.path)


_roots: list[Path] = []  # the first is in use
_owned = list[tempfile.TemporaryDirectory[str]]()  # they are removed at exit
_current: dict[Path | str, Snapshot] = {}
_pinned = set[Path | str]()


def temporary_root() -> Path:
    if not _roots or not _roots[0].exists():
        _owned.append(
            tempfile.TemporaryDirectory(prefix="agent-arena-", ignore_cleanup_errors=True)
        )
        _roots.insert(0, Path(_owned[-1].name).resolve())
    return _roots[0]


def snapshot_of(subject: Path | str) -> Snapshot:
    """The one that was taken before, if none of its files has changed since."""
    old = _current.get(subject)
    if old and subject in _pinned:
        return old
    if old and old.folder.parent.exists() and not any(each.changed for each in old.entries()):
        old.taken = time.time_ns()
        return old
    _current[subject] = Snapshot(subject)
    return _current[subject]


def pin(snapshot: Snapshot) -> None:
    """Use this one from now on, in a process that works for another's run."""
    _current[snapshot.subject] = snapshot
    _pinned.add(snapshot.subject)
