"""The 43 bots of the International RoShamBo Programming Competitions, which OpenSpiel ships."""

import ctypes
from functools import partial

import pyspiel

import arena

LIBC = ctypes.CDLL(None)


class RoshamboBot(arena.Agent):
    """One of the C programs. It keeps its memory in static variables, so it must be isolated."""

    def __init__(self, name: str) -> None:
        self._name = name

    def setup(self, game: arena.Game) -> None:
        self._rounds = game.parameters.get("rounds", 0)
        if game.name != "rock_paper_scissors" or self._rounds > pyspiel.ROSHAMBO_NUM_THROWS:
            raise arena.ArenaError("it plays rock_paper_scissors, for up to 1,000 rounds")
        self._game = pyspiel.create_repeated_game("matrix_rps", {"num_repetitions": self._rounds})

    def reset(self) -> None:
        # Every process would otherwise draw the same numbers, and two bots would mirror each other.
        LIBC.srandom(int(self.rng.integers(2**31)))
        self._bot = pyspiel.make_roshambo_bot(self.seat, self._name, self._rounds)
        self._state = self._game.new_initial_state()

    def act(self, obs: arena.Observation) -> int:
        if history := obs.view.history:
            self._state.apply_actions(history[-1])
        return self._bot.step(self._state)


@arena.hookimpl
def arena_register_agents(register):
    for name in pyspiel.roshambo_bot_names():
        factory = partial(RoshamboBot, name)
        factory.__doc__ = "A bot of the International RoShamBo Programming Competitions."
        register(f"roshambo_{name}", factory)
