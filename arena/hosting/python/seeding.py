"""Build an entrant with its author's seeds, and reseed an agent's generators for its play.

Without the second step, every life of an agent that has a fixed seed would replay the same draws.
"""

import contextlib
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from arena.core.agents import Agent
from arena.core.exact_backend import ExactBackend
from arena.core.observation import Observation
from arena.games.game import Game
from arena.loading.distributions import OWN_PACKAGES, is_library_file
from arena.loading.sources import Source
from arena.support.errors import FOREIGN_FAILURES
from arena.support.generators import (
    MAX_SHARED,
    GeneratorSearch,
    get_state,
    seed_in_place,
    set_state,
)
from arena.support.global_generators import (
    global_generators,
    keeping_torch_and_c,
    seed_torch_and_c,
    seed_twisters,
)
from arena.support.seeds import GameGenerators, keeping_global_states, stream

NOT_THE_ENTRANTS = (Game, ExactBackend, Observation, GameGenerators)

T = TypeVar("T")
Key = str | int  # a global generator's name, or the number of one that all lives share
Factory = Callable[[], Any]

# A record for each `borrowing_generators` that is open: how to restore each generator, by its id.
_borrowed: list[dict[int, Callable[[], None]]] = []


@contextlib.contextmanager
def borrowing_generators() -> Iterator[None]:
    """Restore the generators that outlive an agent, which may be the caller's too."""
    _borrowed.append({})
    try:
        with keeping_global_states(), keeping_torch_and_c():
            yield
    finally:
        for restore in _borrowed.pop().values():
            restore()


@cache
def _is_library(file: str) -> bool:
    """The search asks this again for each life, and comparing paths is slow."""
    return is_library_file(Path(file))


def _seed_globals(seed: int) -> None:
    seed_twisters(seed)
    seed_torch_and_c(stream("play", seed))


def _differing(one: dict[Key, Any], other: dict[Key, Any]) -> list[Key]:
    return [key for key in one if pickle.dumps(one[key]) != pickle.dumps(other.get(key))]


class _Import:
    """One run of an entrant's modules, and the states in which it left the generators."""

    def __init__(self, load: Callable[[], Factory], package: str, seed: int) -> None:
        def enters(space: dict[str, Any]) -> bool:
            top, file = str(space.get("__name__")).partition(".")[0], space.get("__file__")
            if top in (package, "__main__"):
                return True
            if isinstance(file, str):
                return not _is_library(file)
            return top not in OWN_PACKAGES and top not in sys.stdlib_module_names

        with borrowing_generators():
            _seed_globals(seed)
            self.factory = load()
            self.search = GeneratorSearch({0: self.factory}, enters, MAX_SHARED, NOT_THE_ENTRANTS)
            self.shared = list(self.search.found.values())
            self.states = self.states_now()
            _seed_globals(seed)
            # The global generators that the import seeded or drew from.
            self.touched = _differing(self.states, self.states_now())

    def generators(self) -> dict[Key, Any]:
        return dict([*global_generators().items(), *enumerate(self.shared)])

    def states_now(self) -> dict[Key, Any]:
        return {key: get_state(each) for key, each in self.generators().items()}

    def borrow(self) -> None:
        for each in self.shared:
            if id(each) not in _borrowed[-1]:
                _borrowed[-1][id(each)] = partial(set_state, each, get_state(each))

    def restore(self, states: dict[Key, Any]) -> None:
        self.borrow()
        generators = self.generators()
        for key, state in states.items():
            set_state(generators[key], state)


class Seeder:
    """Imports and starts an entrant that is not built in.

    Each constructor finds the generators as the import left them, if the author seeded them. The
    others differ from life to life, as they would from one run of the file to the next.
    """

    def __init__(self, source: Source, game: Game, entropy: bytes) -> None:
        self._entropy, self._source, self._game = entropy, source, game
        self._import = _Import(partial(source.factory, game), source.package, self._seed)
        self.factory = self._import.factory
        self._after_setup: dict[Key, Any] = {}  # while the first start draws when it is asked

    @property
    def _seed(self) -> int:
        return int.from_bytes(self._entropy)

    @contextlib.contextmanager
    def as_imported(self) -> Iterator[None]:
        """Around a constructor that must build the same thing in every process."""
        with borrowing_generators():
            _seed_globals(self._seed)
            self._import.restore(self._import.states)
            yield
            self._after_setup = self._import.states_now()

    def first_start(self, start: Callable[[], T]) -> T:
        with self.as_imported():
            started = start()
        first = self._import
        if self._source.is_imported_early(self._game) and self._drawn_from():
            # The seeds that it gave the global generators were lost, so its module runs again.
            again = self._import_again(self._seed) or first
            first.touched = again.touched
            first.states |= {key: again.states[key] for key in again.touched}
            with self.as_imported():
                started = start()
        return started

    def _drawn_from(self) -> list[Key]:
        return _differing(self._import.states, self._after_setup)

    def _import_again(self, seed: int) -> _Import | None:
        source = self._source
        with contextlib.suppress(*FOREIGN_FAILURES):  # it may hold a lock or a port
            return _Import(partial(source.factory_afresh, self._game), source.package, seed)
        return None

    def find_unseeded(self) -> list[Key]:
        """The generators that the first start drew from, and that have no seed of the author's.

        Only a second import can show that, so it is made only if there are such generators.
        """
        first = self._import
        drawn = [key for key in self._drawn_from() if key in first.touched or isinstance(key, int)]
        again = self._import_again(stream("again", self._seed)) if drawn else None
        differing = _differing(first.states, again.states) if again else drawn
        return [key for key in drawn if key in differing]

    def ask(self, question: Callable[[], T]) -> T:
        """Let a policy go on with its generators, as one does that fills a table on first use."""
        if not self._after_setup:
            return question()
        with borrowing_generators():
            self._import.restore(before := self._after_setup)
            answer, after = question(), self._import.states_now()
        self._after_setup = after if _differing(before, after) else {}
        return answer

    @contextlib.contextmanager
    def constructing(self, seed: int, unseeded: list[Key]) -> Iterator[None]:
        """Around an agent's constructor and `setup`."""
        first, seed = self._import, stream("constructor", seed)
        with contextlib.nullcontext() if _borrowed else borrowing_generators():
            _seed_globals(seed)
            kept = (*first.touched, *range(len(first.shared)))
            first.restore({key: first.states[key] for key in kept if key not in unseeded})
            for number, generator in enumerate(first.shared):
                if number in unseeded:
                    seed_in_place(generator, stream("shared generator", seed, number))
            yield

    def begin_play(self, agent: Agent | None, generators: GameGenerators, seed: int) -> None:
        """Reseed the global generators, and all that an `agent` can reach."""
        seed_twisters(seed)
        in_play = stream("play", seed)
        if _borrowed:
            seed_torch_and_c(in_play)
        if agent is None:
            return
        if _borrowed:
            self._import.borrow()
            for number, generator in enumerate(self._import.shared):
                seed_in_place(generator, stream("shared generator", in_play, number))
        for number, generator in enumerate(self._own(agent, generators).values()):
            seed_in_place(generator, stream("own generator", seed, number))

    def _own(self, agent: Agent, generators: GameGenerators) -> dict[Any, Any]:
        found = self._import.search.made_since(agent)
        return {route: each for route, each in found.items() if not generators.gave(each)}

    def reseeded(self, agent: Agent, generators: GameGenerators) -> list[str]:
        """The names of its own generators, and of the global ones that it set up."""
        routes = [*self._import.search.found, *self._own(agent, generators)]
        names = [[k for k in route if isinstance(k, str)][-1:] or ["?"] for route in routes]
        used = [key for key in (*self._import.touched, *self._drawn_from()) if isinstance(key, str)]
        return list(dict.fromkeys([*used, *(name for (name,) in names)]))
