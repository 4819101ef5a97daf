"""Play a batch of whole games side by side, and give the steps as arrays."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arena.core.agents import InvalidProbabilitiesError, flaw_of
from arena.core.steps import count_steps, unwatched
from arena.games.game import Game
from arena.hosting.connections.contract import Fault
from arena.play.declared_returns import require_declared_returns
from arena.play.opponent import Opponent
from arena.support.arrays import BoolArray, Features
from arena.training.entrants import host_entrant
from arena_kernels.errors import ArenaError, whole_number
from arena_kernels.learning.heads import sample_actions
from arena_kernels.learning.rows import RowLog
from arena_kernels.learning.traces import link
from arena_kernels.sampling.node_states import NodeStates
from arena_kernels.sampling.rollouts import Rollouts

MAX_EPISODES = 10_000_000
EXTRA = "+"  # the prefix of the arrays that an actor records
Indices = NDArray[np.intp]
Arrays = dict[str, NDArray[Any]]


class Turn:
    """The B episodes in which `seat` is to act. An actor maps it to probabilities [B, A]."""

    def __init__(self, games: Rollouts, seat: int, episodes: Indices) -> None:
        self._games, self.seat, self.episodes = games, seat, episodes
        self._legal = games.legal(episodes)
        self._extras: Arrays = {}
        self._kept: Indices | None = None

    @cached_property
    def features(self) -> Features:
        return self._games.features(self.episodes)

    @cached_property
    def legal(self) -> BoolArray:
        return self._legal.copy()

    @cached_property
    def slots(self) -> Indices:
        """With `use_tree`, in place of `features`: the first slot of each information set."""
        return self._games.information(self.episodes)

    def record(self, **arrays: ArrayLike) -> None:
        """Keep these with the steps, as `Steps.extras`. Each has B rows."""
        for name, given in arrays.items():
            self._extras[name] = array = np.asarray(given)
            if array.shape[:1] != self.episodes.shape:
                raise ArenaError(
                    f"{name} must have a row for each of {len(self.episodes)} episodes"
                )

    def keep(self, rows: ArrayLike) -> None:
        """Keep only these of the B steps. The others count as part of the environment."""
        self._kept = np.arange(len(self.episodes))[np.asarray(rows)]


Actor = Callable[[Turn], ArrayLike]


@dataclass(frozen=True)
class Steps:
    """N steps, of one seat or of all, in order of time."""

    features: Features  # [N, F]; with `use_tree`, F is 0
    slots: Indices  # [N] with `use_tree`; else 0
    legal: BoolArray  # [N, A]
    actions: Indices  # [N]
    probabilities: NDArray[np.float32]  # [N] of those actions, as the actor gave them
    episodes: Indices  # [N]
    seats: Indices  # [N]
    next: Indices  # [N] the seat's next step in that episode, or −1 after its last
    rewards: NDArray[np.float32]  # [N] earned up to that step
    returns: NDArray[np.float32]  # [N] earned from here to the end
    turns: list[slice]  # each holds at most one step of an episode, so loop over these backwards
    extras: Arrays = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.actions)


class _Record:
    """The steps of a batch of games, as they are played."""

    def __init__(self) -> None:
        self._log, self._ends = RowLog(), [0]

    def add(self, rows: Arrays, kept: Indices | None) -> None:
        try:
            self._log.append(rows, kept)
        except KeyError:
            raise ArenaError(
                "an actor must record the same arrays at every turn of its seat"
            ) from None
        self._ends.append(self._log.count)

    def take(self) -> tuple[Arrays, list[slice]]:
        """The rows, and each turn's slice of them. The record is then empty."""
        ends, self._ends = self._ends, [0]
        return self._log.take(), list(map(slice, ends, ends[1:]))


class Episodes:
    """`count` games of any `Game`, which are stepped in compiled code and counted as steps.

    `opponent` is a spec, a class or an object, and takes the seats that have no actor. `use_tree`
    walks the compiled tree, which is quicker where a table or a network's outputs are looked up.
    """

    def __init__(
        self,
        game: Game,
        count: int,
        *,
        seed: int | np.random.Generator = 0,
        opponent: Any = None,
        use_tree: bool = False,
    ) -> None:
        if use_tree and opponent is not None:
            raise ArenaError("an opponent needs observations, so it cannot go with use_tree")
        self._game, self._count = game, whole_number("count", count, 1, MAX_EPISODES)
        self._use_tree, self._opponent, self._label = use_tree, opponent, ""
        rng = np.random.default_rng(seed)
        streams = [int(rng.integers(2**63)) for _ in range(game.num_players + 1)]
        if opponent is not None:
            self._opponent_seed = int(rng.integers(2**63))
        with unwatched():
            if not (opponent is None or isinstance(opponent, Opponent)):
                self._label, hosts = host_entrant(opponent, game, None)
                self._opponent = Opponent(game, hosts[self._label])
            states = (
                NodeStates(game.tree().flat, game.num_actions)
                if use_tree
                else game.states(keys=opponent is not None)
            )
        self._games = Rollouts(states, self._count, streams)
        self._records = defaultdict[int | None, _Record](_Record)  # by seat; None for all at once

    def play(self, actors: Actor | Mapping[int, Actor], number: int) -> dict[int, Steps]:
        """The steps of each seat that has an actor. One actor alone takes every seat.

        The deals and the draws follow from the seed and `number`, such as the trainer's iteration.
        """
        actors = self._by_seat(actors)
        records = {seat: self._records[seat] for seat in actors}
        returns = self._play(actors, records, number)
        return {seat: self._steps(record, returns) for seat, record in records.items()}

    def play_together(self, actors: Actor | Mapping[int, Actor], number: int) -> Steps:
        """As `play`, with those seats' steps in one batch, for a network that plays them all."""
        actors, record = self._by_seat(actors), self._records[None]
        return self._steps(record, self._play(actors, dict.fromkeys(actors, record), number))

    def _by_seat(self, actors: Actor | Mapping[int, Actor]) -> Mapping[int, Actor]:
        seats = range(self._game.num_players)
        return actors if isinstance(actors, Mapping) else dict.fromkeys(seats, actors)

    def _play(
        self, actors: Mapping[int, Actor], records: Mapping[int, _Record], number: int
    ) -> NDArray[np.float64]:
        """Fill the records, and give the games' returns."""
        seats, games, before = range(self._game.num_players), self._games, self._games.steps
        others = [seat for seat in seats if seat not in actors]
        if not actors.keys() <= set(seats) or (others and self._opponent is None):
            raise ArenaError(
                f"each of the seats 0 to {seats[-1]} needs an actor, or there must be an opponent"
            )
        first = whole_number("number", number, 0, 2**63 // self._count) * self._count
        for record in records.values():
            record.take()  # what an error left
        with unwatched(), ExitStack() as stack:
            games.start(range(self._count), range(first, first + self._count))
            moves = None
            if others:
                moves = self._opponent.moves(games, others, self._opponent_seed + number)
            if self._label:
                stack.enter_context(closing(self._opponent))
            while games.players.max() >= 0:
                if moves:
                    self._let_the_opponent(moves)
                for seat, actor in actors.items():
                    if len(waiting := (games.players == seat).nonzero()[0]):
                        self._take_turn(Turn(games, seat, waiting), actor, records[seat])
            returns = games.returns(np.arange(self._count))
        count_steps(games.steps - before)
        require_declared_returns(self._game, returns)
        return returns

    def _let_the_opponent(self, moves: Iterator[None]) -> None:
        try:
            next(moves)
        except Fault as fault:
            if not self._label:
                raise
            raise ArenaError(f"the opponent {self._label}: {fault.cause}") from fault.__cause__

    def _take_turn(self, turn: Turn, actor: Actor, record: _Record) -> None:
        games, legal, waiting = self._games, turn._legal, turn.episodes
        answer = actor(turn)
        chances = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        actions, chosen = _drawn(chances, legal, games.draws(waiting), turn.seat)
        rows: Arrays = {"slots": turn.slots} if self._use_tree else {"features": turn.features}
        rows |= {"legal": legal, "actions": actions, "probabilities": chosen}
        rows["players"] = waiting * self._game.num_players + turn.seat
        rows["earned"] = games.returns(waiting)[:, turn.seat]
        record.add(rows | {EXTRA + name: each for name, each in turn._extras.items()}, turn._kept)
        games.step(waiting, actions)

    def _steps(self, record: _Record, final: NDArray[np.float64]) -> Steps:
        """A *player* is a seat in one episode, numbered as the entries of `final` are."""
        rows, turns = record.take()
        players, earned = rows.get("players", np.zeros(0, np.intp)), rows.get("earned", np.zeros(0))
        following, returns, size = (
            link(players, final.size),
            final.take(players) - earned,
            len(earned),
        )
        width = 0 if self._use_tree else self._game.num_features
        return Steps(
            features=rows["features"]
            if "features" in rows
            else np.zeros((size, width), np.float32),
            slots=rows.get("slots", np.zeros(size, np.intp)),
            legal=rows.get("legal", np.zeros((0, self._game.num_actions), np.bool_)),
            actions=rows.get("actions", players),
            probabilities=rows.get("probabilities", earned).astype(np.float32, copy=False),
            episodes=players // self._game.num_players,
            seats=players % self._game.num_players,
            next=following,
            rewards=np.where(following < 0, returns, earned[following] - earned).astype(np.float32),
            returns=returns.astype(np.float32),
            turns=turns,
            extras={name[1:]: each for name, each in rows.items() if name.startswith(EXTRA)},
        )


def _drawn(
    chances: NDArray[Any], legal: BoolArray, draws: NDArray[np.float64], seat: int
) -> tuple[Indices, NDArray[np.float32]]:
    """An action for each row, and the probability that the actor gave it."""
    if chances.shape != legal.shape:
        raise InvalidProbabilitiesError(
            f"seat {seat}'s actor must give the shape {legal.shape}, not {chances.shape}"
        )
    kind = np.float32 if chances.dtype == np.float32 else np.float64
    actions, chosen = sample_actions(np.ascontiguousarray(chances, kind), legal, draws)
    if actions.min() < 0:
        bad = actions.argmin()
        raise InvalidProbabilitiesError(
            f"the probabilities of seat {seat}'s actor {flaw_of(chances[bad], legal[bad])}"
        )
    return actions, chosen
