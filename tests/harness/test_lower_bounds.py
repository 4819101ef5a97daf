"""The search goes by the clock, so these hold however little of it gets done."""

import json
from pathlib import Path

import pytest

import arena
from arena_plugins.games.kuhn_poker import KuhnPoker
from helpers import Nth, NthAgent, run_arena, write, write_bot


class Withheld(KuhnPoker):
    max_tree_nodes = 1


@pytest.mark.parametrize("target", [Nth(0), NthAgent(0), Nth(-1)])
def test_a_bound_is_not_above_the_exact_figure(target):
    exact = arena.exploitability("kuhn_poker", target)
    found = arena.exploitability(Withheld(), target, minutes=0.02)
    assert (found.method, found.exploitability) == ("lower_bound", found.nash_conv / 2)
    assert 0 <= found.ci_low <= found.nash_conv <= found.ci_high
    assert found.nash_conv <= exact.nash_conv + 3 * (found.ci_high - found.nash_conv) + 1e-9


@pytest.mark.parametrize("opponent", ["random", "agent.py"])
def test_ppo_learns_nearly_the_best_response_to_a_policy_or_an_agent(opponent, tmp_path):
    write_bot(tmp_path / "agent.py", "return int(self.rng.integers(2))")
    config = {"opponent": opponent, "episodes": 512}
    response = arena.train("ppo", "kuhn_poker", config=config, iterations=30)
    earned = sum(
        arena.expected_returns("kuhn_poker", seating)[seat]
        for seat, seating in enumerate([(response, "random"), ("random", response)])
    )
    assert earned > 0.85 * arena.exploitability("kuhn_poker", "random").nash_conv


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
