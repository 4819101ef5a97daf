"""Write files atomically and never through a link, and lock a run's folder."""

import errno
import hashlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from arena.support.errors import SystemFailure
from arena_kernels.errors import ArenaError

RUN_SUBFOLDERS = ("logs", "trained")
MARK = ".derived"  # in a folder that may be emptied and written again
# What reading a damaged zip may raise.
UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
SCRATCH_VARIABLE = "ARENA_SCRATCH"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_link(path: Path) -> bool:
    """Whether the path is a link, a device or a pipe, so that a write would go elsewhere."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    if stat.S_ISREG(found.st_mode):
        return found.st_nlink > 1 and found.st_size > 0
    return not stat.S_ISDIR(found.st_mode)


def refuse_links(paths: Iterable[Path]) -> None:
    for path in filter(is_link, paths):
        raise ArenaError(
            f"{path} is a link or a special file, and nothing is written through one. Put a plain "
            "copy in its place, or delete it."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file to write, which then replaces `path` atomically."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)  # it may be a link
        partial.touch(exist_ok=False)
        mode = partial.stat().st_mode
        yield partial
        partial.chmod(mode)  # some writers make a private file of their own
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def copy_files(paths: Iterable[Path], folder: Path, to: Path) -> None:
    """Copy files of `folder` to the same places in `to`."""
    for path in paths:
        copy = to / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def claim_folder(folder: Path | None, subfolders: Iterable[str] = RUN_SUBFOLDERS) -> Iterator[None]:
    """Create `folder` and hold its lock, which the system releases however the process ends.

    `subfolders` are those that will be written in, so they may hold no links.
    """
    if folder is None:
        yield
        return

    import filelock

    lock = filelock.FileLock(folder / ".lock")
    with _naming_a_full_disk(folder):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            refuse_links([folder / ".lock"])
            for name in subfolders:
                refuse_links([folder / name])
                refuse_links((folder / name).glob("*"))
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ArenaError(
                f"{folder} is in use by another run. Wait, or choose another."
            ) from None
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            raise ArenaError(f"cannot use {folder} as a folder: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()


@contextmanager
def reporting_in(folder: Path) -> Iterator[None]:
    """Hold the lock for writing the folder's reports, waiting if need be. A run may go on."""
    import filelock

    refuse_links([folder / ".report.lock"])
    with _naming_a_full_disk(folder), ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / ".report.lock"))
        except PermissionError as error:
            raise ArenaError(f"cannot use {folder} as a folder: {error.strerror}") from None
        yield


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise SystemFailure(
            f"cannot write {error.filename or f'in {folder}'}: {error.strerror}. Make room on the "
            "disk; the same command carries on."
        ) from error


@cache
def _scratch(pid: int) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="agent-arena-", ignore_cleanup_errors=True)


def temporary_root() -> Path:
    """A folder that is removed at exit. A worker, which may be killed, uses its parent's."""
    root = Path(os.environ.get(SCRATCH_VARIABLE) or _scratch(os.getpid()).name).resolve()
    root.mkdir(0o700, exist_ok=True)
    return root


def name_for(label: str) -> str:
    """A file name for a label. Odd characters are replaced, and a hash then keeps it unique."""
    plain = re.sub(r"[^\w-]+", "_", label)[:50]
    if plain != label:
        plain += "-" + hashlib.sha256(label.encode(errors="replace")).hexdigest()[:8]
    return plain


def fresh_folder(folder: Path) -> Path:
    """Make an empty folder for derived files. One that holds other files is refused."""
    refuse_links([folder])
    if folder.exists():
        if not (folder.is_dir() and ((folder / MARK).exists() or not any(folder.iterdir()))):
            raise ArenaError(f"{folder} is in the way, and was not written here. Move it.")
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    (folder / MARK).touch()
    return folder
