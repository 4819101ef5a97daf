"""Seed, save and restore the global generators: Python's, NumPy's, torch's and C's."""

import contextlib
import ctypes
import importlib.util
import random
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from arena.support.platforms import IS_POSIX


class _CRandom:
    """C's `rand`. While it is `lent`, its state is in a buffer that is ours to copy."""

    def __init__(self) -> None:
        self._libc = libc = ctypes.CDLL(None)
        libc.initstate.restype = libc.setstate.restype = ctypes.c_void_p
        libc.initstate.argtypes = ctypes.c_uint, ctypes.c_void_p, ctypes.c_size_t
        libc.setstate.argtypes = (ctypes.c_void_p,)
        # They have the default size, so that a seed means what it does elsewhere.
        self._buffer, self._spare = (ctypes.c_int32 * 32)(), (ctypes.c_int32 * 32)()
        self._is_lent = False

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        if self._is_lent:
            yield
            return
        callers, self._is_lent = self._libc.initstate(1, self._buffer, 128), True
        try:
            yield
        finally:
            self._libc.setstate(callers)
            self._is_lent = False

    def seed(self, seed: int) -> None:
        self._libc.srandom(ctypes.c_uint(seed))
        self._libc.srand(ctypes.c_uint(seed))

    def __getstate__(self) -> list[int]:
        self._libc.setstate(self._buffer)  # this writes its position into the buffer
        return self._buffer[:]

    def __setstate__(self, state: list[Any]) -> None:
        self._libc.initstate(1, self._spare, 128)
        self._buffer[:] = state
        self._libc.setstate(self._buffer)


class _TorchImports:
    """An import hook that seeds torch, for an entrant that is the first to import it."""

    seed: int | None = None
    _finding = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "torch" or self._finding:
            return None
        self._finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                if self.seed is not None:
                    module.default_generator.manual_seed(self.seed)

            vars(spec.loader)["exec_module"] = execute_and_seed
        return spec


_c_random = _CRandom() if IS_POSIX else None
_torch_imports = _TorchImports()


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def global_generators() -> dict[str, Any]:
    """By name, for `get_state` and `set_state`. Use them only within `keeping_torch_and_c`."""
    found = {"random": vars(random)["_inst"], "numpy.random": vars(np.random.mtrand)["_rand"]}
    found |= {"torch": _torch_generator(), "C's rand": _c_random}
    return {name: each for name, each in found.items() if each is not None}


def seed_twisters(seed: int) -> None:
    """Seed `random` and `numpy.random`."""
    random.seed(seed)
    np.random.seed(seed >> 32)  # noqa: NPY002


def seed_torch_and_c(seed: int) -> None:
    """Use it only within `keeping_torch_and_c`. Each generator takes 32 bits of the seed."""
    _torch_imports.seed = seed >> 32
    if generator := _torch_generator():
        generator.manual_seed(seed >> 32)
    if _c_random:
        _c_random.seed(seed)


@contextlib.contextmanager
def keeping_torch_and_c() -> Iterator[None]:
    """Leave the caller's torch and C generators as they were."""
    with contextlib.ExitStack() as stack:
        if generator := _torch_generator():
            stack.callback(generator.set_state, generator.get_state())
        elif _torch_imports not in sys.meta_path:
            sys.meta_path.insert(0, _torch_imports)
            stack.callback(sys.meta_path.remove, _torch_imports)
            stack.callback(lambda: (imported := _torch_generator()) and imported.seed())
        if _c_random:
            stack.enter_context(_c_random.lent())
            stack.callback(_c_random.__setstate__, _c_random.__getstate__())
        stack.callback(setattr, _torch_imports, "seed", _torch_imports.seed)
        yield
