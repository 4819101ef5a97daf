"""From each platform's export and its own roster to `marks.csv`."""

import csv
from pathlib import Path
from typing import NamedTuple

import pytest

import arena
from arena.cli.report import report
from arena.loading.entrants import Author
from arena.tournament.roster import match_roster, read_roster
from helpers import needs, play, run_arena, tarred, write, zipped

# The higher bid wins the difference, so a mean return is linear in the bid, whoever else plays.
GAME = """
import arena

class Bids(arena.TreeGame):
    name = "bids"
    num_players, num_actions, num_features = 2, 10, 1
    min_return, max_return, constant_sum = -9, 9, 0

    def initial_state(self):
        return Table(self)

class Table(arena.State):
    bids = ()

    def current_player(self):
        return (0, 1, arena.TERMINAL)[len(self.bids)]

    def legal_actions(self):
        return tuple(range(10))

    def apply(self, move):
        self.bids += (move,)

    def returns(self):
        lead = self.bids[0] - self.bids[1] if len(self.bids) == 2 else 0
        return lead, -lead

    def key(self, seat):
        return "bid"

    def features(self, seat):
        return [seat]
"""


def bot(bid, before=""):
    head = f"import arena\n{before}\n"
    return f"{head}class Bot(arena.Agent):\n    def act(self, obs):\n        return {bid}\n"


class Student(NamedTuple):
    first: str
    last: str
    user: str
    mark: str  # bids from 1 to 5 give marks from 60 to 100
    files: dict

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def number(self):
        return 901 + CLASS.index(self)


WITH_HELPERS = {
    "bot.py": bot("util.BID", "import util"),
    "util.py": "BID = int(open('bid.v2.txt').read())",
    "bid.v2.txt": "5",
    "baseline.py": bot(0),
}
WITH_ENVIRONMENT = {"hw/me.py": bot(2), "hw/e/pyvenv.cfg": "", "hw/e/bin/python": Path("python3")}
WITH_DATA_ABOVE = {
    "src/agent.py": bot(
        "int((Path(__file__).parents[1] / 'data/bid').read_text())", "from pathlib import Path"
    ),
    "data/bid": "4",
}
CLASS = [
    Student("Ada", "Elm", "a_elm", "100", WITH_HELPERS),
    Student("Ada", "Elm", "aelm", "60", {"bot.py": bot(1)}),
    Student("Zoë", "O'Fir-Oak", "z-fir", "70", {"hw 3.tar.gz": tarred(WITH_ENVIRONMENT)}),
    Student("=Bo", "Ash", "random", "90", {"hw.zip": zipped(WITH_DATA_ABOVE)}),
    Student("Cy", "Yew", "cyew", "", {"bot.py": bot("(")}),
    Student("Di", "Box", "dbox", "", {}),
]
PARTNER = Student("Ed", "Bay", "ebay", "70", {})  # of the third


def canvas(anonymous=False):
    files, rows = {}, [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (7)"]]
    rows += [["", "", "", "", "", "Manual Posting"], ["    Points Possible", "", "", "", "", "5"]]
    for k in CLASS:
        sortable = "".join(filter(str.isalnum, k.last + k.first)).lower()
        who = f"LATE_anon_x{k.number}Q" if anonymous else f"{sortable}_LATE_{k.number}"
        for n, (name, text) in enumerate(k.files.items()):
            files[f"{who}_{k.number}{n}_{name.replace('.', '-2.', 1)}"] = text
        # Each one's id at the school is another's id in Canvas.
        rows.append([f"{k.last}, {k.first}", k.number, k.number + 1, k.user, "A", "-1.5"])
    if anonymous:
        codes = ["Anonymous ID", "", "", *(f"x{k.number}Q" for k in CLASS)]
        rows = [[*row, code] for row, code in zip(rows, codes, strict=True)]
    return files, [*rows, ["Student, Test", "999", "", "4c96f8db", "A", ""]]


def moodle_files():
    return {
        f"{k.name}_{k.number}_assignsubmission_file/{name}": text
        for k in CLASS
        for name, text in k.files.items()
    }


def moodle_grades():
    """This roster cannot tell namesakes apart, so the organiser has named one's entrant."""
    rows = [[k.first, k.last, "", f"{k.user}@example.edu", "-", ""] for k in CLASS]
    rows[0][-1] = "Ada Elm (901)"
    headings = ["First name", "Last name", "ID number", "Email address", "Course total", "label"]
    return moodle_files(), [headings, *rows]


def moodle_worksheet():
    headings = ["Identifier", "Full name", "Email address", "Grade", "Last modified (grade)"]
    rows = [[f"Participant {k.number}", k.name, f"{k.user}@example.edu", "", "-"] for k in CLASS]
    return moodle_files(), [headings, *rows]


def blackboard():
    files = {}
    for k in (each for each in CLASS if each.files):
        old, new = (f"HW_3_{k.user}_attempt_2026-03-0{day}-10-00-00" for day in (1, 5))
        files |= {f"{old}_main.py": bot(9), f"{new}.txt": f"Name: {k.name} ({k.user})\n\nFiles:\n"}
        for name, text in k.files.items():
            files[stored := f"{new}_{name.replace('bid.', 'bid2e')}"] = text
            files[f"{new}.txt"] += f"\tOriginal filename: {name}\n\tFilename: {stored}\n\n"
    rows = [[k.last, k.first, k.user, ""] for k in CLASS]
    return files, [["Last Name", "First Name", "Username", "Student ID"], *rows]


def github():
    files = {
        f"hw-3-submissions/hw-3-{'the-pair' if k is CLASS[2] else k.user}/{name}": text
        for k in CLASS
        for name, text in (k.files and k.files | {"README.md": "", ".git/HEAD": ""}).items()
    }
    rows = [
        [k.name + k.user, k.user, "", "", "The Pair" * (k.mark == "70")] for k in [*CLASS, PARTNER]
    ]
    return files, [["identifier", "github_username", "github_id", "name", "group_name"], *rows]


def gradescope():
    files, metadata = {}, "---\n"
    for k in (each for each in CLASS if each.files):
        files |= {f"export/submission_{k.number}/{name}": text for name, text in k.files.items()}
        metadata += (
            f"submission_{k.number}:\n  :created_at: 2026-03-02 10:00:00.0 Z\n  :submitters:\n"
        )
        for each in [k, PARTNER] if k is CLASS[2] else [k]:
            metadata += f"  - :name: {each.name}\n    :sid:\n    :email: {each.user}@example.edu\n"
    rows = [[k.name, "", f"{k.user}@example.edu"] for k in [*CLASS, PARTNER]]
    return files | {"export/submission_metadata.yml": metadata}, [["Name", "SID", "Email"], *rows]


def anonymous_canvas():
    return canvas(anonymous=True)


def read_marks():
    with Path("run/marks.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def marks(span="60:100", **options):
    report(Path("run"), marks=span, **options)
    return [row["mark"] for row in read_marks()]


@needs("bwrap")
@pytest.mark.slow
@pytest.mark.parametrize(
    "platform",
    [canvas, anonymous_canvas, moodle_grades, moodle_worksheet, blackboard, github, gradescope],
)
def test_each_student_gets_the_mark_of_their_own_bot(platform, caplog):
    files, rows = platform()
    Path("export.zip").write_bytes(zipped(files))
    quoting = csv.QUOTE_ALL if platform is blackboard else csv.QUOTE_MINIMAL
    with Path("roster.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=quoting).writerows(rows)
    write(Path("bids.py"), GAME)
    write(Path("best.py"), bot(9))
    play("bids.py", ["export.zip", "best.py"], deals=6, roster="roster.csv", out="run")
    people = [*CLASS, PARTNER] if platform in (github, gradescope) else CLASS
    assert marks() == [k.mark for k in people]
    assert "roster" not in caplog.text

    own = rows[3:-1] if platform in (canvas, anonymous_canvas) else rows[1:]
    for written, row in zip(read_marks(), own, strict=True):
        cells = ["'" * str(cell).startswith("=") + str(cell) for cell in row]
        expected = dict(zip(rows[0], cells, strict=True)) | {"mark": written["mark"]}
        assert written == expected | ({"Grade": written["mark"]} if "Grade" in written else {})
    assert Path("run/marks.csv").read_text("utf-8").startswith('"') == (platform is blackboard)


def play_bids(*bids, **options):
    for name, bid in zip("abcd", bids, strict=False):
        write(Path(f"bots/{name}.py"), bot(bid))
    write(Path("bids.py"), GAME)
    play("bids.py", "bots", out="run", in_process=True, **options)


def test_marks_follow_the_figure_that_ranks():
    """A bid of 9 cannot be exploited, and each step below it gives away one more."""
    play_bids(1, 2, 9, questions=3_000)
    assert marks("0:8") == marks("0:8", rank_by="exploitability") == ["0", "1", "8"]
    assert marks("0:8", rank_by="elo") == ["0", "4", "8"]


def test_a_knockout_is_marked_by_the_round_reached():
    play_bids(1, 2, 3, 9, schedule="knockout")
    assert sorted(map(int, marks())) == [60, 60, 80, 100]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"schedule": "knockout"},
        {"schedule": "ladder"},
        {"until_decided": True},
        {"rank_by": "nash"},
        {"gauntlet": "c"},
    ],
    ids=str,
)
def test_every_schedule_marks_a_class_with_an_absent_student(options):
    write(Path("roster.csv"), "id\na\nb\nd\n")
    play_bids(1, 3, 2, roster="roster.csv", live=True, **options)
    assert marks(public=True, feedback=True) == ["60", "100", ""]


@pytest.mark.slow
def test_level_hand_ins_all_get_the_top_mark_and_a_new_run_sets_the_marks_aside():
    play_bids(3, 3)
    assert marks() == ["100", "100"]
    play_bids(3, 4)
    assert not Path("run/marks.csv").exists()
    assert run_arena("report", "run", "--marks", "1.5:2").stdout.endswith("marks.csv\n")
    assert Path("run/marks.csv").read_bytes() == b"agent,mark\r\na,1.5\r\nb,2\r\n"
    for span in ("60", "100:60", "nan:1"):
        with pytest.raises(arena.ArenaError, match="as 60:100"):
            marks(span)


def matched(roster, **entrants):
    people = read_roster(write(Path("roster.csv"), roster))
    authors = {label: (Author((name,), (number,)),) for label, (name, number) in entrants.items()}
    return [k["label"] or k["note"].partition(":")[0] for k in match_roster(people, authors)]


def test_nobody_gets_a_namesakes_hand_in():
    roster, others = "id,name\n1,Ada\n2,Bo\n3,Cy\n", {"b": ("Bo", "2"), "c": ("Cy", "3")}
    assert matched(roster, a=("Ada", "1"), x=("Ada", "7"), **others) == ["a", "b", "c"]
    assert matched(roster, x=("Ada", "7"), **others) == ["no sure hand-in", "b", "c"]
    assert matched("id,name\n1,Ada\n2,Ada\n", x=("Ada", "7")) == ["no sure hand-in"] * 2


def test_names_decide_where_the_roster_has_other_ids():
    assert matched("id,name\n1,Ada\n2,Bo\n", a=("Ada", "2"), b=("Bo", "1")) == ["a", "b"]


def test_an_anonymous_export_makes_nobody_an_absentee():
    assert matched("id,name\n1,Ada\n", anon_x=("anon_x", "x")) == ["no sure hand-in"]
