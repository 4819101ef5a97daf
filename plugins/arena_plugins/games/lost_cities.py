"""Lost Cities, at full size and in miniature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import arena
from arena_kernels.games.lost_cities import COLOUR_NAMES, LostCitiesRules, LostCitiesView
from arena_kernels.games.rules import Rules
from arena_plugins.games.compiled import CompiledGame

STYLES = {"blue": "bright_blue", "white": "bold", "purple": "magenta"}


class LostCitiesGame(CompiledGame):
    baselines = ("random", "lost_cities_heuristic")
    terminal_styles: ClassVar = {
        rf"\b{colour}\b(?: wager|[ \dW]*)": STYLES.get(colour, colour) for colour in COLOUR_NAMES
    }
    rules: LostCitiesRules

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

    @staticmethod
    def with_bounds(rules: LostCitiesRules) -> tuple[Rules, float, float]:
        """No lead can pass the best expedition against the worst, in every colour."""
        numbers = sum(range(2, rules.ranks + 1))
        lead = rules.colours * (numbers * (1 + rules.wagers) + rules.bonus)
        return rules, -lead, lead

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


def _cards(values: Sequence[int]) -> str:
    return " ".join(str(value or "W") for value in values)


def _row(name: str, cells: Sequence[str]) -> str:
    return f"  {name:7}{' '.join(f'{cell:18}' for cell in cells)}".rstrip()


@dataclass(frozen=True)
class LostCities(LostCitiesGame):
    """One round of the card game. (colours=5, max_turns=300)"""

    name = "lost_cities"
    colours: int = 5
    max_turns: int = 300

    def compile(self) -> tuple[Rules, float, float]:
        return self.with_bounds(
            LostCitiesRules(
                colours=self.colours,
                highest=10,
                wagers=3,
                hand_size=8,
                cost=20,
                bonus=20,
                max_turns=self.max_turns,
            )
        )


@dataclass(frozen=True)
class LostCitiesMini(LostCitiesGame):
    """Lost Cities with 8 cards, small enough to solve. (max_turns=4)"""

    name = "lost_cities_mini"
    max_turns: int = 4

    def compile(self) -> tuple[Rules, float, float]:
        return self.with_bounds(
            LostCitiesRules(
                colours=2,
                highest=3,
                wagers=2,
                hand_size=2,
                cost=2,
                bonus=0,
                max_turns=self.max_turns,
            )
        )


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("lost_cities", LostCities)
    register("lost_cities_mini", LostCitiesMini)
