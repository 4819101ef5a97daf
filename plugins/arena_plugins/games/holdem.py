"""Texas hold'em."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

import arena
from arena_kernels.games.rules import Rules
from arena_kernels.holdem import luck
from arena_kernels.holdem.rules import CARD_NAMES, HoldemRules, HoldemView
from arena_plugins.games import holdem_words as words
from arena_plugins.games.holdem_histories import moves_of, phh_fields
from arena_plugins.games.holdem_settings import ALL_IN, Table, checked_settings
from arena_plugins.games.holdem_table import draw_table
from arena_plugins.games.holdem_translation import Translated

CALL = 1
LIMIT_STAKE = 24  # big blinds: one, and 3 + 4 small raises, and 4 + 4 large ones
MAX_LIMIT_TWIN = 4  # seats; with more, OpenSpiel's limit game crashes


class HoldemState(arena.CompiledState):
    game: "Holdem"

    def move_name(self, move: int) -> str:
        seat = self.current_player()
        is_check = seat >= 0 and move == CALL and not self.view(seat).to_call
        return "check" if is_check else super().move_name(move)

    def _is_seen_by(self, seat: int) -> bool:
        holes = self._holes()
        lacking = [k for k, hole in enumerate(holes) if len(hole) < 2]
        return not lacking or lacking[0] == seat

    def _holes(self) -> tuple[tuple[str, ...], ...]:
        return tuple(self.view(seat).hole for seat in range(self.game.players))

    def open_view(self) -> HoldemView:
        """The view of an onlooker to whom every hand is shown. Its seat is −1."""
        view: HoldemView = self.view(0)
        own = {"hole": (), "to_call": 0, "min_raise": None, "max_raise": None}
        return view._replace(seat=-1, shown=self._holes(), **own)  # type: ignore[arg-type]

    def draw(self) -> str:
        return self.game.draw_view(self.open_view())

    def __str__(self) -> str:
        return self.game.describe(self.open_view())


@dataclass(frozen=True)
class Holdem(arena.CompiledGame):
    """Texas hold'em. (betting="no_limit", players=2, blinds=[1, 2], stack=200, bets=None)"""

    name = "holdem"
    baselines = ("random", "always_call", "holdem_heuristic")
    constant_sum = 0.0
    max_length = 10**7  # the deepest stacks allow very many of the least raises
    state_type = HoldemState
    terminal_styles: ClassVar[Mapping[str, str]] = {r"\b[2-9TJQKA][dh]\b": "red"}
    betting: str = "no_limit"
    players: int = 2
    blinds: Sequence[int] = (1, 2)
    stack: int | Sequence[int] = 200
    bets: Sequence[float | str] | None = None

    def __post_init__(self) -> None:
        given = self.betting, self.players, self.blinds, self.stack, self.bets
        vars(self).update(checked_settings(*given))
        vars(self)["teams"] = [[seat] for seat in range(self.players)]
        vars(self)["second_unit"] = "mbb/hand", 1000 / max(self.blinds)
        super().__post_init__()

    @cached_property
    def table(self) -> Table:
        return Table.of(self.betting, self.blinds, self.stacks)

    @property
    def stacks(self) -> list[int]:
        return [self.stack] * self.players if isinstance(self.stack, int) else list(self.stack)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in super().parameters.items()}

    @property
    def _canonical_arguments(self) -> Mapping[str, Any]:
        plain = self.parameters
        return {k: plain[k] for k in plain if getattr(self, k) != getattr(type(self), k, ())}

    @property
    def shares(self) -> list[float]:
        """Of the pot, for each bet of the menu."""
        return [math.inf if bet == ALL_IN else float(bet) for bet in self.bets or ()]

    def compile(self) -> Rules:
        blinds, is_limit = self.table.blinds, self.table.is_limit
        most = [min(k, LIMIT_STAKE * max(blinds)) if is_limit else k for k in self.stacks]
        won = max(sum(min(own, other) for other in most) - own for own in most)
        vars(self).update(min_return=-float(sorted(most)[-2]), max_return=float(won))
        return HoldemRules(is_limit, list(blinds), self.stacks, self.shares)

    def control_variates(self, played: arena.Played) -> NDArray[np.float64]:
        """A street's luck is the change in each seat's equity, times the likely final pot."""
        assert isinstance(self.rules, HoldemRules)
        return luck.control_variates(self.rules, *played)

    def tree(self) -> arena.Tree:
        raise arena.NoTreeError(f"{self.spec} is far too large for exact figures or tabular CFR")

    @property
    def openspiel_twin(self) -> str | None:
        """OpenSpiel has other menus, no stacks in limit, and other rules for a short all-in."""
        table, big = self.table, max(self.blinds)
        if table.is_limit:
            if self.players > MAX_LIMIT_TWIN or min(table.stacks) < LIMIT_STAKE * big:
                return None
            betting = f'limit, raiseSize="{big} {big} {2 * big} {2 * big}", maxRaises="3 4 4 4"'
        elif self.bets or not isinstance(self.stack, int) or self.stack == big:
            return None
        else:
            stacks = " ".join(map(str, table.stacks))
            betting = f'nolimit, bettingAbstraction=fullgame, stack="{stacks}"'
        first, later = (seat + 1 for seat in table.openers)
        return (
            f"openspiel:universal_poker(betting={betting}, numPlayers={self.players}, "
            f'blind="{" ".join(map(str, table.blinds))}", numRounds=4, numHoleCards=2, '
            f'firstPlayer="{first} {later} {later} {later}", numBoardCards="0 3 1 1", '
            "numRanks=13, numSuits=4)"
        )

    def _sample_moves(self, obs: arena.Observation, rng: np.random.Generator) -> list[int]:
        """The moves of a hand that `obs` may have come from. A menu's bets are their totals."""
        drawn = super().sample_state(obs, rng)
        holes = tuple(drawn.view(seat).hole for seat in range(self.players))
        return moves_of(obs._source.view()._replace(shown=holes), self.table.is_limit)

    def sample_state(self, obs: arena.Observation, rng: np.random.Generator) -> arena.CompiledState:
        """All the betting is public, so the hand is played again, and every seat has its past."""
        state = self.initial_state()
        for move in self._sample_moves(obs, rng):
            if self.bets and move > CALL and (seat := state.current_player()) >= 0:
                bets = {_spent_after(state, seat, k): k for k in state.legal_actions()}
                state.apply(bets[move])
            else:
                state.apply(move)
        return state

    def translates(self, simpler: arena.Game) -> bool:
        """No-limit takes the policies for any menu of bets at the same table."""
        has_menu = isinstance(simpler, Holdem) and bool(simpler.bets)
        return has_menu and {**simpler.parameters, "bets": None} == self.parameters

    def translate(self, policy: arena.Policy, simpler: arena.Game) -> arena.Policy:
        assert isinstance(simpler, Holdem)
        return Translated(policy, simpler.rules, simpler.shares, self.table.blinds)

    def hand_history(self, state: HoldemState) -> dict[str, Any]:
        """The fields of the hand's PHH file."""
        is_over = state.current_player() == arena.TERMINAL
        return phh_fields(self.table, state.open_view(), state.returns() if is_over else None)

    def action_name(self, action: int) -> str:
        if action <= CALL or self.table.is_limit:
            return ("fold", "call", "raise")[action]
        if not self.bets:
            return f"raise to {action}"
        bet = self.bets[action - 2]
        return "all in" if bet == ALL_IN else f"raise {bet} pot"

    def outcome_name(self, outcome: int) -> str:
        return CARD_NAMES[outcome]

    def action_range(self, obs: arena.Observation) -> arena.ActionRange | None:
        least, most = obs.view.min_raise, obs.view.max_raise
        is_wide = not self.bets and least != most
        return arena.ActionRange("raise to", least, most) if is_wide else None

    def _names_of(self, obs: arena.Observation, actions: Sequence[int]) -> list[str]:
        is_free = not obs.view.to_call
        return ["check" if k == CALL and is_free else self.action_name(k) for k in actions]

    def describe(self, view: HoldemView) -> str:
        return words.summary(self.table, view)

    def describe_rules(self) -> str:
        return words.rules(self.table, bool(self.bets))

    def describe_position(self, obs: arena.Observation) -> str:
        return words.position(self.table, obs.view)

    def draw_view(self, view: HoldemView) -> str:
        return draw_table(self.table, view)


def _spent_after(state: arena.CompiledState, seat: int, action: int) -> int:
    state = state.clone()
    state.apply(action)
    return int(state.view(seat).spent[seat])


@arena.hookimpl
def arena_register_games(register: Callable[..., None]) -> None:
    register("holdem", Holdem)
