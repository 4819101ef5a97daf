"""A platform's export, as it comes, and a roster, as a spreadsheet saves it."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest

import arena
from arena.loading.hand_ins import unpacking
from arena.loading.programs import Program
from arena.store.sqlite import Store
from arena.tournament.intake import Intake
from helpers import needs, play, run_arena, tarred, write, zipped


def bot(action):
    return (
        f"import arena\nclass Bot(arena.Agent):\n    def act(self, obs):\n        return {action}\n"
    )


def notebook(*sources):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": source} for source in sources]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


PAPER = bot(1)
EXPORT = {
    "ada_11_500_bot.py": bot(0),
    "ada_11_731_bot-1.py": PAPER,
    "bo_LATE_12_501_hw.zip": zipped(
        {
            "hw/bot.py": bot("int(open('move.txt').read())"),
            "hw/move.txt": "1",
            "__MACOSX/hw/._bot.py": "\0",
        }
    ),
    "cy_13_502_Untitled.ipynb": notebook("!pip install x\n%matplotlib inline", PAPER),
    "test_14_503_bot.py": PAPER,
    "eve_15_504_out.zip": zipped({"../../escaped.py": PAPER, "bot.py": PAPER}),
    "fay_16_505_report.pdf": "%PDF",
    "gus_17_506_big.zip": zipped({f"{k}.txt": "" for k in range(2_100)} | {"bot.py": PAPER}),
    "rock_18_507_bot.py": bot(0),
}


@pytest.fixture
def export(tmp_path):
    (tmp_path / "export.zip").write_bytes(zipped(EXPORT))
    return tmp_path / "export.zip"


@pytest.mark.slow
def test_each_student_plays_their_latest_bot_and_a_refusal_is_theirs_alone(export, tmp_path):
    results = play("rock_paper_scissors", export, deals=6, out="run", sandbox=False)
    board, pairs = results.leaderboard().set_index("agent"), results.head_to_head()
    beat_rock = pairs.query("opponent == 'rock' and mean_return == 1").agent
    assert set(beat_rock) == {"ada", "bo", "cy", "test"}
    assert set(board.index[board.disqualified]) == {"eve", "fay", "gus"}
    assert "outside" in board.note["eve"]
    assert "report.pdf" in board.note["fay"]
    assert "2,000" in board.note["gus"]
    assert not list(tmp_path.rglob("escaped.py"))


@needs("bwrap")
@pytest.mark.slow
def test_a_later_export_with_new_file_ids_replays_only_what_changed(export):
    command = "run", export, "--game", "rock_paper_scissors", "--deals", 6, "--out", "run"
    command += "--questions", 0, "--workers", 1
    assert run_arena(*command).returncode == 0
    later = {name.replace("_503_", "_903_"): text for name, text in EXPORT.items()}
    export.write_bytes(zipped(later | {"rock_18_999_bot-1.py": bot(2)}))
    assert "Changed since the last run: 'rock'." in run_arena(*command).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "roster",
    [
        "id,name\n11,Ada L\n012,Bo\n99,Zoë\n",
        "Class list,\n,\nid,name\n11,Ada L\n012,Bo\n99,Zoë\n",
        "\ufeffStudent ID;Name\r\n11;Ada L\r\n;\r\n012; Bo \r\n99;Zoë",
        'Name\tID\n"Ada L"\t11\nBo\t012\nZoë\t99\n\n',
        "```csv\nClass list\nid;name\n11;Ada L\n012;Bo\n99;Zoë\n```\n",
    ],
)
def test_everyone_on_the_roster_has_a_row(tmp_path, roster):
    write(tmp_path / "in/ada_11_1_bot.py", PAPER)
    write(tmp_path / "in/bo_012_2_bot.py", bot(0))
    (tmp_path / "roster.csv").write_bytes(roster.encode())
    play("rock_paper_scissors", "in", roster="roster.csv", out="run", sandbox=False)
    board = arena.load_results("run").leaderboard()
    assert list(board.id) == ["11", "012", "99"]
    assert list(board["rank"].fillna(0)) == [1, 2, 0]
    assert list(board.iloc[2][["name", "note"]]) == ["Zoë", "no hand-in"]


def test_a_pattern_takes_the_label_from_the_name(tmp_path):
    for name in ("hw3_ada_final.py", "hw3_bo_v2.py"):
        write(tmp_path / "in" / name, PAPER)
    results = play("rock_paper_scissors", "in", label_pattern="hw3_{label}_*", sandbox=False)
    assert list(results.leaderboard().agent) == ["ada", "bo"]


@needs("bwrap")
@pytest.mark.slow
def test_an_export_can_be_checked_before_it_plays(export):
    write(Path("roster.csv"), "id,name\n12,Bo\n99,Zoë\n")
    done = run_arena("check", export, "--game", "rock_paper_scissors", "--roster", "roster.csv")
    assert (done.returncode, done.stdout.count("FAIL")) == (1, 3)
    assert "bo\n  ok    by: Bo (12)\n  ok    hand-in: hw_zip/hw/bot.py plays" in done.stdout
    assert done.stdout.endswith("Zoë (99) has no hand-in\n")


def test_a_student_is_told_which_of_their_files_would_play():
    files = {"mine.py": "import util\n" + PAPER, "util.py": "class Net(dict): pass"}
    files |= {"opponents/rock.py": bot(0), "test_it.py": "import pytest"}
    Path("hw3.tar.gz").write_bytes(tarred(files))
    done = run_arena("check", "hw3.tar.gz", "--game", "rock_paper_scissors")
    assert done.returncode == 0
    assert done.stdout.startswith("hw3\n  ok    hand-in: hw3_tar_gz/mine.py plays, and not ")


def unpacked(files, name="export.zip"):
    """By label: the text of the file that plays or else the refusal, and the texts beside it."""
    Path(name).write_bytes((zipped if name.endswith(".zip") else tarred)(files))
    with ExitStack() as stack:
        return {
            each.label: (
                each.refusal or each.path.read_text(),
                {k.name: k.read_text("latin1") for k in each.path.parent.iterdir() if k.is_file()},
            )
            for each in Intake(stack, None).many(name, Path())
        }


@pytest.mark.parametrize(
    ("code", "uploaded", "found"),
    [
        ("", ["w-1.json.gz"], ["w.json.gz"]),
        ("", ["util-9a1c7d20-e83b-46f5-a2d4-61b5f0c8e937.py"], ["util.py"]),
        ("", ["w.json", "w-1.json", "w-2.json"], ["w.json", "w-1.json", "w-2.json"]),
        ("", ["w-1-1.json", "w-2-1.json"], ["w-1.json", "w-2.json"]),
        ("'net-10.pt'", ["net-10.pt"], ["net-10.pt"]),
        ("f'net-{10}.pt'", ["net-10.pt"], ["net-10.pt"]),
    ],
)
def test_only_the_numbers_that_canvas_added_are_taken_off(code, uploaded, found):
    files = {f"ada_11_{k}_{name}": f"#{k}" for k, name in enumerate(uploaded)}
    _, beside = unpacked(files | {"ada_11_9_bot.py": PAPER + code})["ada"]
    assert beside == {name: f"#{k}" for k, name in enumerate(found)} | {"bot.py": PAPER + code}


@pytest.mark.parametrize(
    ("meant", "other"),
    [
        ("bot.py", "zeta.py"),
        ("mine.py", "random_bot.py"),
        ("mine.py", "old/bot.py"),
        ("bot-2.py", "bot.py"),
        ("bot (1).py", "bot.py"),
    ],
)
def test_the_same_bot_is_chosen_in_either_order(meant, other):
    files = [(f"Ada_1_assignsubmission_file/{k}", bot(int(k == meant))) for k in (meant, other)]
    assert unpacked(dict(files))["Ada"][0] == unpacked(dict(files[::-1]))["Ada"][0] == PAPER


def test_an_older_attempt_never_plays_in_place_of_a_newer_one():
    old, new = (f"HW_ada_attempt_2026-03-0{day}-10-00-00" for day in (1, 5))
    cause, _ = unpacked({f"{new}_hw.7z": "7z", f"{old}_bot.py": PAPER})["ada"]
    assert cause.endswith("no agent among hw.7z. Only zip and tar archives are opened")


def test_a_tar_archive_has_the_limits_of_a_zip(monkeypatch, tmp_path):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 1_000)
    hand_ins = {
        "big": {"zeros": "0" * 1_000},
        "many": dict.fromkeys(map(str, range(2_000)), ""),
        "out": {"../escaped.py": ""},
        "link": {"weights": Path("elsewhere")},
        "env": {"e/pyvenv.cfg": "", "e/bin/python": Path("python3"), "e/lib/a.py": "0" * 1_000},
        "inside": {"pyvenv.cfg": "", "bin/python": Path("python3")},
    }
    files = {f"{k}.tgz": tarred(own | {"bot.py": PAPER}) for k, own in hand_ins.items()}
    found = {
        k: v[0] for k, v in unpacked(files | {"cut.tgz": files["many.tgz"][:99]}, "a.tar").items()
    }
    assert found["env"] == found["inside"] == PAPER
    causes = {"big": "1,000 bytes", "many": "2,000 files", "out": "outside", "link": "a link"}
    assert all(cause in found[label] for label, cause in causes.items())
    assert "cannot be read" in found["cut"]


def test_a_platforms_own_files_are_nobodys():
    files = {"ada/bot.py": PAPER, "bo.py": PAPER, "cy/report.pdf": "%PDF"}
    paperwork = {"manifest.json": "{}", "metadata/course.json": "{}", "index.yml": ""}
    assert set(unpacked(files | paperwork)) == {"ada", "bo", "cy"}


def test_a_sweep_of_bots_is_not_taken_for_canvas():
    for name in ("dqn_64_128_a", "dqn_64_256_a"):
        write(Path("bots", f"{name}.py"), PAPER)
    with ExitStack() as stack:
        assert Intake(stack, None).many("bots", Path()) is None


def test_a_no_break_space_separates_words_except_in_quotation_marks():
    assert Program(run="python3\xa0-u\u202f'a\xa0b.py'").run == ("python3", "-u", "a\xa0b.py")


@needs("bwrap")
@pytest.mark.slow
def test_an_export_is_sandboxed_with_a_secret_seed_unless_told_otherwise(tmp_path):
    note = f"try: open({str(tmp_path / 'note')!r}, 'w').close()\nexcept OSError: pass\n"
    write(Path("in/ada_11_8801_bot.py"), note + PAPER)
    write(Path("open.toml"), "sandbox = false")
    command = "run", "in", "random", "--game", "kuhn_poker", "--deals", 2, "--workers", 1
    command += "--questions", 0
    play("kuhn_poker", ["in", "random"], out="run")
    seed = Store.for_reading(Path("run")).info().seed
    assert run_arena(*command, "--out", "run").returncode == 0
    assert Store.for_reading(Path("run")).info().seed == seed > 2**32
    assert not Path("note").exists()
    for number, way in enumerate(["--no-sandbox", "open.toml"]):
        assert run_arena(*command, way, "--out", number).returncode == 0
        Path("note").unlink()


@pytest.mark.slow
@needs("bwrap")
def test_a_run_that_was_not_sandboxed_carries_on_only_when_asked():
    write(Path("in/ada_11_8801_bot.py"), PAPER)
    before = play("kuhn_poker", ["in", "random"], out="run", sandbox=False, seed=0).games()
    with pytest.raises(arena.ArenaError, match=r"on seed 0.*another folder.*--no-sandbox"):
        play("kuhn_poker", ["in", "random"], out="run")
    assert play("kuhn_poker", ["in", "random"], out="run", sandbox=False).games().equals(before)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("Unknown option --disable-userns", "Ubuntu 22.04.*conda-forge"),
        ("setting up uid map: Permission denied", "Ubuntu 24.04.*sysctl"),
    ],
)
def test_a_sandbox_that_cannot_start_stops_an_export_with_the_remedy(said, remedy, tmp_path):
    write(Path("in/ada_11_8801_bot.py"), PAPER)
    write(Path("bin/bwrap"), f"#!/bin/sh\necho 'bwrap: {said}' >&2; exit 1\n").chmod(0o755)
    done = run_arena("run", "in", "random", "--game", "kuhn_poker", PATH=str(tmp_path / "bin"))
    assert done.returncode == 2
    assert re.fullmatch(f".*{said}.*{remedy}.*--no-sandbox.*\n", done.stderr)
