"""A run's metrics as TensorBoard's event files."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from arena_kernels.errors import ArenaError

FOLDER = "tensorboard"


def writer_class() -> Any:
    try:
        from tensorboard.summary import Writer
    except ImportError:
        raise ArenaError("--tensorboard needs TensorBoard: pip install tensorboard") from None
    return Writer


class EventLog:
    def __init__(self, run: Path) -> None:
        self._writer = writer_class()(str(run / FOLDER))

    def add(self, row: Mapping[str, Any], step: int) -> None:
        for name, value in row.items():
            if isinstance(value, Real):
                self._writer.add_scalar(name, float(value), step)

    def close(self) -> None:
        self._writer.close()
