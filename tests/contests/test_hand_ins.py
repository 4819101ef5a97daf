"""A platform's export, as it comes, and a roster, as a spreadsheet saves it."""

import io
import json
import zipfile

import pytest

import arena
from helpers import play, run_arena, write


def bot(action):
    return (
        f"import arena\nclass Bot(arena.Agent):\n    def act(self, obs):\n        return {action}\n"
    )


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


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


def test_each_student_plays_their_latest_bot_and_a_refusal_is_theirs_alone(export, tmp_path):
    results = play("rock_paper_scissors", export, deals=6, out="run")
    board, pairs = results.leaderboard().set_index("agent"), results.head_to_head()
    beat_rock = pairs.query("opponent == 'rock' and mean_return == 1").agent
    assert set(beat_rock) == {"ada", "bo", "cy", "test"}
    assert set(board.index[board.disqualified]) == {"eve", "fay", "gus"}
    assert "outside" in board.note["eve"]
    assert "report.pdf" in board.note["fay"]
    assert "2,000" in board.note["gus"]
    assert not list(tmp_path.rglob("escaped.py"))


@pytest.mark.slow
def test_a_later_export_with_new_file_ids_replays_only_what_changed(export):
    command = "run", export, "--game", "rock_paper_scissors", "--deals", 6, "--out", "run"
    command += "--questions", 0, "--workers", 1
    assert run_arena(*command).returncode == 0
    later = {name.replace("_503_", "_903_"): text for name, text in EXPORT.items()}
    export.write_bytes(zipped(later | {"rock_18_999_bot-1.py": bot(2)}))
    assert "Changed since the last run: 'rock'." in run_arena(*command).stderr


@pytest.mark.parametrize(
    "roster",
    [
        "id,name\n11,Ada L\n012,Bo\n99,Zoë\n",
        "Class list,\n,\nid,name\n11,Ada L\n012,Bo\n99,Zoë\n",
        "\ufeffStudent ID;Name\r\n11;Ada L\r\n;\r\n012; Bo \r\n99;Zoë",
        'Name\tID\n"Ada L"\t11\nBo\t012\nZoë\t99\n\n',
    ],
)
def test_everyone_on_the_roster_has_a_row(tmp_path, roster):
    write(tmp_path / "in/ada_11_1_bot.py", PAPER)
    write(tmp_path / "in/bo_012_2_bot.py", bot(0))
    (tmp_path / "roster.csv").write_bytes(roster.encode())
    play("rock_paper_scissors", "in", roster="roster.csv", out="run")
    board = arena.load_results("run").leaderboard()
    assert list(board.id) == ["11", "012", "99"]
    assert list(board["rank"].fillna(0)) == [1, 2, 0]
    assert list(board.iloc[2][["name", "note"]]) == ["Zoë", "no hand-in"]


def test_a_pattern_takes_the_label_from_the_name(tmp_path):
    for name in ("hw3_ada_final.py", "hw3_bo_v2.py"):
        write(tmp_path / "in" / name, PAPER)
    board = play("rock_paper_scissors", "in", label_pattern="hw3_{label}_*").leaderboard()
    assert list(board.agent) == ["ada", "bo"]


@pytest.mark.slow
def test_an_export_can_be_checked_before_it_plays(export):
    done = run_arena("check", export, "--game", "rock_paper_scissors")
    assert (done.returncode, done.stdout.count("FAIL")) == (1, 3)
    assert "bo\n  ok" in done.stdout
