"""Lost Cities, at full size and in miniature."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import arena
from arena_kernels.games.rules import Rules
from arena_kernels.lost_cities.rules import COLOUR_NAMES, LostCitiesRules, LostCitiesView

STYLES = {"blue": "bright_blue", "white": "bold", "purple": "magenta"}
INKS = {"y": "#8a6d00", "b": "#005a8f", "w": "#666", "g": "#1b7a35", "r": "#b3261e", "p": "#7b2d9b"}
ROW = 10  # cards, in a picture


class LostCitiesGame(arena.CompiledGame):
    constant_sum = 0.0
    baselines = ("random", "lost_cities_heuristic")
    terminal_styles: ClassVar = {
        rf"\b{colour}\b(?: wager|[ \dW]*)": STYLES.get(colour, colour) for colour in COLOUR_NAMES
    }
    rules: LostCitiesRules
    cost: ClassVar[int]  # of starting an expedition
    max_turns: int

    @property
    def symmetry(self) -> tuple[int, list[list[int]]]:
        """The number of features in each colour's block, and each colour's actions."""
        colours = self.rules.colours
        actions = [[*range(20 * c, 20 * c + 20), 20 * colours + 1 + c] for c in range(colours)]
        return self.rules.colour_features, actions

    def statistics(self, last: arena.Observation) -> dict[str, float]:
        view: LostCitiesView = last.view
        return {
            "openings": sum(map(bool, view.expeditions[last.seat])),
            "score": view.scores[last.seat],
            "turns": view.turn,
            "stalled": view.deck_size > 0,
        }

    def with_bounds(self, rules: LostCitiesRules) -> Rules:
        """No lead can pass the best expedition against the worst, in every colour."""
        numbers = sum(range(2, rules.ranks + 1))
        lead = rules.colours * (numbers * (1 + rules.wagers) + rules.bonus)
        vars(self).update(min_return=-float(lead), max_return=float(lead))
        return rules

    def action_name(self, action: int) -> str:
        pile = action - 20 * self.rules.colours - 1
        if pile >= -1:
            return f"take from the {COLOUR_NAMES[pile]} pile" if pile >= 0 else "draw from the deck"
        card = self.outcome_name(action // 2)
        return f"discard {card}" if action % 2 else f"play {card}"

    def outcome_name(self, outcome: int) -> str:
        colour, rank = divmod(outcome, 10)
        return f"{COLOUR_NAMES[colour]} {rank + 1 if rank else 'wager'}"

    def describe(self, view: LostCitiesView) -> str:
        lines = [
            f"turn {view.turn}, {view.deck_size} in the deck, scores {view.scores}",
            _row("", ["hand", "seat 0 played", "seat 1 played", "discards"]),
        ]
        for colour in range(self.rules.colours):
            held = [value for of_colour, value in view.hand if of_colour == colour]
            played = [expeditions[colour] for expeditions in view.expeditions]
            cells = [_cards(values) for values in (held, *played, view.discards[colour])]
            lines.append(_row(COLOUR_NAMES[colour], cells))
        return "\n".join(lines)

    def describe_rules(self) -> str:
        rules = self.rules
        bonus = f", and then gains {rules.bonus} if it has 8 cards or more" * bool(rules.bonus)
        return (
            f"Lost Cities, for two seats. Each of the colours "
            f"({', '.join(COLOUR_NAMES[: rules.colours])}) has the numbers 2 to {rules.ranks}, and "
            f"{rules.wagers} wagers, shown as W. Hands are hidden. In a turn you first play a card "
            "to your own expedition of its colour, or discard it on that colour's pile. Then you "
            "draw from the deck, or take the top card of a pile, but not the one that you have "
            "just discarded. An expedition's numbers must rise, and its wagers must come before "
            f"them. The game ends when the deck is empty, or after {self.max_turns} turns. An "
            f"expedition with any card scores the sum of its numbers less {self.cost}, times one "
            f"more than its number of wagers{bonus}. Your return is your score less the other's."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        view: LostCitiesView = obs.view
        known = ", ".join(f"{COLOUR_NAMES[k]} {_cards([v])}" for k, v in view.known_opponent_cards)
        return (
            f"You are seat {obs.seat}. Each row's cards are in the order that they were put down."
            f"\n{self.describe(view)}\nThe other seat is known to hold: {known or 'none'}."
        )

    def draw_view(self, view: LostCitiesView) -> str:
        def names(cards: Iterable[tuple[int, int]]) -> list[str]:
            return [COLOUR_NAMES[colour][0] + _cards([value]) for colour, value in cards]

        rows = {"hand": names(view.hand)}
        for seat, own in enumerate(view.expeditions):
            played = names((k, value) for k, values in enumerate(own) for value in values)
            for first in range(0, len(played) or 1, ROW):
                rows[" " * (2 * first // ROW + seat) if first else f"seat {seat}"] = played[first:][
                    :ROW
                ]
        rows["piles"] = names((k, pile[-1]) for k, pile in enumerate(view.discards) if pile)
        caption = f"{view.deck_size} in the deck, scores {view.scores[0]} and {view.scores[1]}"
        return arena.draw_cards(rows, caption, INKS)


def _cards(values: Sequence[int]) -> str:
    return " ".join(str(value or "W") for value in values)


def _row(name: str, cells: Sequence[str]) -> str:
    return f"  {name:7}{' '.join(f'{cell:18}' for cell in cells)}".rstrip()


@dataclass(frozen=True)
class LostCities(LostCitiesGame):
    """One round of the card game. (colours=5, max_turns=300)"""

    name = "lost_cities"
    cost = 20
    colours: int = 5
    max_turns: int = 300

    def compile(self) -> Rules:
        return self.with_bounds(
            LostCitiesRules(
                colours=self.colours,
                highest=10,
                wagers=3,
                hand_size=8,
                cost=self.cost,
                bonus=20,
                max_turns=self.max_turns,
            )
        )


@dataclass(frozen=True)
class LostCitiesMini(LostCitiesGame):
    """Lost Cities with 8 cards, small enough to solve. (max_turns=4)"""

    name = "lost_cities_mini"
    cost = 2
    max_turns: int = 4

    def compile(self) -> Rules:
        return self.with_bounds(
            LostCitiesRules(
                colours=2,
                highest=3,
                wagers=2,
                hand_size=2,
                cost=self.cost,
                bonus=0,
                max_turns=self.max_turns,
            )
        )


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("lost_cities", LostCities)
    register("lost_cities_mini", LostCitiesMini)
