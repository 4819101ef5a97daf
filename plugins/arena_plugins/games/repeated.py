"""A simultaneous-move game, played for some rounds. Seats move in turn and unseen."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.errors import whole_number

if TYPE_CHECKING:
    from pettingzoo import ParallelEnv

MAX_PLAYERS = 16
MAX_ROUNDS = 10_000
REMEMBERED_ROUNDS = 8  # in the features; keys and views have them all

History = tuple[tuple[int, ...], ...]


class RepeatedView(NamedTuple):
    history: History  # each finished round's actions, by seat
    rounds: int


class HistoryReader:
    """Each history usually extends the one before, so that a long game is read in linear time."""

    def __init__(self, players: int) -> None:
        self._players = players
        self._last: tuple[bytes, History] = b"", ()

    def history(self, moves: bytes) -> History:
        known, history = self._last if moves.startswith(self._last[0]) else (b"", ())
        starts = range(len(known), len(moves), self._players)
        history += tuple([tuple(moves[start : start + self._players]) for start in starts])
        self._last = moves, history
        return history


class RepeatedGame(arena.TreeGame):
    """Subclasses are frozen dataclasses. A round pays each seat from −1 to 1."""

    actions: ClassVar[tuple[str, ...]]
    scoring: ClassVar[str] = ""  # what a round pays, in words
    players: int
    rounds: int
    _reader: HistoryReader

    @abstractmethod
    def payoffs(self, actions: tuple[int, ...]) -> Sequence[int]: ...

    def __post_init__(self) -> None:
        players = whole_number("players", self.players, 2, MAX_PLAYERS)
        rounds = whole_number("rounds", self.rounds, 1, MAX_ROUNDS)
        remembered = min(rounds - 1, REMEMBERED_ROUNDS)
        vars(self).update(
            num_players=players,
            num_actions=len(self.actions),
            num_features=players + 1 + remembered * players * len(self.actions),
            min_return=-float(rounds),
            max_return=float(rounds),
            max_length=players * rounds,
            _reader=HistoryReader(players),
        )

    def initial_state(self) -> RepeatedState:
        return RepeatedState(self)

    def sample_state(self, obs: arena.Observation, rng: np.random.Generator) -> RepeatedState:
        """The earlier seats' pending moves are drawn uniformly."""
        state = copy.copy(_after(self, obs.view.history))
        for action in rng.integers(self.num_actions, size=obs.seat).tolist():
            state.apply(action)
        return state

    def describe(self, view: RepeatedView) -> str:
        played = f"{len(view.history)} of {view.rounds} rounds played"
        last = [" / ".join(map(self.action_name, row)) for row in view.history[-3:]]
        return f"{played}; the last: {', '.join(last)}" if last else played

    def describe_rules(self) -> str:
        return (
            f"A game for {self.players} seats, of {self.rounds} round{'s' * (self.rounds > 1)}. In "
            f"a round every seat chooses one of {', '.join(self.actions)}, without seeing the "
            f"others' choices, and then all are shown. {self.scoring} Your return is the sum over "
            "the rounds."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        history = obs.view.history
        lines = [
            f"You are seat {obs.seat}. {len(history)} of {self.rounds} rounds have been played."
        ]
        for number, row in enumerate(history, 1):
            moves = (f"seat {seat} {self.actions[action]}" for seat, action in enumerate(row))
            lines.append(f"Round {number}: {', '.join(moves)}.")
        return "\n".join(lines)

    def draw_view(self, view: RepeatedView) -> str:
        """The last rounds, each choice by its first letter."""
        last = view.history[-REMEMBERED_ROUNDS:]
        rows = {
            f"seat {seat}": [self.actions[row[seat]][0].upper() for row in last]
            for seat in range(self.players)
        }
        return arena.draw_cards(rows, f"{len(view.history)} of {view.rounds} rounds played")

    def action_name(self, action: int) -> str:
        return self.actions[action]

    def source_from_bytes(self, seat: int, data: bytes) -> RepeatedSource:
        return RepeatedSource(self, seat, self._reader.history(data), data)

    def parallel_env(self, render_mode: str | None = None) -> ParallelEnv:
        """A PettingZoo Parallel environment, in which one step is one round."""
        from pettingzoo.utils.conversions import aec_to_parallel

        env = self.env(render_mode)
        env.metadata["is_parallelizable"] = True
        return aec_to_parallel(env)


@lru_cache(maxsize=1)
def _after(game: RepeatedGame, history: History) -> RepeatedState:
    state = game.initial_state()
    for action in chain.from_iterable(history):
        state.apply(action)
    return state


class RepeatedSource(NamedTuple):
    """The source of an observation. It holds no pending move."""

    game: RepeatedGame
    seat: int
    history: History
    moves: bytes  # the same, end to end

    def key(self) -> str:
        return " ".join([f"p{self.seat}", *("".join(map(str, row)) for row in self.history)])

    def features(self) -> NDArray[np.float32]:
        """The seat, the share of rounds played, then the last rounds' actions, latest first."""
        game = self.game
        row = np.zeros(game.num_features, np.float32)
        row[self.seat] = 1
        row[game.players] = len(self.history) / game.rounds
        recent = row[game.players + 1 :].reshape(-1, game.players, game.num_actions)
        for block, actions in zip(recent, reversed(self.history), strict=False):
            block[range(game.players), actions] = 1
        return row

    def view(self) -> RepeatedView:
        return RepeatedView(self.history, self.game.rounds)

    def portable(self) -> bytes:
        return self.moves


class RepeatedState(arena.State):
    game: RepeatedGame

    def __init__(self, game: RepeatedGame) -> None:
        super().__init__(game)
        self._history: History = ()
        self._moves = b""
        self._pending: tuple[int, ...] = ()
        self._returns = (0.0,) * game.players
        self._actions = tuple(range(game.num_actions))

    def current_player(self) -> int:
        return arena.TERMINAL if len(self._history) == self.game.rounds else len(self._pending)

    def legal_actions(self) -> tuple[int, ...]:
        return () if self.current_player() == arena.TERMINAL else self._actions

    def apply(self, move: int) -> None:
        if move not in self.legal_actions():
            raise arena.ArenaError(
                f"{move!r} is not a legal move here; the legal ones are {self.legal_actions()}"
            )
        self._pending += (int(move),)
        if len(self._pending) == self.game.players:
            paid = zip(self._returns, self.game.payoffs(self._pending), strict=True)
            self._returns = tuple([before + more for before, more in paid])
            self._history += (self._pending,)
            self._moves += bytes(self._pending)
            self._pending = ()

    def returns(self) -> Sequence[float]:
        return self._returns

    def _source(self, seat: int) -> RepeatedSource:
        return RepeatedSource(self.game, seat, self._history, self._moves)

    def key(self, seat: int) -> str:
        return self._source(seat).key()

    def features(self, seat: int) -> NDArray[np.float32]:
        return self._source(seat).features()

    def view(self, seat: int) -> RepeatedView:
        return self._source(seat).view()

    def observe(self, seat: int) -> arena.Observation:
        legal = self._actions if seat == self.current_player() else ()
        return arena.Observation(seat, legal, self.game.num_actions, self._source(seat))

    def clone(self) -> RepeatedState:
        return copy.copy(self)

    def __str__(self) -> str:
        return f"{self.game.describe(self.view(0))}; returns: {self._returns}"
