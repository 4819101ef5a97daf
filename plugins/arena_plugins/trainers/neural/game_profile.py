"""What the `tuned` presets measure of a game, from seeded games of uniform play."""

import logging
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

import arena
from arena_kernels.sampling.distinct_rows import DistinctRows

FIRST_GAMES, MOST_GAMES, DECISIONS = 16, 4_096, 16_000
LONG = 32  # decisions; past this, importance weights and one-step targets are too noisy
LONG_GAME_DECISIONS = 64_000  # of uniform play, in an iteration
FEW, LARGE = 0.02, 0.3  # novelty
ENOUGH_EACH = 100  # samples of an observation, in one iteration
PLAIN_SIZE = 4  # features up to this size are left as they are


@dataclass(frozen=True)
class GameProfile:
    length: float  # decisions a game, of all seats
    branching: float  # legal actions a decision
    spread: float  # the standard deviation of a seat's return
    novelty: float  # the share of decisions whose observation came up once (Good 1953)
    distinct: int  # observations that came up
    sizes: NDArray[np.float32]  # [F] each feature's largest absolute value, or 1
    seats_differ: bool  # for any two seats, some feature is always higher in one
    symmetric: bool

    @property
    def is_long(self) -> bool:
        return self.length > LONG

    @property
    def is_large(self) -> bool:
        return self.novelty > LARGE

    @property
    def is_tiny(self) -> bool:
        """Whether all the observations that matter fit in one batch."""
        return self.novelty < FEW

    def shares_a_network(self, asked: Mapping[str, Any]) -> bool:
        """In a small game each seat has its own, so that the tree's rows can be used."""
        wants_tree = asked_flag(asked, "use_tree")
        return self.seats_differ and (self.is_large or self.is_long) and not wants_tree

    def decisions_up_to(self, most: int) -> int:
        """How many decisions to sample in one iteration, at most `most`.

        With few distinct observations, more iterations help more than larger ones.
        """
        return min(max(ENOUGH_EACH * self.distinct, most // 10), most)

    def episodes_for(self, decisions: float, most: int = 8_192) -> int:
        """How many games give about that many decisions."""
        return int(np.clip(rounded(decisions / max(self.length, 1)), 8, most))

    def settings(self) -> dict[str, Any]:
        """The settings that all the neural trainers choose in the same way."""
        return {
            "symmetric": self.symmetric,
            "return_scale": rounded(self.spread),
            "scale_features": bool(self.sizes.max(initial=1) > PLAIN_SIZE),
            "merge_samples": not self.is_large,
        }


def asked_flag(asked: Mapping[str, Any], name: str) -> bool | None:
    """The user's value for a flag, or None. A wrong one is refused later, with other settings."""
    try:
        return TypeAdapter(bool).validate_python(asked.get(name))
    except ValidationError:
        return None


def asked_word(asked: Mapping[str, Any], name: str) -> str:
    """The user's choice for a setting, as it will be read, or an empty string."""
    return str(asked.get(name, "")).strip().casefold()


def rounded(value: float) -> float:
    """Round to two significant figures."""
    return float(f"{value:.2g}")


_profiles: dict[int, GameProfile] = {}  # by the game's id, while it lives


def profile_of(game: arena.Game) -> GameProfile:
    if id(game) not in _profiles:
        found = _measure(game, FIRST_GAMES)
        count = found.episodes_for(DECISIONS // (4 if found.is_long else 1), MOST_GAMES)
        if count > FIRST_GAMES:
            found = _measure(game, count)
        logging.getLogger("arena").info(
            "%s under uniform play: %.3g decisions a game among %.3g actions, returns spread by "
            "%.3g, and %.0f%% of observations are new.",
            *(game.spec, found.length, found.branching, found.spread, 100 * found.novelty),
        )
        _profiles[id(game)] = found
        weakref.finalize(game, _profiles.pop, id(game))
    return _profiles[id(game)]


def _uniform(turn: arena.Turn) -> NDArray[np.float64]:
    return np.asarray(turn.legal / turn.legal.sum(axis=1, keepdims=True))


def _seats_differ(features: list[NDArray[np.float32]]) -> bool:
    """That no observation was seen in two seats proves nothing, since few may repeat at all."""
    if not all(map(len, features)):
        return False
    ranges = [(each.min(axis=0), each.max(axis=0)) for each in features]
    return all(((a[0] > b[1]) | (b[0] > a[1])).any() for a, b in combinations(ranges, 2))


def _measure(game: arena.Game, count: int) -> GameProfile:
    played = arena.Episodes(game, count).play(_uniform, 0).values()
    decisions, distinct = max(sum(map(len, played)), 1), DistinctRows()
    counts = [np.bincount(distinct.number(each.features, each.legal)[0]) for each in played]
    returns = [np.bincount(each.episodes, each.rewards, count) for each in played]
    sizes = [abs(each.features).max(axis=0, initial=1) for each in played]
    return GameProfile(
        length=decisions / count,
        branching=sum(int(each.legal.sum()) for each in played) / decisions,
        spread=float(np.var(returns, axis=1).mean() ** 0.5),
        novelty=sum(int((each == 1).sum()) for each in counts) / decisions,
        distinct=len(distinct),
        sizes=np.max(sizes, axis=0),
        seats_differ=_seats_differ([each.features for each in played]),
        symmetric=bool(game.symmetry or game.permutations),
    )
