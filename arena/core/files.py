"""Write files so that a crash leaves the old or the new, and keep two runs out of one folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arena_kernels.errors import ArenaError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then takes the place of `path` in one step."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch()
        mode = partial.stat().st_mode
        yield partial
        partial.chmod(mode)  # some writers make a private file of their own
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def claim_folder(folder: Path | None) -> Iterator[None]:
    """Create `folder` and hold its lock, which the system releases however the process ends."""
    if folder is None:
        yield
        return

    import filelock

    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise ArenaError(f"{folder} is in use by another run. Wait, or choose another.") from None
    except OSError as error:
        raise ArenaError(f"cannot use {folder} as a folder: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
