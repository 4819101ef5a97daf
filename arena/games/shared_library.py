"""Compiled rules in a shared library, which defines `arena_fill_game` and needs no Python."""

import ctypes
import os
from collections.abc import Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from numbers import Real
from pathlib import Path
from typing import Any

from arena_kernels.errors import ArenaError

SUFFIXES = "", *EXTENSION_SUFFIXES, ".dylib", ".dll"


class SharedLibrary:
    """One library's rules, for one set of parameters. `path` may lack its suffix."""

    def __init__(self, path: str | os.PathLike[str], parameters: Mapping[str, Any]) -> None:
        spellings = (Path(f"{path}{suffix}").absolute() for suffix in SUFFIXES)
        if (found := next((each for each in spellings if each.is_file()), None)) is None:
            raise ArenaError(f"there is no library {path}. Build it, or install its package.")
        for name, value in parameters.items():
            if not isinstance(value, Real) or not abs(value) <= 2**53:  # type: ignore[operator]
                raise ArenaError(f"{name} must be a number, not {value!r}")
        self.path, self._numbers = found, tuple(map(float, parameters.values()))
        self.identity = self.path, self._numbers

    def fill(self, memory: bytearray) -> None:
        try:
            fill = ctypes.CDLL(str(self.path)).arena_fill_game
        except (OSError, AttributeError) as error:
            raise ArenaError(f"its library cannot be used: {error}") from error
        fill.restype = ctypes.c_char_p
        game = (ctypes.c_char * len(memory)).from_buffer(memory)
        count = len(self._numbers)
        if refusal := fill(game, (ctypes.c_double * count)(*self._numbers), count):
            raise ArenaError(refusal.decode(errors="replace"))
