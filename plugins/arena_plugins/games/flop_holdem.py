"""Flop hold'em (Brown et al. 2019)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import arena
from arena_kernels.factored.factorisation import Factorisation
from arena_kernels.factored.flop_holdem import FlopFactorisation
from arena_kernels.games.flop_holdem import RANK_NAMES, FlopHoldemRules
from arena_kernels.games.rules import Rules
from arena_plugins.games.betting import ACTIONS, betting_caption, betting_text

MOST_PAID = 700.0  # the big blind, and three raises in each round


@dataclass(frozen=True)
class FlopHoldem(arena.CompiledGame):
    """Heads-up limit hold'em that ends after the flop. (ranks=13, suits=4)"""

    name = "flop_holdem"
    min_return, max_return, constant_sum = -MOST_PAID, MOST_PAID, 0.0
    ranks: int = 13
    suits: int = 4

    def compile(self) -> Rules:
        return FlopHoldemRules(self.ranks, self.suits)

    def factorisation(self) -> Factorisation:
        return FlopFactorisation(FlopHoldemRules(self.ranks, self.suits))

    @property
    def openspiel_twin(self) -> str:
        return (
            'openspiel:universal_poker(betting=limit, numPlayers=2, numRounds=2, blind="50 100", '
            'raiseSize="100 100", firstPlayer="1 2", maxRaises="3 3", numHoleCards=2, '
            f'numBoardCards="0 3", numRanks={self.ranks}, numSuits={self.suits})'
        )

    def action_name(self, action: int) -> str:
        return ACTIONS[action]

    def outcome_name(self, outcome: int) -> str:
        return _cards([divmod(outcome, self.suits)])

    def describe(self, view: Any) -> str:
        parts = [_cards(view.hole) or "no cards"]
        if view.board:
            parts.append(f"board {_cards(view.board)}")
        parts.append(f"pot {view.pot}")
        if rounds := [" ".join(map(self.action_name, each)) for each in view.history if each]:
            parts.append(f"after {' / '.join(rounds)}")
        return ", ".join(parts)

    def describe_rules(self) -> str:
        return (
            f"Flop hold'em: limit Texas hold'em for two seats that ends after the flop. The deck "
            f"has {self.suits} suits of these ranks, from low to high: "
            f"{' '.join(RANK_NAMES[: self.ranks])}. Seat 0 puts in 50 chips and seat 1 puts in "
            "100, and each gets two hidden cards. Seat 0 opens the first round of betting. Then "
            "three board cards are shown, and seat 1 opens the second. To call is to match the "
            "other's bet, which is a check if you are level. To raise is to match it and add 100; "
            "a round has at most three raises. To fold is to give up the pot. At the end, the "
            "better poker hand of a seat's two cards and the board wins the pot. Your return is "
            "the chips that you win, less those that you put in."
        )

    def describe_position(self, obs: arena.Observation) -> str:
        view = obs.view
        return (
            f"You are seat {obs.seat}. Your cards are {_cards(view.hole)}. The board is "
            f"{_cards(view.board) or 'not yet dealt'}. The pot has {view.pot} chips, and a call "
            f"costs {view.to_call}.\n{betting_text(view.history, 2, openers=(0, 1))}"
        )

    def draw_view(self, view: Any) -> str:
        cards = {"own cards": _cards(view.hole).split(), "board": _cards(view.board).split()}
        return arena.draw_cards(cards, betting_caption(view.pot, view.history))


def _cards(cards: Iterable[tuple[int, int]]) -> str:
    return " ".join(RANK_NAMES[rank] + "♣♦♥♠"[suit] for rank, suit in cards)


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("flop_holdem", FlopHoldem)
