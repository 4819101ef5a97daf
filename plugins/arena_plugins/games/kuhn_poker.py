"""Kuhn poker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arena
from arena_kernels.games.kuhn import KuhnRules
from arena_kernels.games.rules import Rules


@dataclass(frozen=True)
class KuhnPoker(arena.CompiledGame):
    """One card each and one bet: the smallest poker. (players=2)"""

    name = "kuhn_poker"
    constant_sum = 0.0
    players: int = 2

    def compile(self) -> Rules:
        rules = KuhnRules(self.players)
        vars(self).update(min_return=-2.0, max_return=2.0 * (self.players - 1))
        return rules

    @property
    def openspiel_twin(self) -> str:
        return f"openspiel:kuhn_poker(players={self.players})"

    def action_name(self, action: int) -> str:
        return ("pass", "bet")[action]

    def outcome_name(self, outcome: int) -> str:
        return f"card {outcome}"

    def describe(self, view: Any) -> str:
        moves = ", ".join(map(self.action_name, view.history))
        return f"card {view.card}, pot {view.pot}" + (f", after {moves}" if moves else "")

    def describe_rules(self) -> str:
        return (
            f"Kuhn poker, for {self.players} seats. The deck has one card of each number from 0 to "
            f"{self.players}. Each seat puts 1 chip in the pot and gets one hidden card. The seats "
            "act in turn from seat 0, and may pass, or bet 1 chip. Once someone has bet, each "
            "other seat acts once more: to bet then is to call with 1 chip, and to pass is to "
            "fold. The highest card that has not folded wins the pot. Your return is the chips "
            "that you win, less those that you put in."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        moves = ", ".join(
            f"seat {turn % self.players} {('passes', 'bets')[action]}"
            for turn, action in enumerate(obs.view.history)
        )
        return (
            f"You are seat {obs.seat}. Your card is {obs.view.card}. The pot has {obs.view.pot} "
            f"chips.\n{f'So far: {moves}.' if moves else 'Nobody has acted yet.'}"
        )

    def draw_view(self, view: Any) -> str:
        cards = {"own card": [] if view.card is None else [str(view.card)]}
        moves = ", ".join(map(self.action_name, view.history))
        return arena.draw_cards(cards, f"pot {view.pot}\n{moves}")


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("kuhn_poker", KuhnPoker)
