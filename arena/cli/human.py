"""A person's seat at a game. They are shown what that seat may know, and nothing more."""

import random
import re
from contextlib import ExitStack, closing
from typing import Any

from rich.columns import Columns
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from arena.errors import did_you_mean, printable
from arena.games import CHANCE, TERMINAL, Game, TreeGame
from arena.hosting.contract import Fault, Limits, Player
from arena.hosting.hosts import Hosts, Lineup
from arena.loading.agents import read_candidate
from arena.seeds import stream
from arena_kernels.errors import ArenaError, whole_number

# A colour's name is shown in that colour, with the cards that follow it. It never stands alone.
STYLES = {
    "yellow": "yellow",
    "blue": "bright_blue",
    "white": "bold",
    "green": "green",
    "red": "red",
    "purple": "magenta",
}
QUIT = ("q", "quit", "exit")


def play_against(game: Game, agent: str, seat: int, seed: int, in_process: bool) -> None:
    whole_number("seat", seat, 0, game.num_players - 1)
    candidate = read_candidate(agent, game)
    label = candidate.label
    lineup = Lineup(None if in_process else Limits(), {label: candidate.source(game)})
    with ExitStack() as stack:
        host = stack.enter_context(Hosts(game, lineup))[label]
        try:
            players = {
                other: stack.enter_context(closing(host.chair())).player(
                    other, stream("play", seed, other)
                )
                for other in range(game.num_players)
                if other != seat
            }
            _Sitting(game, seat, printable(label), players, seed).play()
        except Fault as fault:
            raise ArenaError(f"{label}: {fault.cause}") from fault.__cause__


def _coloured(text: str) -> Text:
    shown = Text(text)
    for word, style in STYLES.items():
        shown.highlight_regex(rf"\b{word}\b(?: wager|[ \dW]*)", style)
    shown.highlight_regex(r"\w[♥♦]", "red")
    return shown


class _Sitting:
    def __init__(
        self, game: Game, seat: int, label: str, players: dict[int, Player], seed: int
    ) -> None:
        self._game, self._seat, self._players, self._seed = game, seat, players, seed
        self._names = {other: f"{label} (seat {other})" for other in players}
        self._console, self._rng = Console(highlight=False), random.Random(seed)
        self._state: Any
        if isinstance(game, TreeGame):
            self._state = game.initial_state()
        else:
            self._state = game._environments.start(self._rng.getrandbits(64))

    def _say(self, text: str) -> None:
        self._console.print(_coloured(text))

    def play(self) -> None:
        state, begun = self._state, False
        self._say(f"You are seat {self._seat}, with seed {self._seed}. Type q to leave.")
        for player in self._players.values():
            player.reset(0)
        while (seat := state.current_player()) != TERMINAL:
            if seat == CHANCE:
                moves, chances = zip(*state.chance_outcomes(), strict=True)
                (move,) = self._rng.choices(moves, chances)
                if begun and self._is_seen(move, moves):
                    self._say(f"Dealt: {state.move_name(move)}")
            elif seat == self._seat and len(forced := state.legal_actions()) == 1:
                move = forced[0]
                self._say(f"Your only move: {state.move_name(move)}")
            elif seat == self._seat:
                if (move := self._ask()) is None:
                    return
            else:
                move = self._players[seat].checked_act(state.observe(seat))
                seen = self._is_seen(move, state.legal_actions())
                self._say(f"{self._names[seat]}: {state.move_name(move) if seen else 'has moved'}")
            begun |= seat != CHANCE
            state.apply(move)
        self._show_the_end()

    def _is_seen(self, move: int, possible: Any) -> bool:
        """Whether our key would tell this move from every other."""
        if not isinstance(self._game, TreeGame):
            return False
        keys = {}
        for each in possible:
            twin = self._state.clone()
            twin.apply(each)
            keys[each] = twin.key(self._seat)
        return list(keys.values()).count(keys[move]) == 1 and keys[move] != self._state.key(
            self._seat
        )

    def _show_table(self, title: str) -> None:
        text = self._game.describe(self._state.observe(self._seat).view)
        self._console.print(Panel(_coloured(text), title=title, title_align="left", expand=False))

    def _ask(self) -> int | None:
        """A move, or None to leave."""
        self._show_table("Your turn")
        legal = self._state.observe(self._seat).legal_actions
        names = {action: self._state.move_name(action) for action in legal}
        # Numbers for moves whose names are numbers would be two meanings for one word.
        numbered = not any(name.isdigit() for name in names.values())
        menu = dict(zip(map(str, range(1, len(legal) + 1)), legal, strict=True)) if numbered else {}
        lines = [
            f"{number:>2} {names[action]}" for number, action in menu.items()
        ] or names.values()
        self._console.print(Columns(map(_coloured, lines), padding=(0, 3), column_first=True))
        while True:
            try:
                typed = " ".join(self._console.input("Your move: ").casefold().split())
            except EOFError:
                typed = QUIT[0]
            if typed in QUIT:
                self._say("You left the game.")
                return None
            meant = [menu[typed]] if typed in menu else _matching(typed, names)
            if len(meant) == 1:
                return meant[0]
            if meant:
                self._say(f"That could be {' or '.join(names[action] for action in meant)}.")
            else:
                hint = did_you_mean(typed, names.values()) or " Type a move's number or name."
                self._say(f'"{printable(typed)}" is no legal move.{hint}')

    def _show_the_end(self) -> None:
        returns = tuple(map(float, self._state.returns()))
        self._show_table("The end")
        for seat, player in self._players.items():
            if "\n" not in (saw := self._game.describe(self._state.observe(seat).view)):
                self._say(f"{self._names[seat]} saw: {saw}")
            if player.finishes:
                player.finish(self._state.observe(seat), returns)
        for seat, paid in enumerate(returns):
            self._say(f"{self._names.get(seat, 'You')}: {paid:+zg}")


def _matching(typed: str, names: dict[int, str]) -> list[int]:
    """A whole name, or else the starts of its words: `p r 5` is "play red 5". Numbers are whole."""
    words = (re.escape(word) + (r"\b" if word[-1].isdigit() else "") for word in typed.split())
    pattern = r"\S*\s+(?:\S+\s+)*?".join(words)
    exact = [action for action, name in names.items() if name.casefold() == typed]
    starts = [action for action, name in names.items() if typed and re.match(pattern, name, re.I)]
    return exact or starts
