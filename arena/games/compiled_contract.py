"""Test compiled rules against the contract of `arena_game.h`, on seeded random games."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

from arena.core.states import CHANCE, TERMINAL
from arena_kernels.compiled.checked_state import Caller, CheckedState
from arena_kernels.compiled.game_struct import GameStruct
from arena_kernels.errors import ArenaError

MAX_TWINS = 6
ENDS_ASKED = 3  # again after each other state, since returns have few values and often agree
SHOWN_MOVES = 30  # of a history, in a message


class History(NamedTuple):
    """A state, and how it was reached."""

    state: CheckedState
    moves: tuple[int, ...]
    signals: tuple[bytes, ...]  # each seat's so far
    choices: tuple[int, ...]  # for each seat, a hash of its actions and of what it then knew

    def after(self, move: int) -> "History":
        state, choices = self.state, list(self.choices)
        if (mover := state.player) != CHANCE:
            choices[mover] = hash((choices[mover], len(self.signals[mover]), move))
        signals = tuple(old + state.signals(move, k) for k, old in enumerate(self.signals))
        return History(state.after(move), (*self.moves, move), signals, tuple(choices))

    def __str__(self) -> str:
        more = ", ..." * (len(self.moves) > SHOWN_MOVES)
        return f"[{', '.join(map(str, self.moves[:SHOWN_MOVES]))}{more}]"


class Twin(NamedTuple):
    """A history that differs from the played one in one move, and who has yet to tell them apart.

    In a large game no information set is met twice by luck, so a leak shows only in a twin.
    """

    history: History
    seats: set[int]


def random_move(state: CheckedState, rng: random.Random) -> int:
    if state.player == CHANCE:
        return rng.choices(state.moves, state.chances)[0]
    return rng.choice(state.moves)


class Contract:
    """Each method raises an `ArenaError` at the first fault.

    `trace` is that of a `Caller`. Views are checked only if there is a way to make them
    `comparable`.
    """

    def __init__(
        self,
        game: GameStruct,
        max_length: int,
        trace: Any = None,
        comparable: Callable[[Any], object] | None = None,
    ) -> None:
        self._game, self._max_length, self._comparable = game, max_length, comparable
        self._caller, self.rng = Caller(game, trace), random.Random(0)
        self.seats, actions, features = game.sizes
        self.cost = 1 + self.seats // 8 + (actions + features + game.state_size) // 5_000
        self._first_met: dict[tuple[int, bytes], History] = {}
        self._asked: list[tuple[CheckedState, int, int, dict[str, object]]] = []

    def start(self) -> History:
        return History(self._caller.start(), (), (b"",) * self.seats, (0,) * self.seats)

    def check(self, moves: int) -> int:
        """Check about this many moves, or fewer in a game of large sizes. Returns how many."""
        first, wanted = self.start().state, max(moves // self.cost, 4)
        if first.player == TERMINAL:
            raise ArenaError("the game's player() gave ARENA_TERMINAL before any move")
        while len(self._asked) < wanted:
            self._play(wanted)
        # What a game keeps outside its states has changed by now, and so its answers would.
        _require_same({"start": first.data}, {"start": self.start().state.data})
        ends = [(k, {"returns": told["returns"]}) for k, *_, told in self._asked if not k.moves]
        for state, move, seat, answers in self.rng.sample(self._asked, len(self._asked)):
            _require_same(answers, self._answers(state.afresh(), move, seat))
            for end, returns in self.rng.sample(ends, min(len(ends), ENDS_ASKED)):
                _require_same(returns, {"returns": end.returns()})
            if "determinize" in answers:
                self.determinized(state.censored(state.player), move)
        return len(self._asked)

    def finish(self, state: CheckedState, length: int = 0) -> CheckedState:
        """Play on at random to the end."""
        for _ in range(length, self._max_length + 1):
            if state.player == TERMINAL:
                return state
            state = state.after(random_move(state, self.rng))
        raise ArenaError(
            f"a game passed {self._max_length:,} moves without ending. Give it a limit on turns, "
            "or raise its max_length."
        )

    def _play(self, wanted: int) -> None:
        history, twins, rng = self.start(), list[Twin](), self.rng
        while (state := history.state).player != TERMINAL and len(self._asked) < wanted:
            move = random_move(state, rng)
            self._ask(state, move, rng.randrange(self.seats))
            if self._game.hides:
                if state.player != CHANCE:
                    self._compare(history, twins)
                twins = [
                    Twin(twin.history.after(move), twin.seats)
                    for twin in twins
                    if twin.seats and _allows(twin.history.state, state.player, move)
                ]
                if (other := rng.choice(state.moves)) != move:
                    twins = twins if len(twins) < MAX_TWINS else rng.sample(twins, MAX_TWINS - 1)
                    twins.append(Twin(history.after(other), set(range(self.seats))))
            history = history.after(move)
        self._ask(self.finish(state, len(history.moves)), 0, rng.randrange(self.seats))

    def _ask(self, state: CheckedState, move: int, seat: int) -> None:
        self._asked.append((state, move, seat, self._answers(state, move, seat)))

    def _answers(self, state: CheckedState, move: int, onlooker: int) -> dict[str, object]:
        """What each function says of a state, for the seat to act and for one more."""
        player, moves = state.player, (state.moves, state.chances)
        answers: dict[str, object] = {"player": player, "returns": state.returns()}
        if player != TERMINAL:
            answers["chance" if player == CHANCE else "legal"] = moves
            answers["signals"] = state.signals(move, onlooker)
            answers["apply"] = state.after(move).data
        seen = [self._censored(state, seat) for seat in {onlooker, player} if seat >= 0]
        answers["censor"] = [each.data for each in seen]
        answers["features"] = [each.features() for each in seen]
        if self._comparable:
            answers["view"] = [self._comparable(each.view()) for each in seen]
        if player >= 0 and self._game.hides and self._game.determinizes:
            answers["determinize"] = state.censored(player).determinized(move).data
        return answers

    def _censored(self, state: CheckedState, seat: int) -> CheckedState:
        seen, is_its_turn = state.censored(seat), state.player == seat
        if (seen.player == seat) != is_its_turn or (is_its_turn and seen.moves != state.moves):
            raise ArenaError(
                f"the game's censor() erases what seat {seat} must know: whether it is its turn, "
                "or what its legal actions depend on"
            )
        return seen

    def determinized(self, seen: CheckedState, seed: int) -> CheckedState:
        drawn = seen.determinized(seed)
        if drawn.player != seen.player or drawn.censored(seen.player).data != seen.data:
            raise ArenaError(
                f"the game's determinize() changed what seat {seen.player} sees: censor() must "
                "turn its result back into the state that it was given"
            )
        return drawn

    def _compare(self, history: History, twins: list[Twin]) -> None:
        seat = history.state.player
        first = self._first_met.setdefault((seat, history.signals[seat]), history)
        if first is not history:
            _require_agreement(first, history)
        for other, seats in twins:
            if seat in seats and other.state.player == seat:
                _require_agreement(other, history)
                if other.signals[seat] != history.signals[seat]:
                    seats.remove(seat)


def _allows(state: CheckedState, player: int, move: int) -> bool:
    return state.player == player and move in state.moves


def _require_same(before: dict[str, object], now: dict[str, object]) -> None:
    for function, answer in before.items():
        if now.get(function) != answer:
            raise ArenaError(
                f"the game's {function}() gave another answer when it was asked again later. Keep "
                "the whole position in the state: nothing in a global, in the rules or behind a "
                "pointer"
            )


def _require_agreement(one: History, other: History) -> None:
    """Signals and `censor` must agree on whether the seat to act can tell two histories apart."""
    seat = one.state.player
    looks_alike = one.state.censored(seat).data == other.state.censored(seat).data
    if one.signals[seat] != other.signals[seat]:
        if looks_alike and one.state.data != other.state.data:
            raise ArenaError(
                f"seat {seat}'s signals tell the moves {one} from {other}, but censor() erases the "
                "difference: either signals() leaks a secret, or censor() erases what the seat "
                "knows"
            )
    elif one.choices[seat] != other.choices[seat]:
        raise ArenaError(
            f"seat {seat} has the same signals after the moves {one} and {other}, so it forgets "
            "what it did: signals() must tell a seat each of its own actions"
        )
    elif not looks_alike:
        raise ArenaError(
            f"seat {seat} has the same signals after the moves {one} and {other}, but censor() "
            "gives two different states: either it leaves a secret, or signals() leaves out "
            "something that the seat sees"
        )
