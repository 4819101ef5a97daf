"""Luck taken out, and stopping when sure."""

import pandas as pd
import pytest

import arena
from helpers import (
    Hidden,
    Nth,
    NthAgent,
    RandomAgent,
    csv_bytes,
    random_strategy,
    run_arena,
    stored_blocks,
    write_bot,
)


def first_row(game, agents, **options):
    table = arena.round_robin(game, agents, questions=0, **options).head_to_head()
    return table.set_index("agent").loc["a"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "known", "raw"),
    [("kuhn_poker", True, False), ("kuhn_poker", False, True), ("kuhn_poker(players=3)", 0, False)],
)
def test_intervals_cover_the_exact_return_95_times_in_100(games, spec, known, raw):
    game = games(spec)
    tree = game.tree()
    a, b = (random_strategy(tree, seed) for seed in (1, 2))
    exact = first_row(game, {"a": tree.policy(a), "b": tree.policy(b)}, deals=1).exact_return
    agents = {"a": tree.policy(a) if known else Hidden(tree, a), "b": Hidden(tree, b)}
    rows = pd.DataFrame(first_row(game, agents, deals=60, seed=s, raw=raw) for s in range(120))
    assert 107 <= ((rows.ci_low <= exact) & (exact <= rows.ci_high)).sum() <= 119


@pytest.mark.slow
@pytest.mark.parametrize(("b", "method"), [("random", "raw"), (RandomAgent, "adjusted")])
def test_intervals_on_leduc_cover_the_exact_return_95_times_in_100(games, b, method):
    game, a = games("leduc_poker"), Nth(-1)
    first = arena.expected_returns(game, [a, "random"])[0]
    second = arena.expected_returns(game, ["random", a])[1]
    exact = (first + second) / 2
    rows = pd.DataFrame(
        first_row(game, {"a": a, "b": b}, deals=300, seed=seed, raw=method == "raw")
        for seed in range(150)
    )
    assert set(rows.method) == {method}
    assert 135 <= ((rows.ci_low <= exact) & (exact <= rows.ci_high)).sum() <= 149


def test_two_known_policies_get_their_exact_return():
    row = first_row("kuhn_poker", {"a": Nth(0), "b": "random"}, deals=7)
    # Always passing loses the ante whenever the other bets, which is half the time.
    assert (row.mean_return, row.ci_low, row.ci_high) == pytest.approx((-0.5,) * 3)
    assert (row.method, row.raw_mean_return != -0.5) == ("exact", True)


def test_a_known_policy_narrows_the_interval_and_leaves_the_raw_mean(games):
    game = games("leduc_poker")
    tree, policy = game.tree(), arena.train("cfr_plus", game, iterations=100)
    agents = {"a": policy, "b": Hidden(tree, tree.strategy(policy))}
    adjusted, raw = (first_row(game, agents, deals=300, raw=raw) for raw in (False, True))
    assert (adjusted.method, raw.method) == ("adjusted", "raw")
    assert (
        adjusted.ci_low < 0 < adjusted.ci_high < adjusted.ci_low + (raw.ci_high - raw.ci_low) / 10
    )
    assert adjusted.raw_mean_return == raw.raw_mean_return == pytest.approx(raw.mean_return)


def test_a_forfeit_keeps_its_full_cost():
    class Spoiler(NthAgent):
        def finish(self, obs, returns):
            raise RuntimeError

    row = first_row("rock_paper_scissors", {"a": Spoiler(1), "b": Nth(0)}, deals=3)
    assert row.mean_return == -1


def test_each_pairing_stops_when_it_is_settled_level_or_at_the_limit():
    agents = {"high": NthAgent(-1), "twin": NthAgent(-1), "x": RandomAgent, "y": RandomAgent}
    results = arena.round_robin(
        "kuhn_poker", agents, deals=1_500, until_decided=True, margin=0.02, questions=0
    )
    pairs = results.head_to_head().set_index(["agent", "opponent"])
    settled, level, open_ = (pairs.loc[k] for k in [("high", "x"), ("high", "twin"), ("x", "y")])
    assert (settled.games == 1_000, settled.ci_low > 0) == (True, True)
    assert (level.games < 3_000, -0.02 <= level.ci_low < level.ci_high <= 0.02) == (True, True)
    assert (open_.games, open_.ci_low < 0 < open_.ci_high) == (3_000, True)
    board = results.leaderboard().set_index("agent")
    assert board.mean_return["x"] == pytest.approx(pairs.loc["x"].mean_return.mean())


@pytest.mark.slow
def test_equal_entrants_seldom_get_a_winner_however_often_it_looks():
    agents = {"a": "random", "b": "random"}
    rows = pd.DataFrame(
        first_row("kuhn_poker", agents, deals=3_000, seed=seed, until_decided=True, raw=True)
        for seed in range(100)
    )
    assert ((rows.ci_low > 0) | (rows.ci_high < 0)).sum() <= 5


class Once(NthAgent):
    """Picks a throw when it is made, and keeps to it for the block."""

    def setup(self, game):
        self.n = int(self.rng.integers(3))


def test_a_choice_made_once_a_block_does_not_pass_for_strength():
    game, agents = arena.load_game("rock_paper_scissors"), {"a": Once(0), "b": Once(0)}
    runs = [
        arena.round_robin(game, agents, deals=600, seed=seed, until_decided=True, questions=0)
        for seed in range(10)
    ]
    boards = pd.concat(results.leaderboard()[:1] for results in runs)
    assert (boards.ci_low > 0).sum() == 0
    assert (boards.elo_ci_low > 1500).sum() <= 2


@pytest.mark.slow
def test_stopping_depends_neither_on_workers_nor_on_what_was_stored(tmp_path):
    bots = [
        write_bot(tmp_path / "bold.py", "return int(self.rng.random() < 0.65)"),
        write_bot(tmp_path / "shy.py", "return int(self.rng.random() < 0.5)"),
        "random",
    ]
    options = {"deals": 2_000, "questions": 0, "in_process": True}
    arena.round_robin("kuhn_poker", bots, out="stored", workers=1, **options)
    for out, workers in (("one", 1), ("two", 2), ("stored", 1)):
        arena.round_robin(
            "kuhn_poker", bots, out=out, workers=workers, until_decided=True, **options
        )
    assert csv_bytes("one") == csv_bytes("two") == csv_bytes("stored")
    assert stored_blocks("one") == stored_blocks("two") < stored_blocks("stored")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new", "old", "status", "verdict"),
    [
        ("return 1", "return 0", 0, "new is better"),
        ("return 0", "return 1", 1, "new is worse"),
        ("return 1", "return 1", 3, "level"),
        ("return 9", "return 0", 1, "new forfeited"),
        ("return 0", "return 9", 3, "old is disqualified"),
    ],
)
def test_compare_answers_with_its_exit_status(new, old, status, verdict, tmp_path):
    bots = write_bot(tmp_path / "new.py", new), write_bot(tmp_path / "old.py", old)
    done = run_arena("compare", *bots, "--game", "kuhn_poker", "--workers", 1, "--in-process")
    assert (done.returncode, verdict in done.stdout) == (status, True), done.stderr
