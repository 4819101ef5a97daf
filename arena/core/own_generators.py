"""The generators that an environment keeps, by their paths from it."""

import pickle
import random
from collections import deque
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from gymnasium import spaces

from arena.core.seeds import stream

GENERATORS = random.Random, np.random.Generator, np.random.RandomState
MAX_OBJECTS = 2_000  # that are searched, nearest first
MAX_ITEMS = 32  # a longer list or dict is taken for data

Path = tuple[Any, ...]


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return dict(items) if len(value) <= MAX_ITEMS else {}
    if isinstance(value, type | ModuleType | FunctionType):
        return {}
    return getattr(value, "__dict__", {})


def generators_in(roots: Any) -> dict[Path, Any]:
    """A space counts as one once something has been sampled from it."""
    found, seen = dict[Path, Any](), set[int]()
    queue = deque[tuple[Path, Any]]([((), roots)])
    while queue and len(seen) < MAX_OBJECTS:
        path, value = queue.popleft()
        if id(value) in seen or value is vars(random)["_inst"]:
            continue
        seen.add(id(value))
        if isinstance(value, spaces.Space):
            if value._np_random is not None:
                found[path] = value
        elif isinstance(value, GENERATORS):
            if not isinstance(value, random.SystemRandom):
                found[path] = value
        else:
            queue.extend(((*path, name), part) for name, part in _parts(value).items())
    return found


def state_of(generator: Any) -> bytes:
    if isinstance(generator, spaces.Space):
        generator = generator.np_random
    if isinstance(generator, np.random.Generator):
        return pickle.dumps(generator.bit_generator.state)
    return pickle.dumps(generator.__getstate__())


def reseed(roots: Any, paths: Iterable[Path], *identity: object) -> None:
    """In place, so that all who hold a generator draw from the new stream."""
    for number, path in enumerate(paths):
        generator, seed = roots, stream("environment", *identity, number) % 2**32
        for name in path:
            generator = _parts(generator).get(name)
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        elif isinstance(generator, random.Random | np.random.RandomState | spaces.Space):
            generator.seed(seed)
