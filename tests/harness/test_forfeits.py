import sys

import numpy as np
import pytest

import arena
from helpers import Nth, NthAgent, TwoSteps, TwoStepsState


class Answers(arena.Agent):
    def __init__(self, answer):
        self.answer = answer

    def act(self, obs):
        return self.answer() if callable(self.answer) else self.answer


class NoStart(arena.Agent):
    def __init__(self):
        raise RuntimeError("no weights")


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        *((bad, "illegal", f"played {bad}") for bad in (99, -1, 1.5, None, 2**70)),
        (lambda: 1 / 0, "error", "ZeroDivisionError"),
        (lambda: sys.exit(0), "error", "SystemExit"),
    ],
)
def test_a_fault_forfeits_and_the_opponent_is_paid(answer, status, cause):
    results = arena.round_robin("leduc_poker", {"bad": Answers(answer), "good": Nth(-1)}, deals=3)
    games = results.games()
    assert set(zip(games.agent, games["return"], games.status, strict=True)) == {
        ("bad", -13, status),
        ("good", 13, "ok"),
    }
    assert results.faults().cause.str.contains(cause).all()
    assert results.leaderboard().faults.tolist() == [0, 6]


def test_numpy_integers_are_actions():
    results = arena.round_robin("kuhn_poker", [Answers(np.int8(1)), "random"], deals=5)
    assert results.faults().empty


def test_two_that_fail_to_start_both_lose():
    results = arena.round_robin("kuhn_poker", {"a": NoStart, "b": NoStart}, deals=2)
    assert set(results.games()["return"]) == {-2}
    assert set(results.games().status) == {"startup"}
    assert (
        results.head_to_head()[["wins", "draws", "losses"]].to_numpy().tolist() == [[0, 0, 4]] * 2
    )


def test_the_others_share_the_opposite_in_a_zero_sum_game():
    agents = {"bad": Answers(9), "a": Nth(0), "b": Nth(0)}
    games = arena.round_robin("kuhn_poker(players=3)", agents, deals=1).games()
    assert set(zip(games.agent, games["return"], strict=True)) == {("bad", -2), ("a", 1), ("b", 1)}


def test_a_forfeit_does_not_pay_the_offenders_copies():
    games = arena.round_robin("kuhn_poker(players=3)", [Answers(9), Nth(-1)], deals=1).games()
    assert set(games["return"][games.agent == "Answers"]) == {-2}


def test_otherwise_the_others_keep_what_they_have_earned():
    class Tires(arena.Agent):
        def act(self, obs):
            return 0 if len(obs.view.history) < 2 else None

    game = "n_player_matching_pennies(players=2, rounds=5)"
    games = arena.round_robin(game, [Tires, Nth(0)], deals=1).games()
    assert set(zip(games.agent, games["return"], strict=True)) == {("Tires", -5), ("Nth", 2)}


def test_the_tenth_fault_disqualifies_and_leaves_the_others_figures_alone():
    class Flaky(NthAgent):
        def act(self, obs):
            return None if self.rng.random() < 0.02 else super().act(obs)

    good = {"low": Nth(0), "random": "random"}
    results = arena.round_robin("kuhn_poker", good | {"a": Flaky(-1)}, deals=1_000)
    board = results.leaderboard()
    assert results.faults().groupby("table_id").size().tolist() == [10, 10]
    assert (
        results.games().groupby("table_id").game_id.max()[:2].isin(results.faults().game_id).all()
    )
    assert (board.agent[2], board.disqualified[2], board.faults[2]) == ("a", True, 20)
    assert board.fault_free_mean_return[2] > board.raw_mean_return[2]
    alone = arena.round_robin("kuhn_poker", good, deals=1_000).leaderboard()
    columns = ["agent", "games", "mean_return", "ci_low", "win_rate", "elo"]
    assert board[columns][:2].equals(alone[columns])


@pytest.mark.parametrize("game", ["leduc_poker", "leduc_poker(players=6)"])
def test_a_policy_forfeits_only_the_games_that_it_cannot_answer(game):
    class NoKings(Nth):
        def probabilities(self, batch):
            fine = [obs.view.rank != 2 for obs in batch]
            return super().probabilities(batch) * np.array(fine)[:, None]

    results = arena.round_robin(game, [NoKings(-1), Nth(-1)], deals=4)
    faults = results.faults()
    assert 0 < len(faults) < results.games().game_id.nunique()
    assert faults.cause.str.contains("sum to 0").all()
    assert results.leaderboard().set_index("agent").nash_conv.isna()["NoKings"]


def test_the_games_own_failure_is_nobodys_forfeit():
    class BrokenState(TwoStepsState):
        def returns(self):
            raise KeyError("a bug in the rules")

    class Broken(TwoSteps):
        max_tree_nodes = 2

        def initial_state(self):
            return BrokenState(self)

    with pytest.raises(KeyError, match="a bug in the rules"):
        arena.round_robin(Broken(), [NthAgent(0), "random"], deals=1)
