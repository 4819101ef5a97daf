"""Trial games, which show what it takes for an environment's deals to follow their seeds."""

from __future__ import annotations

import pickle
import random
from typing import Any

import numpy as np

from arena.core.states import TERMINAL
from arena.environments.episode import Episode
from arena.environments.pool import Environments, generators_in, reseed
from arena.environments.seats import unread_mask
from arena.support.generators import get_state
from arena_kernels.errors import ArenaError

MAX_GAMES = 8
ENOUGH_MOVES = 100  # no further game is started
LONGEST_GAME = 1_000
SHORT_GAME = 50
MAX_LIFETIME = 64  # games in one environment
AGEING_MOVES = 1_000  # no further game is started to show a longer lifetime


class Trial:
    """Plays trial games, the same in every process, to set a pool's `unseeded` and `lifetime`."""

    def __init__(self, pool: Environments) -> None:
        self._pool = pool
        used = pool.make(0)
        self._first = self._play(used, 0)
        self._find_unseeded(used)
        if pool.unseeded:
            self._first = self._play(used := pool.make(0), 0)
        start = self._play(pool.make(0), 0, SHORT_GAME)
        repeats = start == self._first[: len(start)]
        pool.lifetime = self._lifetime(used) if repeats else 1
        if pool.lifetime > 1:
            return
        if not repeats or self._play(pool.make(0), 0) != self._first:
            pool.isolates = True  # an episode cannot be played again from its start
            pool.flaw(
                "the same seed and moves gave another game, so its deals are not duplicated or "
                "repeatable. Draw all chance from the seed given to reset()."
            )
        else:
            pool.flaw(
                "a used environment plays otherwise than a new one, so each game gets a new one. "
                "Clear all state in reset(), and draw all chance from the seed given to reset()."
            )

    def _play(self, env: Any, seed: int, moves: int = LONGEST_GAME) -> list[object]:
        """Play a game of random moves, and return all that the seats were shown."""
        episode, rng, shown = Episode(self._pool, seed, env), random.Random(seed), list[object]()
        game = self._pool.game
        while (seat := episode.current_player()) != TERMINAL and len(shown) < moves:
            seen = episode.observe(seat)
            if (
                not shown
                and seen.legal_actions
                and (name := unread_mask(env, seen.view, episode.info))
            ):
                self._pool.flaw(
                    f'its "{name}" is not read, so every action counts as legal. Put a mask in '
                    'the observation or the info, as "action_mask".'
                )
            features = hash(seen.features.tobytes())
            shown.append((seat, seen.legal_actions, features, tuple(episode.returns())))
            if game.has_open_actions:
                episode.apply(game.random_action(seen, np.random.default_rng(rng.getrandbits(64))))
            else:
                episode.apply(rng.choice(seen.legal_actions))
        return [*shown, tuple(episode.returns())] if seat == TERMINAL else shown

    def _played_by(self, used: Any, seed: int) -> list[object]:
        """`_play`, or nothing if a used environment fails, since a new one may not."""
        try:
            return self._play(used, seed)
        except ArenaError:
            return []

    def _lifetime(self, used: Any) -> int:
        """For how many games an environment is seen to play as a new one. `used` has played one.

        State that builds up more slowly than that never shows, since none is kept for longer.
        """
        games, moves = 1, len(self._first)
        while games < MAX_GAMES and moves < ENOUGH_MOVES:
            expected = self._play(self._pool.make(games), games)
            if self._played_by(used, games) != expected:
                return 1
            games, moves = games + 1, moves + len(expected)
        if len(self._first) >= ENOUGH_MOVES:  # then no constructor has had another seed yet
            start = self._play(self._pool.make(1), 0, SHORT_GAME)
            if start != self._first[: len(start)]:
                return 1
        while games < MAX_LIFETIME - 1 and moves < AGEING_MOVES:
            if not (shown := self._played_by(used, games)):
                return 1
            games, moves = games + 1, moves + len(shown)
        return games + 1 if self._played_by(used, 0) == self._first else 1

    def _find_unseeded(self, used: Any) -> None:
        """Find the generators whose state after `reset` is not set by the seed alone."""
        pool, env = self._pool, self._pool.make(0)
        paths = list(generators_in(pool.roots(used)))
        runs = []
        for number, seed in enumerate((0, 0, 1)):
            reseed(pool.roots(env) if number else {"env": env}, paths, number)
            rng = Episode(pool, seed, env).rng
            found = generators_in(pool.roots(env))
            runs.append({k: pickle.dumps(get_state(found[k])) for k in paths if k in found})
            if rng:
                python, (_, numpy, place, *_), *_ = rng.states
                runs[-1] |= {("random",): repr(python).encode()}
                runs[-1] |= {("numpy",): numpy.tobytes() + bytes(place)}
        first, again, other = runs
        fixed = [path for path in first if first[path] == again.get(path) == other.get(path)]
        pool.unseeded = [
            path
            for path in paths
            if path in fixed or path not in first or first[path] != again.get(path)
        ]
        if fixed:
            pool.flaw(
                "reset() gives a generator the same seed every time, so what it draws there is "
                "the same in every deal. Use the seed given to reset()."
            )
