import sqlite3
from pathlib import Path

import pytest

import arena
from helpers import ROOT, Nth, write, write_bot

COUNTING = "open('moves', 'a').write('.'); return self.rng.choice(obs.legal_actions)"


def run(agents, out="run", game="rock_paper_scissors", **options):
    return arena.round_robin(
        game, agents, out=out, workers=1, questions=0, **{"deals": 10} | options
    )


def mean_of(results, label):
    return results.leaderboard().set_index("agent").mean_return[label]


@pytest.mark.slow
def test_a_grown_league_plays_only_what_is_missing_and_equals_a_fresh_one():
    write_bot(Path("bot.py"), COUNTING)
    run(["bot.py", "random"], deals=150)
    Path("moves").unlink()
    run(["bot.py", "random", "new=random"], deals=220)
    assert len(Path("moves").read_text()) == 2 * (120 + 220)
    run(["bot.py", "random", "new=random"], deals=220, out="fresh")
    for name in ("leaderboard.csv", "head_to_head.csv"):
        assert Path("run", name).read_bytes() == Path("fresh", name).read_bytes()


def test_fewer_deals_count_only_those():
    run(["random", "x=random"], deals=250)
    assert (
        run(["random", "x=random"], deals=30)
        .games()
        .equals(run(["random", "x=random"], out=None, deals=30).games())
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "act", "before", "file"),
    [
        ("b=bots/bot.py", "import helper; return helper.THROW", "", "helper.py"),
        ("b=bots/bot.py", "return int(open('bots/w.txt').read()[-1])", "", "w.txt"),
        (
            "b=bots/bot.py:make(path='bots/w.txt')",
            "return int(open(PATH).read()[-1])",
            "def make(path): global PATH; PATH = path; return Bot()",
            "w.txt",
        ),
    ],
)
def test_changed_code_or_weights_are_played_again(spec, act, before, file):
    write_bot(Path("bots/bot.py"), act, before)
    write_bot(Path("rock.py"), "return 0")
    for text, expected in (("THROW = 1", 1), ("THROW =  2", -1)):
        write(Path("bots", file), text)
        assert mean_of(run([spec, "rock.py"]), "b") == expected


def test_a_changed_game_is_played_again():
    source = (ROOT / "tests/helpers.py").read_text()
    write_bot(Path("low.py"), "return 0")
    write_bot(Path("one.py"), "return 1")
    means = []
    for text in (source, source.replace("return paid, -paid", "return -paid, paid")):
        write(Path("game.py"), text.replace("else 1\n", "else 1 + self.moves[2]\n"))
        means.append(mean_of(run(["low.py", "one.py"], game="game.py:TwoSteps"), "low"))
    assert means == [0.5, -0.5]


def test_live_objects_are_always_played_again():
    runs = [run({"a": Nth(n), "b": Nth(0)}) for n in (1, 2)]
    assert [mean_of(results, "a") for results in runs] == [1, -1]
    with pytest.raises(arena.ArenaError, match="a later run"):
        runs[0].games()


@pytest.mark.parametrize("change", [{"seed": 1}, {"game": "kuhn_poker"}])
def test_another_game_or_seed_is_refused_and_loses_nothing(change):
    before = run(["random", "x=random"]).games()
    with pytest.raises(arena.ArenaError, match="holds a run of rock_paper_scissors"):
        run(["random", "x=random"], **change)
    assert arena.load_results("run").games().equals(before)


def test_a_newer_format_is_refused():
    run(["random", "x=random"])
    sqlite3.connect("run/results.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(arena.ArenaError, match=r"format 99.*Upgrade"):
        arena.load_results("run")
