"""A `TreeGame` that draws its own chance would be solved and scored on one outcome of it."""

import random

import numpy as np
import pytest

import arena
from helpers import NthAgent, TwoSteps, TwoStepsState

OWN = random.Random(0)


def drawing(draw, **members):
    class Drawing(TwoStepsState):
        def apply(self, move):
            self.moves += (move if self.moves else int(draw() < 0.5),)

    return type("Game", (TwoSteps,), {"initial_state": lambda game: Drawing(game)} | members)()


@pytest.mark.parametrize("draw", [random.random, np.random.random, OWN.random])
@pytest.mark.parametrize("nodes", [1, 1_000])
def test_it_is_refused_with_or_without_a_tree(draw, nodes):
    with pytest.raises(arena.ArenaError, match="draws chance itself"):
        arena.round_robin(drawing(draw, max_tree_nodes=nodes), [NthAgent(0), "random"], deals=1)


def test_a_draw_that_random_play_never_reaches_is_refused_when_it_comes():
    class Rare(TwoStepsState):
        def current_player(self):
            return len(self.moves) % 2 if len(self.moves) < 30 else arena.TERMINAL

        def legal_actions(self):
            return 0, 1

        def apply(self, move):
            self.moves += (random.randrange(2) if self.moves == (1,) * 29 else move,)

    members = {"initial_state": lambda game: Rare(game), "max_tree_nodes": 1}
    game = type("Game", (TwoSteps,), members)()
    assert arena.round_robin(game, {"a": NthAgent(0), "b": NthAgent(1)}, deals=1).faults().empty
    with pytest.raises(arena.ArenaError, match="draws chance itself"):
        arena.round_robin(game, {"a": NthAgent(1), "b": NthAgent(1)}, deals=1)
