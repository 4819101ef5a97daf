"""Leduc poker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arena
from arena_kernels.games.leduc import LeducRules
from arena_kernels.games.rules import Rules
from arena_plugins.games.betting import ACTIONS, betting_caption, betting_text

MOST_PAID = 1.0 + 2 * 2 + 2 * 4  # the ante, and two raises in each round


@dataclass(frozen=True)
class LeducPoker(arena.CompiledGame):
    """Two rounds of betting and a board card. (players=2)"""

    name = "leduc_poker"
    constant_sum = 0.0
    players: int = 2

    def compile(self) -> Rules:
        rules = LeducRules(self.players)
        vars(self).update(min_return=-MOST_PAID, max_return=MOST_PAID * (self.players - 1))
        return rules

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:leduc_poker(players={self.players})"

    def action_name(self, action: int) -> str:
        return ACTIONS[action]

    def outcome_name(self, outcome: int) -> str:
        return self._card(*divmod(outcome, 2))

    def _card(self, rank: int, suit: int) -> str:
        return "3456789TJQK"[rank - self.players - 1] + "♠♥"[suit]

    def describe(self, view: Any) -> str:
        parts = ["no card" if view.rank is None else self._card(view.rank, view.suit)]
        if view.board_rank is not None:
            parts.append(f"board {self._card(view.board_rank, view.board_suit)}")
        parts.append(f"pot {view.pot}")
        if rounds := [" ".join(map(self.action_name, each)) for each in view.history if each]:
            parts.append(f"after {' / '.join(rounds)}")
        return ", ".join(parts)

    def describe_rules(self) -> str:
        ranks = " ".join(self._card(rank, 0)[0] for rank in range(self.players + 1))
        return (
            f"Leduc poker, for {self.players} seats. The deck has two cards of each rank, from low "
            f"to high: {ranks}. Suits do not matter. Each seat puts 1 chip in the pot and gets one "
            "hidden card. There is a round of betting, then a board card is shown, and then there "
            "is a second round. In each round the seats act in turn from seat 0. To call is to "
            "match the highest bet, which is a check if nobody has bet. To raise is to match it "
            "and add 2 chips in the first round, or 4 in the second; a round has at most two "
            "raises. To fold is to give up the pot. At the end, a card that pairs the board wins; "
            "otherwise the highest does, and equal cards share the pot. Your return is the chips "
            "that you win, less those that you put in."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        view = obs.view
        own, board = (" ".join(cards) or "not yet dealt" for cards in self._cards(view).values())
        return (
            f"You are seat {obs.seat}. Your card is {own}. The board card is {board}. The pot has "
            f"{view.pot} chips, and a call costs {view.to_call}.\n"
            f"{betting_text(view.history, self.players)}"
        )

    def draw_view(self, view: Any) -> str:
        return arena.draw_cards(self._cards(view), betting_caption(view.pot, view.history))

    def _cards(self, view: Any) -> dict[str, list[str]]:
        cards = {"own card": (view.rank, view.suit), "board": (view.board_rank, view.board_suit)}
        return {
            name: [] if each[0] is None else [self._card(*each)] for name, each in cards.items()
        }


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("leduc_poker", LeducPoker)
