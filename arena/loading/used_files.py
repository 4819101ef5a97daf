"""The files that make up one version of an entrant or a game, and the list of them that is kept."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from arena.loading.distributions import installed_files, is_library_file, library_versions
from arena.loading.fingerprints import MISSING, digest_of, hash_digests
from arena.loading.named_files import named_files, names_in, namesakes
from arena.loading.snapshots import Entry, Snapshot

MIXED = "changed while in use"  # in place of a digest, so that the list never matches again
MAX_NAMED = 2_000


class FileList(TypedDict):
    """Paths are relative to the code's folder, so a run can be moved along with its entrants."""

    files: dict[str, str]  # each one's digest
    outputs: list[str]  # written, and not read before that
    libraries: dict[str, str]


@dataclass(frozen=True)
class UsedFiles:
    """Specs that name the same code share its snapshot, and differ in their `arguments`' files."""

    snapshot: Snapshot
    arguments: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        self.snapshot.arguments.update(map(_normal, self.arguments))

    @property
    def home(self) -> Path:
        subject = self.snapshot.subject
        return subject.parent if isinstance(subject, Path) else Path.cwd()

    def watch_named_files(self) -> None:
        """Add what the arguments and the code name to what the code has been seen to use."""
        subject, snapshot = self.snapshot.subject, self.snapshot
        if isinstance(subject, Path):
            pending = [subject, *namesakes(subject)]
        else:
            installed = installed_files(subject) if subject else []
            pending = [path for path in installed if not is_library_file(path)]
        pending += [each.path for each in snapshot.entries() if each.path.suffix == ".py"]
        seen = set[Path]()
        while pending and len(seen) < MAX_NAMED:
            if (path := _normal(pending.pop())) not in seen:
                seen.add(path)
                snapshot.watch(path)
                if path.suffix == ".py":
                    folder = self.home if isinstance(subject, Path) else path.parent
                    pending += named_files(names_in(path), folder)
        for path in map(_normal, self.arguments):
            snapshot.watch(path)

    def entries(self) -> list[Entry]:
        """A spec whose arguments name files does not depend on those that only other specs name."""
        own = set(map(_normal, self.arguments))
        others = self.snapshot.arguments - own if own else set()
        return [entry for entry in self.snapshot.entries() if entry.path not in others]

    def hash(self) -> str:
        """Of the files so far. It names a new version, and is what 0.1 gave the same files."""
        digests = {each.path: each.digest() for each in self.entries() if not each.is_output}
        own = list(map(_normal, self.arguments))
        paths = [*(path for path in digests if path not in own), *own]
        return hash_digests(digests.get(path, MISSING) for path in paths) if paths else ""

    def listed(self) -> FileList:
        entries = self.entries()
        used = [entry for entry in entries if not entry.is_output]
        code = (each.copy for each in used if each.path.suffix == ".py" and each.copy)
        return FileList(
            files={self._key(each): MIXED if each.mixed else each.digest() for each in used},
            outputs=[self._key(entry) for entry in entries if entry.is_output],
            libraries=library_versions(name for path in code for name in names_in(path).imports),
        )

    def matches(self, old: FileList) -> bool:
        """Whether every file of an earlier version is as it was, and no other is in use."""
        now = self.listed()
        return (
            now["files"].keys() <= {*old["files"], *old["outputs"]}
            and all(
                (now["files"].get(key) or digest_of(self._path(key))) == digest != MIXED
                for key, digest in old["files"].items()
            )
            and all(old["libraries"].get(name, v) == v for name, v in now["libraries"].items())
        )

    def resume(self, old: FileList) -> None:
        """Carry on with a version that `matches`, whose files stay on the list."""
        for key in old["files"]:
            self.snapshot.watch(self._path(key))
        for key in old["outputs"]:
            self.snapshot.note_writing(self._path(key))

    def _key(self, entry: Entry) -> str:
        return os.path.relpath(entry.path, self.home)

    def _path(self, key: str) -> Path:
        return _normal(self.home / key)


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (it drops "..", and follows no link)
