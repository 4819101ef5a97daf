"""`snapshots/`: a run's evaluated policies, as checkpoints whose names sort in order of time."""

import re
import shutil
from pathlib import Path

FOLDER = "snapshots"
NAME = re.compile(r"(\d{4})-iteration-(\d+)")


class Snapshots:
    def __init__(self, run: Path, iterations: int) -> None:
        """Those that are past the checkpoint belong to a stretch that was lost, and are removed."""
        self._folder, self._count, self._last = run / FOLDER, 0, 0
        for path in sorted(self._folder.glob("*/")):
            if (match := NAME.fullmatch(path.name)) and int(match[2]) > iterations:
                shutil.rmtree(path)
            elif match:
                self._count, self._last = int(match[1]), int(match[2])

    def folder_for(self, iteration: int) -> Path:
        self._count, self._last = self._count + (iteration != self._last), iteration
        folder = self._folder / f"{self._count:04}-iteration-{iteration}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder
