"""Ladders, knockouts, and ranking by other measures."""

from dataclasses import dataclass

import numpy as np
import pytest
from distributed import LocalCluster
from scipy.stats import spearmanr

import arena
from helpers import Nth, csv_bytes, run_arena, write, write_bot, write_program

RPS = "rock_paper_scissors"


class Mixed(arena.Policy):
    def __init__(self, row):
        self.row = row

    def probabilities(self, batch):
        return np.tile(self.row, (len(batch), 1))


@dataclass
class Bettor(arena.Agent):
    """It plays the better of Kuhn's actions for its card, with this chance."""

    skill: float

    def act(self, obs):
        return int((obs.view.card > 0) == (self.rng.random() < self.skill))


def ladder(agents, game="kuhn_poker", **options):
    options = {"workers": 1, "questions": 0, "in_process": True} | options
    return arena.round_robin(game, agents, schedule="ladder", **options)


def write_field(folder, size):
    for k in range(size):
        write_bot(folder / f"b{k:02}.py", f"return int(self.rng.random() < {k / size})")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("deals", [None, 25])
def test_a_ladder_estimates_the_return_against_the_whole_field(games, deals):
    game, skills = games("kuhn_poker"), np.linspace(0, 1, 16)
    tree = game.tree()
    high = np.array([obs.view.card > 0 for obs in tree.batch()])
    bets = [np.where(high, skill, 1 - skill) for skill in skills]
    policies = [tree.policy(np.r_[1, np.column_stack([1 - p, p]).ravel()]) for p in bets]
    first = np.array(
        [[arena.expected_returns(game, [a, b])[0] for b in policies] for a in policies]
    )
    truth = ((first - first.T) / 2).sum(axis=1) / 15
    field = {str(k): Bettor(skill) for k, skill in enumerate(skills)}
    results = ladder(field, games=6_000, deals=deals)
    assert results.games().groupby("table_id").deal.nunique().min() == (deals or 1)
    board = results.leaderboard()
    truth = truth[board.agent.astype(int)]
    assert spearmanr(board.mean_return, truth).statistic > 0.95
    assert ((board.ci_low < truth) & (truth < board.ci_high)).sum() >= 14
    assert 5_950 < len(results.games()) / 2 == board.games.sum() / 2 <= 6_000  # in whole tables


@pytest.mark.slow
def test_a_ladder_is_the_same_for_any_workers_and_when_its_budget_grows(tmp_path):
    field = write_field(tmp_path / "bots", 7)
    ladder(field, games=300, out="whole", in_process=False)
    for budget in (22, 131, 300):
        ladder(field, games=budget, out="steps", workers=2, in_process=False)
    assert csv_bytes("whole") == csv_bytes("steps")


@pytest.mark.slow
def test_a_ladder_with_a_program_is_the_same_on_a_cluster(tmp_path):
    field = write_field(tmp_path / "bots", 3)
    write_program(field / "last", "play(m['legal_actions'][-1])")
    ladder(field, games=40, out="here", in_process=False)
    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        options = {"scheduler": cluster.scheduler_address, "in_process": False, "workers": None}
        results = ladder(field, games=40, out="there", **options)
    assert results.faults().empty
    assert csv_bytes("here") == csv_bytes("there")


def test_a_newcomer_is_settled_first_and_the_old_games_stay(tmp_path):
    field = write_field(tmp_path / "bots", 8)
    before = ladder(field, games=400, out="run").games()
    write_bot(field / "late.py", "return 1")
    after = ladder(field, games=500, out="run").games()  # it has room for 100, like the others
    assert after[: len(before)].equals(before)
    assert (after.agent == "late").sum() == (len(after) - len(before)) / 2 >= 90


def test_a_broken_entrant_soon_leaves_a_ladder(tmp_path):
    write_bot(write_field(tmp_path / "bots", 5) / "broken.py", "raise KeyError('oops')")
    last = ladder(tmp_path / "bots", games=400).leaderboard().iloc[-1]
    assert (last.agent, last.disqualified) == ("broken", True)
    assert last.games <= 14


def test_a_ladder_seats_three():
    agents = {str(k): Bettor(k / 4) for k in range(5)}
    board = ladder(agents, "kuhn_poker(players=3)", games=1_500).leaderboard()
    assert (board.agent.iloc[0], board.agent.iloc[-1]) == ("4", "0")


def test_a_knockout_is_seeded_from_an_earlier_run():
    agents = {f"s{k}": Bettor(1 - k / 4) for k in range(5)}
    options = {"deals": 600, "workers": 1, "questions": 0, "in_process": True}
    arena.round_robin("kuhn_poker", agents, out="league", **options)
    cup = arena.round_robin("kuhn_poker", agents, schedule="knockout", seeding="league", **options)
    met = {tuple(sorted(pair)) for pair in cup.head_to_head()[["agent", "opponent"]].to_numpy()}
    assert met == {("s3", "s4"), ("s0", "s3"), ("s1", "s2"), ("s0", "s1")}
    assert list(cup.leaderboard()["rank"]) == [1, 2, 3, 3, 5]


@pytest.mark.slow
def test_the_measure_changes_the_leader_and_an_upset_is_told():
    agents = {"rock": Nth(0), "rock too": Nth(0), "paper": Nth(1), "even": Mixed([1 / 3] * 3)}
    agents["scissors"] = Mixed([0.3, 0.1, 0.6])
    arena.round_robin(RPS, agents, deals=2, workers=1, out="run", in_process=True)
    assert arena.load_results("run").leaderboard().agent[0] == "paper"
    assert arena.load_results("run", rank_by="exploitability").leaderboard().agent[0] == "even"
    assert run_arena("report", "run").returncode == 0
    with open("run/leaderboard.md") as text:  # noqa: PTH123
        assert "The leader, paper, surely loses to scissors." in text.read()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("schedule = 'ladder'\ndeals = 500", "Its budget is games"),
        ("games = 50", "takes no games"),
        ("schedule = 'swiss'", "ladder"),
        ("schedule = 'knockout'\nrank_by = 'elo'", "round reached"),
        ("label_pattern = 'hw3_*'", "{label}"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, words):
    text = f"game = '{RPS}'\nagents = ['a=random', 'b=random']\n{options}"
    done = run_arena("run", write(tmp_path / "t.toml", text))
    assert (done.returncode, words in done.stderr) == (2, True)
