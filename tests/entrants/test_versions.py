"""A run plays one version of each entrant and game, and a later run notices any change."""

import builtins
import functools
import io
import itertools
import json
import os
import pickle
import py_compile
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.machinery import SourceFileLoader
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
def test_a_change_in_any_file_that_is_used_plays_again_and_notes_do_not(use):
    file, act, save = USES[use]
    write_bot(Path("bots/b.py"), act, HERE)
    means = []
    for throw in (1, 1, 2, 1):
        save(Path(file), throw)
        write(Path("bots/notes.md"), str(len(means)))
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
    means = [run("b.py", in_process=False) for _ in range(2)]
    assert (means, tables_ever_played()) == ([1, 1], 1)


@pytest.mark.slow
def test_what_one_entrant_saves_in_a_task_that_is_still_running_spoils_no_neighbour(caplog):
    write(Path("notes.txt"), "0")
    act = "n = Path('notes.txt'); n.write_text('1'); n.read_text(); time.sleep(0.1); return 1"
    write_bot(Path("b.py"), act, HERE + "import time")
    for name in "ac":
        write_bot(Path(f"{name}.py"), "return 2")
    assert run("a.py", "b.py", "c.py", in_process=False, workers=2) == 1
    assert (tables_ever_played(), "played again" in caplog.text) == (6, False)


UNSEEN = {
    "a name from the game's": "load_file(HERE / f'w_{self.game.name}.safetensors')",
    "a folder below": "load_file(HERE / ('ne' + 'ts'.lower()) / f'{self.game.name}.safetensors')",
    "a folder beside its own": "load_file(f'{HERE}/../shared/{self.game.name}.safetensors')",
    "the working folder": "load_file(f'{self.game.name}.safetensors')",
}
PLACES = "bots/w_{}", "bots/nets/{}", "shared/{}", "{}"


@pytest.mark.parametrize(
    ("load", "place"), [*zip(UNSEEN.values(), PLACES, strict=True)], ids=UNSEEN
)
def test_weights_that_compiled_code_opens_under_a_computed_name_count(load, place):
    path = Path(place.format("rock_paper_scissors.safetensors"))
    path.parent.mkdir(parents=True, exist_ok=True)
    head = HERE + "from safetensors.numpy import load_file"
    write_bot(Path("bots/b.py"), f"return {load}['throw'][0]", head)
    means = []
    for throw in (1, 1, 2):
        tensor(path, throw)
        means.append(run("bots/b.py"))
    assert means == [1, 1, -1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "in_process"), [("bots/ckpt", True), ("bots/ckpt", False), ("far/away", False)]
)
def test_a_newer_checkpoint_in_a_folder_that_it_lists_plays_again(place, in_process):
    folder = f"Path(bytes.fromhex('{place.encode().hex()}').decode())"  # no text names it
    write_bot(Path("bots/b.py"), f"return int(max({folder}.iterdir()).read_text())", HERE)
    means = []
    for name, throw in (("100", "1"), ("100", "1"), ("200", "2")):
        write(Path(place, name), throw)
        means.append(run("bots/b.py", in_process=in_process))
    assert (means, tables_ever_played()) == ([1, 1, -1], 2)


def test_a_bot_that_wraps_a_checkpoint_plays_again_when_that_is_trained_further():
    head = "INNER = arena.load_agent('inner', 'kuhn_poker')"
    write_bot(Path("bots/b.py"), "return INNER.act(obs)", head)
    for iterations in (1, 2):
        arena.train(
            "cfr_plus", "kuhn_poker", iterations=iterations, out="inner", resume=iterations > 1
        )
        run("bots/b.py", game="kuhn_poker")
        run("bots/b.py", game="kuhn_poker")
    assert tables_ever_played() == 2


def test_one_resubmission_with_its_weights_replays_one_entrant():
    act = "return int(Path(__file__).with_suffix('.txt').read_text())"
    for name in "bcd":
        write_bot(Path(f"bots/{name}.py"), act, HERE)
        write(Path(f"bots/{name}.txt"), "1")
    run("bots/", in_process=False)
    write(Path("bots/b.txt"), "2")
    write(Path("bots/b_table.bin"), "more")
    assert (run("bots/", in_process=False), tables_ever_played()) == (-1, 6 + 3)


@pytest.mark.slow
def test_the_commands_own_output_is_no_entrants_data():
    write_bot(Path("b.py"), "return 1")
    command = f"{sys.executable} -m arena run --game kuhn_poker b.py random --questions 0 --out run"
    for ending in ("> one.txt 2>&1", "2>&1 | tee two.txt"):
        subprocess.run(f"{command} --deals 2 {ending}", shell=True, check=True, capture_output=True)
    assert (tables_ever_played(), "already in" in Path("two.txt").read_text()) == (1, True)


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
    """Calls `edit` at its first move, as an author might save a file while a run is going."""

    def __init__(self, edit):
        self.n, self.edit = 0, edit

    def act(self, obs):
        self.edit()
        return 0


def rock_against_b(edit, **options):
    """b's mean returns against the editor and a later rock, which are equal for one version."""
    agents = {"a": Editor(edit), "b": "b.py", "c": "c.py"}
    write_bot(Path("c.py"), "return 0") if not Path("c.py").exists() else None
    options = {"deals": 102, "workers": 1, "questions": 0, "out": "run"} | options
    pairs = arena.round_robin("rock_paper_scissors", agents, **options).head_to_head()
    return pairs[pairs.agent == "b"].raw_mean_return.tolist()


EDITS = {
    "its file": ("THROW", lambda: write_bot(Path("b.py"), "return 2")),
    "a module": ("helper.THROW", lambda: text(Path("helper.py"), 2)),
    "data": ("int(open(str(5)).read())", lambda: write(Path("5"), "2")),
    "unseen data": ("load_file(f'{5}.bin')['throw'][0]", lambda: tensor(Path("5.bin"), 2)),
}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_a_file_that_is_saved_in_mid_run_leaves_no_game_of_the_old_version(edit, caplog):
    throw, save = EDITS[edit]
    head = "import helper\nfrom safetensors.numpy import load_file\nTHROW = 1"
    write_bot(Path("b.py"), f"return {throw}", head)
    text(Path("helper.py"), 1), write(Path("5"), "1"), tensor(Path("5.bin"), 1)
    assert rock_against_b(functools.cache(save)) == [-1, -1]
    assert "changed while 'b' was using it" in caplog.text


def test_games_from_while_a_file_was_changed_never_count_although_it_is_changed_back():
    write(Path("5"), "1")
    write_bot(Path("b.py"), "return int(open(str(5)).read())")
    moves = itertools.count()

    def edit():
        if (move := next(moves)) in (0, 50):
            write(Path("5"), "1" if move else "2")

    assert rock_against_b(edit) == [1, 1]


@pytest.mark.slow
def test_a_run_stops_if_an_entrants_files_keep_changing():
    files = [write(Path(f"w/{number}"), "") for number in range(9)]
    read = "; ".join(f"open('{path}').close()" for path in files)
    write_bot(Path("b.py"), f"{read}; return 1")
    lives = itertools.count()

    def edit():
        if (move := next(lives)) % 204 == 0:  # once in each attempt
            write(files[move // 204], "new")

    with pytest.raises(arena.ArenaError, match="keep changing"):
        rock_against_b(edit, gauntlet="b")


def test_an_entrant_that_saves_unseen_over_what_it_loads_plays_and_is_new_in_each_run(caplog):
    act = "s.save_file({'n': s.load_file('b.bin')['n'] + 1}, 'b.bin'); "
    act += "time.sleep(0.02); s.load_file('b.bin'); return 1"
    write_bot(Path("b.py"), act, "import time, safetensors.numpy as s")
    safetensors.numpy.save_file({"n": np.zeros(1)}, "b.bin")
    assert run("b.py") == 1
    before = tables_ever_played()
    assert (run("b.py"), tables_ever_played() > before) == (1, True)
    assert "its own saving" in caplog.text


def test_an_edit_within_the_second_is_not_hidden_by_cached_bytecode():
    write_bot(Path("b.py"), "return helper.THROW", "import helper")
    text(Path("helper.py"), 1)
    py_compile.compile("helper.py")
    before = Path("helper.py").stat()
    text(Path("helper.py"), 2)
    os.utime("helper.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run("b.py", in_process=False) == -1


def test_loading_and_playing_a_file_leave_the_callers_process_as_it_was():
    def state():
        hooks = builtins.open, io.open, SourceFileLoader.exec_module, list(sys.meta_path)
        return hooks, list(sys.path), set(vars(sys.modules["__main__"])), "tools" in sys.modules

    write(Path("lib/tools.py"), "THROW = 1")
    write_bot(
        Path("b.py"), "import tools; return tools.THROW", "import sys; sys.path.append('lib')"
    )
    before = state()
    arena.load_agent("b.py", "rock_paper_scissors")
    assert (run("b.py"), state()) == (1, before)


@pytest.mark.slow
@pytest.mark.parametrize("in_process", [True, False])
@pytest.mark.parametrize("spec", ["b.py(iterations=1)", "b.py:Mine(iterations=1)"])
def test_a_trainer_is_told_by_its_class_whatever_its_base_is_called(spec, in_process):
    base = "Base = type(arena.load_trainer('cfr_plus', 'rock_paper_scissors'))"
    write(Path("b.py"), f"import arena\n{base}\nclass Mine(Base): pass")
    found = arena.exploitability("rock_paper_scissors", spec, in_process=in_process)
    assert found.nash_conv == pytest.approx(0)  # CFR+ starts from uniform play
    run(f"b={spec}", in_process=in_process)
    assert len(list(Path("run/trained").iterdir())) == 1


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


def test_a_file_of_the_system_is_not_taken_for_a_library(monkeypatch):
    """Looking a library up reads every installed distribution's list of files."""
    monkeypatch.setattr(distributions, "_providers", lambda: pytest.fail("it looked for a library"))
    bot = write(
        Path("b.py"),
        """
        import arena
        open("/dev/null").close()
        class Bot(arena.Agent):
            def act(self, obs):
                return 0
        """,
    )
    assert run(str(bot), in_process=False) == 0
