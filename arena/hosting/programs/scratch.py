"""The folders in which a built program runs outside the sandbox."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from arena.support.files import temporary_root


class ScratchFolders:
    """Each starts with a link to every built file, so what a life writes is its own.

    One that a life left as it was is used again, since removing it costs more than many games.
    """

    def __init__(self, built: Path) -> None:
        self._links = {path.name: str(path) for path in built.iterdir()}
        self._unused: list[Path] = []

    @contextlib.contextmanager
    def lend(self) -> Iterator[Path]:
        folder = self._unused.pop() if self._unused else self._make()
        try:
            yield folder
        finally:
            if self._is_as_made(folder):
                self._unused.append(folder)
            else:
                shutil.rmtree(folder, ignore_errors=True)

    def _make(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=temporary_root()))
        for name, target in self._links.items():
            (folder / name).symlink_to(target)
        return folder

    def _is_as_made(self, folder: Path) -> bool:
        """It is asked after every life, and `pathlib` is slow. Only a link can be read."""
        with contextlib.suppress(OSError), os.scandir(folder) as found:
            return {k.name: os.readlink(k) for k in found} == self._links  # noqa: PTH115
        return False

    def close(self) -> None:
        while self._unused:
            shutil.rmtree(self._unused.pop(), ignore_errors=True)
