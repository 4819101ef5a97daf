"""A ladder's figures are a round robin's: for any field, for learners, and after changes."""

import random
import sys
from collections import Counter, deque
from itertools import combinations
from math import comb

import numpy as np
import pytest

import arena
from arena.play.sides import Sides
from arena.tournament.ladder import Ladder
from helpers import ROOT, Nth, NthAgent, write, write_bot, write_program

sys.path.append(str(ROOT))
from benchmarks import ladder_calibration as calibration

RPS, KUHN = "rock_paper_scissors", "kuhn_poker"


def ladder(agents, game=KUHN, **options):
    return calibration.play(game, agents, schedule="ladder", **options)


def habits(size, actions=2):
    rows = np.random.default_rng(0).dirichlet(np.ones(actions), (size, 3))
    return {f"e{k}": calibration.Habit(own) for k, own in enumerate(rows)}


def longest_tables(results):
    return results.games().groupby("agent").deal.max() + 1


@pytest.mark.parametrize(("size", "seats"), [(2, 2), (7, 2), (8, 2), (3, 3), (6, 3), (6, 4)])
def test_a_pass_seats_every_group_once_and_nobody_twice_in_a_round(size, seats):
    labels = list("abcdefgh"[:size])
    games = comb(size, seats) * {2: 2, 3: 6, 4: 24}[seats]
    tables = [
        k
        for own in Ladder(labels, Sides.of_seats(seats), 0, (), None, games).rounds([])
        for k in own
    ]
    assert sorted(table.members for table in tables) == list(combinations(labels, seats))
    assert max(Counter((k.round, label) for k in tables for label in k.members).values()) == 1


@pytest.mark.parametrize(("game", "games"), [(KUHN, 20), ("kuhn_poker(players=3)", 60)])
def test_a_whole_pass_of_policies_has_the_round_robins_exact_figures(game, games):
    found, robin = ladder(habits(5), game, games=games), calibration.play(game, habits(5), deals=1)
    for table in ("leaderboard", "head_to_head"):
        ours, theirs = (getattr(each, table)() for each in (found, robin))
        assert (list(ours.agent), set(ours.method)) == (list(theirs.agent), {"exact"})
        for column in ("mean_return", "ci_low", "ci_high"):
            assert list(ours[column]) == pytest.approx(list(theirs.mean_return))


def test_pure_strategies_in_a_cycle_have_the_round_robins_elo():
    agents = {str(k): Nth(throw) for k, throw in enumerate([0, 0, 0, 1, 2, 2])}
    ours = ladder(agents, RPS, games=3_000, deals=100).leaderboard()
    assert list(ours.elo) == pytest.approx(
        list(calibration.play(RPS, agents, deals=100).leaderboard().elo), abs=0.01
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "field",
    [
        calibration.Field(KUHN, 30, 12, 0),
        calibration.Field("leduc_poker", 16, 12, 0.5, rows=7),
        calibration.Field(RPS, 24, 12, 1, concentration=0.1, copies=2),
        calibration.Field("kuhn_poker(players=3)", 9, 12, 0.5),
    ],
    ids=lambda field: field.game,
)
def test_intervals_hold_the_round_robins_figures(field):
    found = calibration.coverage(lambda seed: calibration.field_checks(field, seed), range(4))
    assert min(found[kind] for kind in ("Return", "Head to head", "Elo", "Rank")) >= 0.88


class Counts(arena.Agent):
    """Beats the throw that it has seen most."""

    def setup(self, game):
        self.seen = Counter()

    def act(self, obs):
        return (max(range(3), key=self.seen.__getitem__) + 1) % 3

    def finish(self, obs, returns):
        self.seen[obs.view.history[-1][1 - self.seat]] += 1


def test_a_learner_lives_as_long_as_in_a_round_robin():
    board = ladder({"learner": Counts, "paper": Nth(1)}, RPS).leaderboard()
    assert board.mean_return[0] == pytest.approx(0.99)  # it draws its first game, and wins 99


class Moody(arena.Agent):
    def setup(self, game):
        self.own, self.table, self.recent = random.Random(1), np.arange(9), deque()

    def reset(self):
        self.mood = random.random() + self.rng.random()
        self.recent.clear()

    def act(self, obs):
        self.recent.append(obs.key)
        return int(self.own.random() < self.mood / 2)


class PicksOnce(arena.Agent):
    def setup(self, game):
        self.throw = random.randrange(3)

    def act(self, obs):
        return self.throw


class Cycles(arena.Agent):
    def setup(self, game):
        self.throws = (k % 3 for k in range(10**9))

    def act(self, obs):
        return next(self.throws)


@pytest.mark.parametrize(
    ("agent", "deals"), [(Moody, 1), (Counts, 100), (PicksOnce, 100), (Cycles, 100)]
)
def test_only_those_who_keep_something_between_games_get_long_tables(agent, deals):
    assert longest_tables(ladder({"a": agent, "b": "random"}, RPS, games=2 * deals))["a"] == deals


@pytest.mark.slow
@pytest.mark.parametrize(
    ("writer", "act", "before", "deals"),
    [
        (write_bot, "return choice([0, int(random() < 0.5)])", "from random import *", 1),
        (write_bot, "seen.append(obs.key); return 0", "seen = []", 100),
        (write_program, "play(m['legal_actions'][-1])", "", 1),
        (write_program, "seen.append(0); play(int(len(seen) > 5))", "seen = []", 100),
    ],
)
def test_isolated_learners_are_found_too(tmp_path, writer, act, before, deals):
    path = writer(tmp_path / ("a.py" if writer is write_bot else "a"), act, before)
    results = ladder({"a": str(path), "b": "random"}, games=2 * deals, in_process=False)
    assert (longest_tables(results)["a"], results.faults().empty) == (deals, True)


@pytest.mark.parametrize("book", [False, True])
def test_more_of_the_same_games_narrow_no_interval(tmp_path, book):
    options = {"openings": str(write(tmp_path / "book.txt", "0\n4\n5"))} if book else {}
    agents = {"first": NthAgent(0), "last": NthAgent(-1)}
    few, many = (
        ladder(agents, "phantom_tic_tac_toe", games=games, **options).leaderboard()
        for games in (62, 254)
    )
    for column in ("ci_low", "ci_high", "elo_ci_low", "elo_ci_high"):
        assert list(few[column]) == pytest.approx(list(many[column]))
    assert all("games that repeat" in note for note in many.note)


def test_short_tables_that_are_alike_by_chance_are_no_repeats():
    agents = {str(k): NthAgent(k % 2) for k in range(14)}
    assert ladder(agents, deals=2, games=364).leaderboard().note.isna().all()


def write_field(folder, numbers, shift=0):
    for k in numbers:
        write_bot(folder / f"b{k}.py", f"return int(self.rng.random() < {k / 9 + shift})")
    return folder


def test_resubmitting_gives_the_figures_of_a_fresh_run(tmp_path):
    ladder(write_field(tmp_path / "bots", range(6)), games=210, out="run")
    field = write_field(tmp_path / "bots", (1, 4), shift=0.125)
    again, fresh = (ladder(field, games=210, out=out).leaderboard() for out in ("run", "fresh"))
    assert list(again.games) == [70] * 6
    assert list(again.ci_low) == pytest.approx(list(fresh.ci_low))


@pytest.mark.slow
@pytest.mark.parametrize("size", [4, 5])
@pytest.mark.parametrize("was_broken", [False, True])
def test_a_new_or_mended_bot_gets_its_share_of_the_same_budget(tmp_path, size, was_broken):
    field, options = write_field(tmp_path / "bots", range(size)), {"games": 2_000, "deals": 10}
    if was_broken:
        write_bot(field / f"b{size}.py", "return 9")
    ladder(field, out="run", in_process=True, **options)
    write_field(field, [size])
    first, again = (
        ladder(field, out="run", in_process=True, **options).leaderboard() for _ in range(2)
    )
    assert first.games.min() >= 0.8 * first.games.max()
    assert first.games.sum() / 2 <= options["games"]
    assert first.note.isna().all()
    assert first.equals(again)


@pytest.mark.slow
def test_a_latecomer_catches_up_when_there_is_no_budget(tmp_path):
    ladder(write_field(tmp_path / "bots", range(3)), games=360, deals=2, out="run")
    field = write_field(tmp_path / "bots", [3])
    games = ladder(field, deals=2, out="run").leaderboard().games
    assert games.min() >= 0.9 * games.max() >= 216
