import pytest

import arena
from helpers import NthAgent, RandomAgent


@pytest.mark.parametrize(
    ("game", "nash_conv"),
    [
        ("leduc_poker", 4.733333333333),
        ("kuhn_poker(players=3)", 1.5),
        ("liars_dice", 1.944444444444),
    ],
)
def test_a_deterministic_agent_gets_its_true_value(games, game, nash_conv):
    found = arena.exploitability(games(game), NthAgent(-1))
    assert found.method == "sampled"
    assert (found.ci_low, found.nash_conv, found.ci_high) == pytest.approx([nash_conv] * 3)


@pytest.mark.parametrize(("game", "truth"), [("kuhn_poker", 11 / 12), ("rock_paper_scissors", 0)])
def test_intervals_cover_the_truth_and_the_bias_is_small(games, game, truth):
    runs = [
        arena.exploitability(games(game), RandomAgent, questions=3_000, seed=s) for s in range(30)
    ]
    assert sum(run.ci_low <= truth <= run.ci_high for run in runs) >= 28
    assert all(run.ci_high - run.ci_low < 0.5 for run in runs)
    # Uncorrected, rock-paper-scissors would average 2 × 0.846 × 1500^−½ = 0.044.
    assert sum(run.nash_conv for run in runs) / 30 == pytest.approx(truth, abs=0.033)


class Stubborn(arena.Agent):
    """Picks a side at random, and keeps to it for the game."""

    def reset(self):
        self.side = int(self.rng.integers(2))

    def act(self, obs):
        return self.side


def test_an_agent_with_memory_is_asked_after_its_own_past():
    # Its second move is known from its first, so each seat's responder wins one round.
    found = arena.exploitability("matching_pennies(rounds=2)", Stubborn, questions=20_000)
    assert found.ci_low <= 2 <= found.ci_high < 2.2


def test_an_agent_that_clears_its_memory_in_finish_is_measured_right():
    class FirstPassThenBet(arena.Agent):
        moved = False

        def act(self, obs):
            action, self.moved = int(self.moved), True
            return action

    class InReset(FirstPassThenBet):
        def reset(self):
            self.moved = False

    class InFinish(FirstPassThenBet):
        def finish(self, obs, returns):
            assert obs.legal_actions == ()
            self.moved = False

    assert arena.exploitability("kuhn_poker", InFinish) == arena.exploitability(
        "kuhn_poker", InReset
    )


def test_an_agent_that_changes_late_in_a_block_is_not_taken_for_deterministic():
    class Late(arena.Agent):
        games = 0

        def act(self, obs):
            self.games += 1
            return int(self.games > 50)

    # Over a block it shows each side half the time; its first 50 games alone would give 2.
    found = arena.exploitability("matching_pennies", Late, questions=100_000)
    assert found.nash_conv < 0.2


def test_a_choice_made_once_for_each_agent_widens_the_interval():
    class Once(arena.Agent):
        def setup(self, game):
            self.throw = int(self.rng.integers(3))

        def act(self, obs):
            return self.throw

    runs = [
        arena.exploitability("rock_paper_scissors", Once, questions=4_000, seed=s)
        for s in range(10)
    ]
    assert sum(run.ci_low == 0 for run in runs) >= 9


def test_the_first_fault_stops_the_questions():
    with pytest.raises(arena.ArenaError, match="IndexError"):
        arena.exploitability("kuhn_poker", NthAgent(5))
