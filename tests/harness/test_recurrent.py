from pathlib import Path

import numpy as np
import pytest

import arena
from helpers import without_tree, write

DICE = "liars_dice(sides=2, dice=2)"
COUNTER = """
    import numpy as np
    import arena

    class Counter(arena.RecurrentPolicy):
        def initial_state(self):
            return [0.0]

        def step(self, batch, states, last_actions):
            states = 2 * states + (last_actions + batch.legal.sum(axis=1))[:, None]
            rows = (1.1 + np.sin(states * np.arange(batch.legal.shape[1]))) * batch.legal
            return rows / rows.sum(axis=1, keepdims=True), states
"""


def walked(game, policy):
    """The same policy as a table, from a walk over every history with a state for each seat."""
    table = {}

    def walk(state, carried):
        if (seat := state.current_player()) == arena.TERMINAL:
            return
        if seat == arena.CHANCE:
            nexts = {outcome: carried for outcome, _ in state.chance_outcomes()}
        else:
            obs, (memory, last) = state.observe(seat), carried[seat]
            rows, memory = policy.step(arena.ObservationBatch.of([obs]), memory, np.array([last]))
            table[seat, obs.key] = rows[0]
            nexts = {action: carried | {seat: (memory, action)} for action in obs.legal_actions}
        for move, after in nexts.items():
            child = state.clone()
            child.apply(move)
            walk(child, after)

    class Table(arena.Policy):
        def probabilities(self, batch):
            return [table[obs.seat, obs.key] for obs in batch]

    walk(game.initial_state(), dict.fromkeys(range(game.num_players), (np.zeros((1, 1)), -1)))
    return Table


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["leduc_poker", "kuhn_poker(players=3)", DICE])
def test_its_figures_are_those_of_its_table(games, spec):
    path, game = write(Path("counter.py"), COUNTER), games(spec)
    expected = arena.exploitability(game, walked(game, arena.load_agent(path, game)))
    found = arena.exploitability(without_tree(spec) if spec == DICE else game, path)
    assert found.method == "exact"
    assert found.gains + found.returns == pytest.approx(expected.gains + expected.returns)


def test_it_plays_as_its_exact_figures_say(games):
    path, game = write(Path("counter.py"), COUNTER), without_tree(DICE)
    results = arena.round_robin(game, [path, "random"], deals=2_000, in_process=True, workers=1)
    row = results.head_to_head().set_index("agent").loc["counter"]
    assert row.method == "exact"
    played = results.games().query("agent == 'counter'")["return"]
    assert played.mean() == pytest.approx(row.mean_return, abs=3 * played.sem())


def test_memory_outside_its_state_gets_no_exact_figure():
    leaky = COUNTER.replace(
        "states = 2 * states", "self.calls = getattr(self, 'calls', 0) + 1; states = self.calls"
    )
    with pytest.raises(arena.ArenaError, match="do not depend on the observation alone"):
        arena.exploitability("leduc_poker", write(Path("leaky.py"), leaky))


def test_a_state_of_another_shape_is_refused():
    flat = COUNTER.replace("keepdims=True), states", "keepdims=True), states[:, 0]")
    with pytest.raises(arena.ArenaError, match="a state for each row"):
        arena.exploitability("kuhn_poker", write(Path("flat.py"), flat))
