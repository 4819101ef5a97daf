from typing import Literal, NamedTuple

from arena_kernels.games.rules import Rules

COLOUR_NAMES: tuple[str, ...]

class LostCitiesView(NamedTuple):
    phase: Literal["card", "draw"]
    hand: tuple[tuple[int, int], ...]
    expeditions: tuple[tuple[tuple[int, ...], ...], ...]
    discards: tuple[tuple[int, ...], ...]
    deck_size: int
    known_opponent_cards: tuple[tuple[int, int], ...]
    scores: tuple[int, int]
    turn: int

class LostCitiesRules(Rules):
    colours: int
    ranks: int
    wagers: int
    bonus: int
    colour_features: int
    def __init__(
        self,
        *,
        colours: int,
        highest: int,
        wagers: int,
        hand_size: int,
        cost: int,
        bonus: int,
        max_turns: int,
    ) -> None: ...
