"""Which folder a command without `--out` takes."""

import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import arena
from arena.cli.app import app
from arena.cli.default_folder import TournamentFolder
from helpers import ROOT, csv_bytes, write, write_bot

FIELD = "--game kuhn_poker a=random b=random c=random"
QUICK = "--workers 1 --questions 0 --in-process"


def invoke(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


def run(command):
    deals = "" if "--deals" in command else "--deals 4"
    done = invoke(f"run {deals} {QUICK} {command}")
    assert done.exit_code == 0, done.output


def folders():
    return sorted(folder.name for folder in Path("runs").iterdir())


@pytest.fixture(autouse=True)
def files():
    for number, place in enumerate(("one", "two")):
        write_bot(Path(place, "bot.py"), f"return {number}")
        write(Path(place, "cup.toml"), 'game = "kuhn_poker"\nagents = ["random", "bot.py"]')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FIELD, f"{FIELD} --schedule ladder --games 48"),
        (FIELD, f"{FIELD} --schedule knockout --seeding runs/kuhn_poker"),
        (FIELD, f"{FIELD} --gauntlet a"),
        (f"{FIELD} --gauntlet a", f"{FIELD} --gauntlet b"),
        (FIELD, f"{FIELD} --openings 1"),
        (FIELD, "--game kuhn_poker a=random d=random"),
        ("--game kuhn_poker random one/bot.py", "--game kuhn_poker random two/bot.py"),
        ("one/cup.toml", "two/cup.toml"),
    ],
)
def test_another_run_gets_another_folder_and_each_finds_its_own_again(first, second):
    run(first)
    (name,) = folders()
    before = csv_bytes(Path("runs", name))
    run(second)
    assert (folders(), csv_bytes(Path("runs", name))) == ([name, f"{name}-2"], before)
    run(second)
    run(first)
    assert folders() == [name, f"{name}-2"]


def test_a_run_keeps_its_folder_when_an_earlier_one_is_deleted():
    run(f"{FIELD} --raw")
    run(FIELD)
    shutil.rmtree("runs/kuhn_poker")
    run(FIELD)
    assert folders() == ["kuhn_poker-2"]


def test_games_with_one_slug_have_a_folder_each():
    game = """
    from helpers import TwoSteps
    class Tilted(TwoSteps):
        def __init__(self, tilt=0):
            pass
    """
    write(Path("tilted.py"), game)
    for tilt in (1, -1):
        run(f"--game 'tilted.py:Tilted(tilt={tilt})' a=random b=random")
    first, second = folders()
    assert second == f"{first}-2"


@pytest.mark.slow
def test_more_deals_or_entrants_carry_on_and_fewer_do_not():
    for more in (
        "",
        "",
        "--deals 8",
        "--deals 8 ./one/bot.py",
        "one/bot.py --deals 8 --rank-by elo",
    ):
        run(f"{FIELD} {more}")
    assert folders() == ["kuhn_poker"]
    run(f"{FIELD} --deals 8")
    run(f"{FIELD} one/bot.py")
    assert folders() == ["kuhn_poker", "kuhn_poker-2", "kuhn_poker-3"]
    assert arena.load_results("runs/kuhn_poker").games()["game_id"].nunique() == 6 * 8 * 2


def test_a_smaller_ladder_does_not_replace_a_larger_one():
    for games in (48, 96, 96):
        run(f"{FIELD} --schedule ladder --games {games}")
    assert folders() == ["kuhn_poker"]
    run(f"{FIELD} --schedule ladder --games 48")
    assert folders() == ["kuhn_poker", "kuhn_poker-2"]


def test_a_ladder_that_made_room_for_a_newcomer_keeps_its_folder():
    for field in (FIELD, f"{FIELD} d=random", f"{FIELD} d=random"):
        run(f"{field} --schedule ladder --games 96")
    assert folders() == ["kuhn_poker"]


def test_the_same_command_carries_on_when_its_file_or_folder_has_lost_an_entrant():
    write_bot(Path("one/late.py"), "return 0")
    write(Path("cup.toml"), 'game = "kuhn_poker"\nagents = ["random", "b=random", "one/"]')
    run("cup.toml")
    Path("one/late.py").unlink()
    write(Path("cup.toml"), 'game = "kuhn_poker"\nagents = ["random", "one/"]')
    run("cup.toml")
    assert folders() == ["cup"]


def test_a_mistyped_entrant_costs_a_run_no_folder():
    run(FIELD)
    with pytest.raises(arena.ArenaError, match="rnadom"):
        run(f"{FIELD} rnadom")
    run(FIELD)
    assert folders() == ["kuhn_poker"]


def test_a_folder_from_python_or_an_earlier_release_is_told_by_its_store():
    options = {"deals": 4, "workers": 1, "questions": 0, "in_process": True}
    arena.round_robin("kuhn_poker", ["random", "one/"], out="runs/kuhn_poker", **options)
    run("--game kuhn_poker random two/")
    run("--game kuhn_poker random one/ --deals 6")
    assert folders() == ["kuhn_poker", "kuhn_poker-2"]
    assert len(arena.load_results("runs/kuhn_poker").games()) == 6 * 2 * 2

    shutil.copytree(ROOT / "tests/stored/0.2/league", ".", dirs_exist_ok=True)
    Path("run").rename("runs/league")
    run("league.toml --deals 110")
    assert folders() == ["kuhn_poker", "kuhn_poker-2", "league"]


def test_a_run_that_took_the_folder_meanwhile_is_kept(monkeypatch):
    choose = TournamentFolder.choose

    def overtaken(self, name):
        folder = choose(self, name)
        run(f"--game kuhn_poker x=random y=random --out {folder}")
        return folder

    monkeypatch.setattr(TournamentFolder, "choose", overtaken)
    with pytest.raises(arena.ArenaError, match="just taken"):
        run(FIELD)
    assert set(arena.load_results("runs/kuhn_poker").leaderboard()["agent"]) == {"x", "y"}


@pytest.mark.slow
def test_studies_and_tournaments_of_one_name_have_a_folder_each():
    study = 'games = ["kuhn_poker"]\ntrainers = ["cfr_plus"]\niterations = 1\nseeds = 1\ndeals = 0'
    for place in ("three", "four", "three"):
        write(Path(place, "cup.toml"), study)
        assert invoke(f"study {place}/cup.toml --workers 1").exit_code == 0
    run("one/cup.toml")
    assert folders() == ["cup", "cup-2", "cup-3"]
