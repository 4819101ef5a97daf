"""Check a game's rules against what it declares, on seeded random games."""

import dataclasses
import random
from collections import deque
from collections.abc import Iterator, Mapping, Set as AbstractSet
from typing import Any, NamedTuple, cast

import numpy as np

from arena.core.states import TERMINAL
from arena.games.compiled_contract import Contract
from arena.games.compiled_game import CompiledGame
from arena.games.game import Game
from arena.games.rollouts import OpenRollout, random_move, rollout_of
from arena.games.teams import describe_teams
from arena.games.tree_game import TreeGame
from arena.loading.games import load_game
from arena.support.platforms import IS_POSIX
from arena.support.seeds import fixed_streams
from arena.testing.determinize import check_determinize
from arena.testing.findings import Findings, Problem
from arena_kernels.errors import InconsistentKeysError, NoTreeError, whole_number

MAX_MOVES = 5_000  # in all; the game that passes this is finished
MOVES_A_GAME = 25  # of a compiled game, checked in full, for each game that is asked for


class _Turn(NamedTuple):
    seat: int
    key: str
    features: bytes
    legal: tuple[int, ...] | None
    view: object
    action: int


class _Game(NamedTuple):
    turns: list[_Turn]
    returns: list[float]


def check_game(game: Game | str, *, games: int = 200) -> dict[str, str]:
    """Play up to `games` random games, and compile the tree if it fits.

    Returns what each check saw, or raises `CheckError` with all that is wrong.
    """
    game, games = load_game(game), whole_number("games", games, 1, 10**6)
    if not isinstance(game, CompiledGame):
        return _check(game, games, Findings())
    if not IS_POSIX:
        return _check_compiled(game, games, None)

    from arena.testing.apart import check_apart

    return check_apart(game, games, _check_compiled)


def _check_compiled(game: CompiledGame, games: int, trace: Any) -> dict[str, str]:
    """The rules are not played unguarded until they have kept their contract."""
    findings = Findings()
    contract = Contract(game._struct, game.max_length, trace, _comparable)
    with findings.checking("contract") as saw:
        saw(f"{contract.check(MOVES_A_GAME * games):,} moves kept all that arena_game.h asks for")
    if game._struct.hides and not findings.problems:
        with findings.checking("determinize") as saw:
            saw(check_determinize(contract, games) if game.samples_states else "none, so no search")
    return findings.verdict() if findings.problems else _check(game, games, findings)


def _check(game: Game, games: int, findings: Findings) -> dict[str, str]:
    with findings.checking("rules") as saw:
        played = list(_random_games(game, games))
        saw(f"{len(played):,} random games ended, with well-formed moves, features and returns")
    if findings.problems:
        return findings.verdict()
    checks = {"bounds": _bounds, "sums": _sums, "sides": _sides, "seeding": _seeding}
    if isinstance(game, TreeGame):
        checks |= {"keys": _keys, "perfect recall": _recall}
    elif type(game).seeded_state is Game.seeded_state:  # it is played through its environment
        checks |= {"environment": _environment}
    for name, check in checks.items():
        with findings.checking(name) as saw:
            saw(check(game, played))
    return findings.verdict()


def _random_games(game: Game, games: int) -> Iterator[_Game]:
    streams = fixed_streams("check", game.num_players)
    rollout, moves = rollout_of(game, streams), 0
    for deal in range(games):
        rng, turns = random.Random(deal), list[_Turn]()
        rollout.deal(deal)
        while (seat := rollout.current_player()) != TERMINAL:
            legal, seen = rollout.legal_actions(), rollout.observation(seat)
            is_open = isinstance(rollout, OpenRollout)
            features = (
                seen.features if is_open else cast(Any, rollout).features(np.zeros(1, np.intp))
            )
            if not isinstance(seen.key, str) or not np.isfinite(features).all():
                raise Problem(f"at {seen.key!r}: a key must be text, and features finite")
            view, move = _comparable(seen.view), random_move(game, rollout, rng)
            turns.append(_Turn(seat, seen.key, features.tobytes(), legal, view, move))
            rollout.move(move)
        for seat in range(game.num_players):  # agents are shown the end too
            rollout.observation(seat).features  # noqa: B018
        yield _Game(turns, rollout.earned())
        if (moves := moves + len(turns)) > MAX_MOVES:
            return


def _comparable(view: Any, depth: int = 20) -> object:
    """Equal for views with equal contents, whether or not their classes define equality."""
    if isinstance(view, str | bytes | int | None):
        return view
    if not depth or callable(view) or isinstance(view, Game):
        return None
    if isinstance(view, np.ndarray):
        return _comparable(view.tolist(), depth) if view.dtype.hasobject else hash(view.tobytes())
    if isinstance(view, Mapping):
        return frozenset(_comparable(item, depth - 1) for item in view.items())
    if isinstance(view, AbstractSet):
        return frozenset(_comparable(part, depth - 1) for part in view)
    if isinstance(view, list | tuple | deque):
        return tuple(_comparable(part, depth - 1) for part in view)
    if dataclasses.is_dataclass(view):
        return _comparable([getattr(view, f.name) for f in dataclasses.fields(view)], depth - 1)
    if any("__repr__" in vars(kind) for kind in type(view).__mro__[:-1]):
        return repr(view)
    return _comparable(view.__getstate__(), depth - 1)


def _environment(game: Game, played: list[_Game]) -> str:
    if flaws := game._environments.flaws:
        raise Problem(" ".join(flaws))
    return "reset() clears its state, and last() pays its rewards"


def _bounds(game: Game, played: list[_Game]) -> str:
    returns = np.array([each.returns for each in played])
    paid = f"returns ran from {returns.min():g} to {returns.max():g}"
    stated = f"{game.min_return:g} and {game.max_return:g}"
    is_above = returns.max() > game.max_return + 1e-9
    # An estimate is not enforced, and only the lowest decides what a forfeit pays.
    if returns.min() < game.min_return - 1e-9 or (is_above and not game.bounds_are_estimates):
        raise Problem(f"{paid}. Widen min_return and max_return, which are {stated}.")
    estimates = "the estimates " * game.bounds_are_estimates
    return f"{paid}, {'past' if is_above else 'within'} {estimates}{stated}"


def _sums(game: Game, played: list[_Game]) -> str:
    sums = np.array([sum(each.returns) for each in played])
    if game.constant_sum is None:
        if np.ptp(sums) < 1e-6:
            return f"all were {sums[0]:g}: if they must be, set constant_sum"
        return "they vary, and no constant_sum is set"
    worst = sums[np.abs(sums - game.constant_sum).argmax()]
    if abs(worst - game.constant_sum) > 1e-6:
        raise Problem(
            f"one game's returns add up to {worst:g}, but constant_sum is {game.constant_sum:g}. "
            "Correct it, or leave it out."
        )
    return f"returns add up to {game.constant_sum:g}"


def _sides(game: Game, played: list[_Game]) -> str:
    return describe_teams(game) or "each seat plays for itself"


def _seeding(game: Game, played: list[_Game]) -> str:
    if list(_random_games(game, len(played))) != played:
        raise Problem(
            "the same seed and moves gave another game. "
            + (
                "Draw nothing yourself: list the choices in chance_outcomes()."
                if isinstance(game, TreeGame)
                else "Draw all chance from the seed given to reset(), and clear all state there."
            )
        )
    return "the same seed gave the same games"


def _keys(game: Game, played: list[_Game]) -> str:
    known: dict[tuple[int, str], _Turn] = {}
    for turn in (turn for each in played for turn in each.turns):
        first = known.setdefault(turn[:2], turn)
        if first[:5] != turn[:5]:
            what = "views" if first.features == turn.features else "features"
            what = what if first.legal == turn.legal else "legal actions"
            raise Problem(
                f"seat {turn.seat}'s key {turn.key!r} comes with different {what}. Either they "
                "give away something hidden, or the key leaves out something that the seat sees."
            )
    return "features, views and legal actions depend on the key alone"


def _recall(game: Game, played: list[_Game]) -> str:
    pasts: dict[tuple[int, str], object] = {}
    for each in played:
        last: dict[int, tuple[str, int]] = {}
        for turn in each.turns:
            if pasts.setdefault(turn[:2], last.get(turn.seat)) != last.get(turn.seat):
                raise Problem(
                    f"seat {turn.seat} reaches the key {turn.key!r} after different pasts. A key "
                    "must hold all that the seat has seen and done, in order."
                )
            last[turn.seat] = turn.key, turn.action
    try:
        return f"in the whole tree, of {game.exact_backend().num_infosets:,} information sets"
    except InconsistentKeysError:
        raise
    except NoTreeError as error:
        return f"in these games. No exact figures: {error}"
