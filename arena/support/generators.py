"""Find the random generators that an entrant or an environment holds, and set their states."""

import dis
import gc
import logging
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

MAX_ITEMS = 1_000  # that are looked at in one container
FEW_ITEMS = 32  # what has more parts is likely data, and is looked at last
MAX_HOLDERS = 100  # small objects that `made_since` looks into again
MAX_OBJECTS = 2_000  # that are looked at from one object; the nearest come first
MAX_SHARED = 50_000  # and from a program's modules
ATOMS = frozenset([type(None), bool, int, float, complex, str, bytes, CodeType, FrameType])
CONTAINERS = (dict, list, tuple, set, frozenset, deque)
GENERATORS = random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator

Route = tuple[Any, ...]  # the names and indices that lead from a root to an object
Parts = Iterable[tuple[Any, Any]]


class GeneratorSearch:
    """A breadth-first search. Its order depends only on the objects, so seeds can go by it.

    It enters the classes, functions and modules whose globals `enters` accepts, and from a function
    it follows the globals that the function names. It runs none of their code.
    """

    def __init__(
        self,
        roots: Mapping[Any, object],
        enters: Callable[[dict[str, Any]], bool] = lambda _: False,
        most: int = MAX_OBJECTS,
        skipped: tuple[type, ...] = (),
    ) -> None:
        self._enters, self._skipped = enters, (logging.Logger, *skipped)
        self._variables: dict[tuple[int, str], dict[str, Any]] = {}  # the globals with each name
        self._holders: list[object] = []  # such as a class, or a cache that `setup` fills
        # The global generators are seeded as such. Holding the objects keeps their ids unique.
        the_globals = vars(random)["_inst"], vars(np.random.mtrand)["_rand"]
        self._seen: dict[int, object] = {id(each): each for each in the_globals}
        self._is_first = True
        self.found = self._walk(roots.items(), self._seen, most)
        self._is_first = False

    def made_since(self, newcomer: object) -> dict[Route, Any]:
        """The further generators that it holds, or that have been put where the search has been."""
        roots = [("self", newcomer)]
        roots += ((name, space.get(name)) for (_, name), space in self._variables.items())
        for holder in self._holders:
            roots += islice(self._parts(holder), FEW_ITEMS)
        new = [k for k in roots if type(k[1]) not in ATOMS and id(k[1]) not in self._seen]
        return self._walk(new, {}, MAX_OBJECTS)

    def follow(self, roots: Mapping[Any, object], route: Route) -> Any:
        """What is at that place among other objects of the same shape, or None."""
        thing: Any = roots
        for name in route:
            thing = dict(self._parts(thing)).get(name)
        return thing

    def _walk(self, roots: Parts, seen: dict[int, object], most: int) -> dict[Route, Any]:
        found, data = dict[Route, Any](), deque[tuple[Route, Any]]()
        queue = deque[tuple[Route, Any]](((name,), root) for name, root in roots)
        while (queue or data) and len(seen) < most:
            route, thing = (queue or data).popleft()
            kind = type(thing)
            if kind in ATOMS or id(thing) in seen or id(thing) in self._seen:
                continue
            seen[id(thing)] = thing
            if is_generator(thing):
                found[route] = thing
                if not is_space(thing):
                    continue
            parts = [
                ((*route, k), part) for k, part in self._parts(thing) if type(part) not in ATOMS
            ]
            is_data = len(parts) > FEW_ITEMS and issubclass(kind, (*CONTAINERS, np.ndarray))
            (data if is_data else queue).extend(parts)
            can_change = not (is_data or issubclass(kind, (tuple, FunctionType, ModuleType)))
            if self._is_first and can_change and len(self._holders) < MAX_HOLDERS:
                self._holders += [thing] * bool(parts or not issubclass(kind, type))
        return found

    def _parts(self, thing: Any) -> Parts:
        kind = type(thing)
        if issubclass(kind, CONTAINERS):
            base: Any = next(each for each in CONTAINERS if issubclass(kind, each))
            if kind is base or base.__len__(thing) > MAX_ITEMS:
                items = dict.items(thing) if base is dict else enumerate(base.__iter__(thing))
                return list(islice(items, MAX_ITEMS))
        elif kind is FunctionType:
            return self._parts_of_function(thing)
        elif issubclass(kind, type):
            module = sys.modules.get(getattr(thing, "__module__", ""))
            is_entered = self._enters(vars(module) if module else {})
            return [*vars(thing).items(), *enumerate(thing.__bases__)] if is_entered else ()
        elif issubclass(kind, ModuleType):
            space = object.__getattribute__(thing, "__dict__")
            names = [name for name in space if not name.startswith("__")]
            return self._values(space, names) if self._enters(space) else ()
        elif issubclass(kind, np.ndarray):
            return enumerate(thing.flat[:MAX_ITEMS]) if thing.dtype == object else ()
        elif issubclass(kind, self._skipped):
            return ()
        elif is_space(thing):
            return [("spaces", vars(thing).get("spaces"))]
        try:
            named = object.__getattribute__(thing, "__dict__") if kind.__dictoffset__ else {}
        except AttributeError:  # a compiled type may hide it, as cffi's libraries do
            named = {}
        return [*named.items(), *enumerate(k for k in gc.get_referents(thing) if k is not named)]

    def _parts_of_function(self, function: FunctionType) -> Parts:
        held = function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function)
        parts: list[tuple[Any, Any]] = [(number, each) for number, each in enumerate(held) if each]
        if self._enters(function.__globals__):
            variables, modules = _names_in(function.__code__)
            parts += [*self._values(function.__globals__, variables)]
            parts += self._values(sys.modules, modules)
        return parts

    def _values(self, space: dict[str, Any], names: list[str]) -> Parts:
        if self._is_first:
            self._variables |= {(id(space), name): space for name in names}
        return [(name, space.get(name)) for name in names]


@lru_cache(maxsize=4_096)
def _names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that it reads, and the modules that it imports."""
    variables, modules = [], []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            variables.append(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            modules.append(instruction.argval)
        elif isinstance(instruction.argval, CodeType):
            inner = _names_in(instruction.argval)
            variables += inner[0]
            modules += inner[1]
    return variables, modules


def _is_a(thing: object, module: str, name: str) -> bool:
    """Nothing is of a class whose module has not been imported."""
    return issubclass(type(thing), getattr(sys.modules.get(module), name, ()))


def is_space(thing: object) -> bool:
    return _is_a(thing, "gymnasium.spaces.space", "Space")


def is_generator(thing: object) -> bool:
    """Whether it is Python's, NumPy's or torch's, or a Gymnasium space, which can be sampled."""
    if issubclass(type(thing), GENERATORS):
        return not isinstance(thing, random.SystemRandom)
    return is_space(thing) or _is_a(thing, "torch", "Generator")


def _holder_of_state(generator: Any) -> Any:
    generator = generator.np_random if is_space(generator) else generator
    return generator.bit_generator if isinstance(generator, np.random.Generator) else generator


def get_state(generator: Any) -> Any:
    if _is_a(generator, "torch", "Generator"):
        return generator.get_state().numpy()
    return _holder_of_state(generator).__getstate__()


def set_state(generator: Any, state: Any) -> None:
    if _is_a(generator, "torch", "Generator"):
        generator.set_state(sys.modules["torch"].from_numpy(state))
    else:
        _holder_of_state(generator).__setstate__(state)


def seed_in_place(generator: Any, seed: int) -> None:
    """Seed it so that all who hold it draw from the new stream. Anything else is left alone."""
    if isinstance(generator, np.random.Generator | np.random.BitGenerator):
        bits = _holder_of_state(generator)
        type(bits).__init__(bits, seed)  # what it spawns is then new as well
    elif isinstance(generator, np.random.RandomState):
        state: Any = generator.get_state(legacy=False)
        if (kind := state["bit_generator"]) == "MT19937":
            generator.seed(seed % 2**32)
        else:
            generator.set_state(getattr(np.random, kind)(seed).state | {"has_gauss": 0})
    elif isinstance(generator, random.Random):
        random.Random.seed(generator, seed)
    elif is_generator(generator):
        (generator.seed if is_space(generator) else generator.manual_seed)(seed)
