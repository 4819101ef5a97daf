"""A run plays one version of each entrant and game, and a later run notices any change."""

import json
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import arena
from arena.loading import distributions
from helpers import ROOT, NthAgent, run_arena, write, write_bot

HERE = "from pathlib import Path\nHERE = Path(__file__).parent\n"


def run(*agents, game="rock_paper_scissors", **options):
    """The mean return of the entrant `b` against rock."""
    write_bot(Path("rock.py"), "return 0") if not Path("rock.py").exists() else None
    options = {"deals": 3, "workers": 1, "questions": 0, "out": "run", "in_process": True} | options
    board = arena.round_robin(game, [*agents, "rock.py"], **options).head_to_head()
    return board.set_index(["agent", "opponent"]).raw_mean_return["b", "rock"]


def tables_ever_played():
    with closing(sqlite3.connect("run/results.sqlite")) as db:
        return db.execute("SELECT count(*) FROM tables").fetchone()[0]


def text(path, throw):
    write(path, f"THROW = {throw}")


def tensor(path, throw):
    safetensors.numpy.save_file({"throw": np.array([throw])}, path)


USES = {
    "a name put together in mid-game": (
        "bots/data/v2.txt",
        "return int((HERE / 'da' 'ta' / f'v{obs.seat * 0 + 2}.txt').read_text()[-1])",
        text,
    ),
    "a module by importlib": (
        "bots/late_one.py",
        "import importlib.util as u; s = u.spec_from_file_location('m', HERE / 'late_one'.__add__"
        "('.py')); m = u.module_from_spec(s); s.loader.exec_module(m); return m.THROW",
        text,
    ),
    "a module in another folder": (
        "common/far_away.py",
        "import sys; sys.path.append(str(HERE.parent / 'common')); import far_away; "
        "return far_away.THROW",
        text,
    ),
    "weights that compiled code opens": (
        "bots/net.safetensors",
        "import safetensors.numpy as s; return s.load_file(HERE / 'net.safetensors')['throw'][0]",
        tensor,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
def test_a_change_in_any_file_that_is_used_plays_again_and_nothing_else_does(use):
    file, act, save = USES[use]
    write_bot(Path("bots/b.py"), act, HERE)
    means = []
    for throw in (1, 1, 2, 1):
        save(Path(file), throw)
        write(Path("bots/unrelated.txt"), str(len(means)))
        means.append(run("bots/b.py", in_process="folder" not in use))
    assert (means, tables_ever_played()) == ([1, 1, -1, 1], 2)


def test_a_file_that_was_missing_counts_once_it_is_there():
    load = "try: THROW = int(open('w' + str(1)).read())\nexcept OSError: THROW = 2"
    write_bot(Path("b.py"), "return THROW", load)
    before = run("b.py")
    write(Path("w1"), "1")
    assert (before, run("b.py")) == (-1, 1)


def test_what_an_entrant_only_writes_is_no_part_of_it_and_it_reads_its_own_writing():
    write(Path("notes.txt"), "0")
    act = "Path('notes.txt').write_text(str(id(obs))); return Path('notes.txt').read_text() != '0'"
    write_bot(Path("b.py"), act, HERE)
    assert (run("b.py"), run("b.py"), tables_ever_played()) == (1, 1, 1)


def test_a_run_that_is_moved_with_its_entrants_carries_on(monkeypatch):
    write_bot(Path("old/b.py"), "return int((HERE / str(7)).read_text())", HERE)
    write(Path("old/7"), "1")
    monkeypatch.chdir("old")
    run("b.py")
    monkeypatch.chdir(shutil.copytree(".", "../new"))
    assert (run("b.py"), tables_ever_played()) == (1, 1)
    write(Path("7"), "2")
    assert run("b.py") == -1


def test_one_specs_weights_do_not_replay_another_spec_of_the_same_file():
    make = (
        "def make(path):\n    bot = Bot()\n    bot.throw = int(open(path).read())\n    return bot"
    )
    write_bot(Path("bot.py"), "return self.throw", make)
    write(Path("one"), "1")
    for other in "12":
        write(Path("two"), other)
        run("b=bot.py:make(path='one')", "c=bot.py:make(path='two')")
    assert tables_ever_played() == 3 + 2


class Editor(NthAgent):
    """Saves new versions of some files, as their author might while a run is going."""

    def __init__(self, texts):
        self.n, self.texts = 0, texts

    def setup(self, game):
        if Path("run/results.sqlite").exists():
            for name, new in self.texts.items():
                write(Path(name), new)


@pytest.mark.slow
def test_files_that_are_saved_during_a_run_are_played_only_in_the_next():
    act = "import helper; return helper.A * int(open('w.txt').read()) * SCALE"
    old = {"helper.py": "A = 1", "w.txt": "1"}
    new = {"helper.py": "A = 0", "w.txt": "2"}
    new["b.py"] = write_bot(Path("b.py"), "return 2").read_text()
    write_bot(Path("b.py"), act, "SCALE = 1")
    for name, each in old.items():
        write(Path(name), each)
    agents = {"a": Editor(new), "b": "b.py", "rock": write_bot(Path("rock.py"), "return 0")}
    for expected in (1, -1):
        pairs = arena.round_robin(
            "rock_paper_scissors", agents, deals=2, workers=2, questions=0, out="run"
        ).head_to_head()
        assert pairs.set_index(["agent", "opponent"]).raw_mean_return["b", "rock"] == expected


def test_a_change_that_cannot_be_kept_out_is_reported_and_those_games_never_count_again(caplog):
    write(Path("b.bin"), "old")
    write_bot(Path("b.py"), "return 1")
    for texts in ({"b.bin": "new"}, {}):
        agents = {"a": Editor(texts), "b": "b.py", "c": "random"}
        arena.round_robin("kuhn_poker", agents, deals=1, in_process=True, questions=0, out="run")
        write(Path("b.bin"), "old")
    assert "b.bin changed during the run, so b may have" in caplog.text
    with closing(sqlite3.connect("run/results.sqlite")) as db:
        query = """SELECT count(*) FROM tables WHERE seatings LIKE '[["b", "c"]%'"""
        assert db.execute(query).fetchone() == (2,)


def test_a_games_data_file_is_part_of_its_version():
    source = (ROOT / "tests/helpers.py").read_text().replace("paid, -paid", "S * paid, -S * paid")
    sign = "S = int(Path(__file__).with_name(f'sign{1}').read_text())\n"
    write(Path("game.py"), source.replace("else 1\n", "else 1 + self.moves[2]\n") + sign)
    write_bot(Path("b.py"), "return 1")
    means = []
    for value in ("1", "-1"):
        write(Path("sign1"), value)
        means.append(run("b.py", game="game.py:TwoSteps"))
    assert means == [-0.5, 0.5]


def test_a_response_is_trained_again_when_its_opponent_changes():
    write_bot(Path("target.py"), "return int(open(str(5)).read())")
    means = []
    for throw in "002":
        write(Path("5"), throw)
        means.append(run("b=ppo(opponent='target.py', iterations=3, episodes=60)"))
    assert (means, len(list(Path("run/trained").iterdir()))) == ([1, 1, 0], 2)


def test_a_checkpoints_settings_are_part_of_its_version():
    arena.train("dcfr", "rock_paper_scissors", iterations=1, out="b")
    run("b")
    manifest = json.loads(Path("b/checkpoint.json").read_text())
    manifest["config"]["alpha"] = 2.0
    Path("b/checkpoint.json").write_text(json.dumps(manifest))
    run("b")
    assert tables_ever_played() == 2


def test_a_built_in_agents_version_covers_the_kernels():
    files = distributions.installed_files("arena_plugins.agents.ismcts", "agent-arena")
    assert any(path.name.startswith("ismcts.") and path.suffix != ".py" for path in files)


@pytest.mark.slow
def test_an_installed_plugin_is_the_files_that_its_distribution_lists():
    site = Path("site-packages")
    hook = "\n@arena.hookimpl\ndef arena_register_agents(register):\n    register('b', Bot)\n"
    bot = write_bot(site / "mine.py", "return mine_rules.THROW", "import mine_rules")
    write(bot, bot.read_text() + hook)
    write(site / "mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write(site / "mine-1.dist-info/entry_points.txt", "[arena]\nmine = mine\n")
    write(site / "mine-1.dist-info/RECORD", "mine.py,,\nmine_rules.py,,\n")
    write_bot(Path("rock.py"), "return 0")
    command = "run", "--game", "rock_paper_scissors", "b", "rock.py", "--out", "run", "--deals", 1
    tables = []
    for number, throw in enumerate(["1", "1", "1 + 1"]):
        write(site / "mine_rules.py", f"THROW = {throw}")
        write(site / "mine.txt", f"another distribution's, {number}")
        run_arena(*command, "--in-process", "--workers", 1, "--questions", 0, PYTHONPATH=str(site))
        tables.append(tables_ever_played())
    assert tables == [1, 1, 2]


@pytest.mark.parametrize("in_process", [True, False])
def test_a_pickle_that_a_script_saved_finds_its_classes(in_process):
    classes = f"import pickle, trainer\n{HERE}class Table:\n    throw = 1\n"
    load = "return pickle.loads((HERE / 'a').read_bytes()).throw * PLAN.scale"
    write_bot(Path("b.py"), load, classes + "PLAN = pickle.loads((HERE / 'p').read_bytes())")
    write(Path("trainer.py"), "class Plan:\n    scale = 1")
    for name, kind in (("a", "Table"), ("p", "Plan")):
        save = f"import pickle\nclass {kind}: pass\npickle.dump({kind}(), open('{name}', 'wb'))"
        subprocess.run([sys.executable, "-c", save], check=True)
    assert run("b.py", in_process=in_process) == 1
    with pytest.raises(AttributeError, match="Table"):
        pickle.loads(Path("a").read_bytes())


@pytest.mark.skipif(os.name != "posix", reason="fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool_can_run_the_files_own_functions(method):
    pool = f"with multiprocessing.get_context('{method}').Pool(1) as pool: return pool.apply(think)"
    write(Path("ideas.py"), "THROW = 1")
    write_bot(Path("b.py"), pool, "import ideas, multiprocessing\ndef think(): return ideas.THROW")
    assert run("b.py", deals=1, in_process=False) == 1
