"""The search goes by the clock. Tests of how much it finds replace the clock with a count of moves,
and the others hold however little of it gets done.
"""

import json
import time
from pathlib import Path

import pytest

import arena
from arena_plugins.games.kuhn_poker import KuhnPoker
from helpers import Nth, NthAgent, run_arena, write, write_bot


class Withheld(KuhnPoker):
    max_tree_nodes = 1


@pytest.mark.slow
@pytest.mark.parametrize("target", [Nth(0), NthAgent(0), Nth(-1)])
def test_a_bound_is_not_above_the_exact_figure(target):
    exact = arena.exploitability("kuhn_poker", target)
    found = arena.exploitability(Withheld(), target, minutes=0.02)
    assert (found.method, found.exploitability) == ("lower_bound", found.nash_conv / 2)
    assert 0 <= found.ci_low <= found.nash_conv <= found.ci_high
    assert found.nash_conv <= exact.nash_conv + 3 * (found.ci_high - found.nash_conv) + 1e-9


class Unsearchable(Withheld):
    """Of the registered agents only `random` can play it, so a good response must be learnt."""

    sample_state = arena.TreeGame.sample_state


@pytest.fixture
def bound_within(monkeypatch):
    """The bound for playing the n-th action, on a clock that gains a second with each such move.

    The search then does the same work on any machine, under any load.
    """
    clock = 0

    def search(game, kind, n, moves):
        class TimedPolicy(Nth):
            def probabilities(self, batch):
                nonlocal clock
                clock += len(batch)
                return super().probabilities(batch)

        class TimedAgent(NthAgent):
            def act(self, obs):
                nonlocal clock
                clock += 1
                return super().act(obs)

        target = {"policy": TimedPolicy, "agent": TimedAgent}[kind](n)
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: clock)
            found = arena.exploitability(game, target, minutes=moves / 60)
        assert found.method == "lower_bound"
        return found

    return search


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "n", "exact", "moves"), [("agent", 0, 2, 40_000), ("policy", -1, 2 / 3, 100_000)]
)
def test_the_search_learns_most_of_the_exact_figure(bound_within, kind, n, exact, moves):
    """In each seat, betting wins 1 from one who always passes. Against one who always bets, the
    king wins 2, the queen breaks even and the jack folds for 1, which averages 1/3.
    """
    found = bound_within(Unsearchable(), kind, n, moves)
    assert found.nash_conv == pytest.approx(exact, rel=0.15)
    assert found.ci_low > 0.75 * exact


@pytest.mark.slow
def test_with_little_time_to_learn_the_search_finds_a_strong_registered_agent(bound_within):
    game, agents = "lost_cities(max_turns=12)", {"known": "lost_cities_heuristic", "low": Nth(0)}
    board = arena.round_robin(game, agents, deals=300, workers=1).leaderboard().set_index("agent")
    # Self-play returns sum to 0, so a response's gains sum to twice its mean return.
    known = 2 * board.mean_return["known"]
    found = bound_within(game, "policy", 0, moves=6_000)
    assert 0.5 * known < found.ci_low < known < found.ci_high


@pytest.mark.slow
@pytest.mark.parametrize("opponent", ["random", "agent.py"])
def test_ppo_learns_nearly_the_best_response_to_a_policy_or_an_agent(opponent, tmp_path):
    write_bot(tmp_path / "agent.py", "return int(self.rng.integers(2))")
    config = {"opponent": opponent, "episodes": 512}
    response = arena.train("ppo", "kuhn_poker", config=config, iterations=90)
    earned = sum(
        arena.expected_returns("kuhn_poker", seating)[seat]
        for seat, seating in enumerate([(response, "random"), ("random", response)])
    )
    assert earned > 0.99 * arena.exploitability("kuhn_poker", "random").nash_conv


def test_an_agent_that_is_learnt_against_sees_each_game_whole(tmp_path):
    code = """
        import arena

        class Strict(arena.Agent):
            rounds = 3

            def reset(self):
                assert self.rounds == 3
                self.rounds = 0

            def act(self, obs):
                assert (len(obs.view.history), obs.seat) == (self.rounds, self.seat)
                self.rounds += 1
                return 0
    """
    write(tmp_path / "strict.py", code)
    game = "matching_pennies(players=3, rounds=3)"
    policy = arena.train("ppo(opponent='strict.py', episodes=50)", game, iterations=2)
    assert isinstance(policy, arena.Policy)


@pytest.mark.slow
def test_the_command_labels_its_figure_and_finds_a_registered_agent(tmp_path):
    bot = write_bot(tmp_path / "hoarder.py", "return obs.legal_actions[0]")
    done = run_arena(
        "exploit", bot, "--game", "lost_cities(colours=2)", "--minutes", 0.02, "--json"
    )
    found = json.loads(done.stdout)
    assert (found["method"], found["nash_conv"] > 0) == ("lower_bound", True)


def test_without_minutes_the_refusal_says_how_to_get_a_bound():
    with pytest.raises(arena.NoTreeError, match="--minutes"):
        arena.exploitability("lost_cities", "random")


def test_a_tournament_has_it_as_a_column_and_a_fault_leaves_no_figure():
    class Late(arena.Agent):
        def act(self, obs):
            return 99 if self.rng.random() < 0.3 else 0

    agents = {"low": Nth(0), "late": Late}
    results = arena.round_robin(Withheld(), agents, deals=1, exploit_minutes=0.01, out="run")
    board = results.leaderboard().set_index("agent")
    assert board["exploitability_method"]["low"] == "lower_bound"
    assert board["note"]["late"].startswith("no exploitability: played 99")
    assert "≥" in Path("run/report.html").read_text(encoding="utf-8")


def test_two_policies_on_a_tree_give_the_exact_gain():
    """Betting wins 1 in each seat from one who always passes."""
    found = arena.exploitability("kuhn_poker", Nth(0), response=Nth(-1))
    assert found.method == "lower_bound"
    assert (found.ci_low, *found.gains) == pytest.approx((2, 1, 1))


@pytest.mark.parametrize("game", ["kuhn_poker", Withheld()])
def test_a_given_response_is_the_one_that_is_measured(game):
    """Against one who always bets, folding loses 1 in each seat, where a best response gains."""
    found = arena.exploitability(game, Nth(-1), response=NthAgent(0), minutes=0.002)
    assert (found.nash_conv, found.ci_low) == (0, 0)
    assert sum(found.gains) < -1


def test_a_few_deals_that_agree_prove_little():
    """With no time it plays ten deals. A bet wins 1 in each, and might have lost 2."""
    found = arena.exploitability(Withheld(), Nth(0), response=Nth(-1), minutes=1e-9)
    assert found.nash_conv == 2
    assert found.ci_low < 1


COUNTER = """
    import arena

    class Counter(arena.Agent):
        target = None

        def respond_to(self, target):
            self.target = target

        def act(self, obs):
            (row,) = self.target.probabilities(arena.ObservationBatch.of([obs]))
            return (int(row.argmax()) + 1) % 3
"""
SCISSORS = """
    import arena

    class Scissors(arena.Policy):
        def probabilities(self, batch):
            return [[0, 0, 1]] * len(batch)
"""


@pytest.mark.slow
def test_a_response_in_a_file_may_ask_an_isolated_policy():
    write(Path("counter.py"), COUNTER)
    write(Path("scissors.py"), SCISSORS)
    options = "--game", "rock_paper_scissors", "--minutes", 0.005, "--json"
    done = run_arena("exploit", "scissors.py", "--response", "counter.py", *options)
    assert json.loads(done.stdout)["nash_conv"] == pytest.approx(2)


def test_a_failure_is_laid_on_the_one_that_failed():
    class Asks(arena.Agent):
        def respond_to(self, target):
            self.target = target

        def act(self, obs):
            self.target.probabilities(arena.ObservationBatch.of([obs] * 77))
            return 0

    class Fussy(Nth):
        def probabilities(self, batch):
            assert len(batch) != 77 or len({obs.key for obs in batch}) > 1, "not that"
            return super().probabilities(batch)

    class Illegal(arena.Agent):
        def act(self, obs):
            return 9

    with pytest.raises(arena.ArenaError, match=r"^Fussy: .*not that"):
        arena.exploitability(Withheld(), Fussy(0), response=Asks)
    with pytest.raises(arena.ArenaError, match="the response Illegal forfeited a game: played 9"):
        arena.exploitability(Withheld(), "random", response=Illegal)


def test_a_trainer_as_the_response_learns_against_the_target(monkeypatch):
    """Against `random`, its own default, it would not learn to answer scissors with rock."""
    clock = 0

    class Scissors(Nth):
        def probabilities(self, batch):
            nonlocal clock
            clock += len(batch)
            return super().probabilities(batch)

    monkeypatch.setattr(time, "monotonic", lambda: clock)
    found = arena.exploitability(
        "rock_paper_scissors", Scissors(2), response="ppo(episodes=64)", minutes=8_000 / 60
    )
    assert found.nash_conv == pytest.approx(2)
