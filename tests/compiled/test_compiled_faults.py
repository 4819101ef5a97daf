"""Each way to break the contract of arena_game.h is caught, and by the right check."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import arena
from arena.testing import CheckError, check_game
from arena.testing.games import _check_compiled
from helpers import needs, run_arena, write

pytestmark = needs("cc")

SOURCE = Path(__file__).with_name("faulty.c")
FAULTS = re.findall(r"\w+", re.search(r"enum {(.*?)}", SOURCE.read_text(), re.DOTALL)[1])
LARGE = 2_100  # cards: too many to list a seat's states, or to meet a key twice

# The faults that a game's first use shows, with what is said of each.
PLAIN = {
    "KEEPS_SECRET": "leaves a secret",
    "SIGNALS_DEAL": r"signals\(\) leaks a secret",
    "SIGNALS_LATER": r"signals\(\) leaks a secret",
    "ERASES_OWN_CARD": r"censor\(\) erases what the seat knows",
    "ERASES_TURN": r"censor\(\) erases what seat \d must know",
    "FORGETS_ACTION": "forgets what it did",
    "FEATURES_READ_GLOBAL": r"features\(\) gave another answer",
    "CARD_IN_GLOBAL": r"returns\(\) gave another answer",
    "CARD_IN_RULES": r"returns\(\) gave another answer",
    "CARD_BEHIND_POINTER": r"returns\(\) gave another answer",
    "MALLOCS": r"start\(\) gave two answers",
    "POINTS_TO_TABLE": r"start\(\) put a pointer in the state, at byte 0",
    "POINTS_TO_RULES": r"start\(\) put a pointer in the state, at byte 0",
    "CHANCES_SHORT": "must sum to 1",
    "CHANCE_NEGATIVE": "must be above 0",
    "CHANCE_NAN": r"chance\(\) gave the chances \[nan",
    "CHANCE_UNWRITTEN": r"chance\(\) gave the chances",
    "UNSORTED": r"legal\(\) gave \[1, 0, 2\]",
    "REPEATED": r"legal\(\) gave \[0, 0, 2\]",
    "OUT_OF_RANGE": r"legal\(\) gave \[0, 1, 3\]",
    "NO_ACTIONS": r"legal\(\) gave a count of 0",
    "TOO_MANY_ACTIONS": r"legal\(\) gave a count of 1073741824",
    "LEGAL_OVERRUN": r"legal\(\) wrote outside its buffer",
    "FEATURES_OVERRUN": r"features\(\) wrote outside its buffer",
    "FEATURES_UNDERRUN": r"features\(\) wrote outside its buffer",
    "RETURNS_OVERRUN": r"returns\(\) wrote outside its buffer",
    "SIGNALS_OVERRUN": r"signals\(\) wrote outside its buffer",
    "STATE_OVERRUN": r"apply\(\) wrote outside the state",
    "WRITES_CONST": r"player\(\) changed the state",
    "UNINITIALISED": r"apply\(\) gave two answers",
    "DRAWS_ITSELF": r"apply\(\) gave two answers",
    "NO_SUCH_SEAT": r"player\(\) gave 2",
    "RETURNS_NAN": r"returns\(\) gave nan for seat 1",
    "FEATURES_NAN": r"features\(\) gave nan at index 1",
    "ENDLESS": "1,000 moves without ending",
    "DRAW_CHANGES_OWN": r"determinize\(\) changed what seat \d sees",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("faulty") / "faulty.so"
    flags = "-std=c99", "-pedantic-errors", "-shared", "-fPIC", f"-I{arena.get_include()}"
    subprocess.run(["cc", *flags, SOURCE, "-o", path], check=True)
    return path


@pytest.fixture
def faulty(library):
    built = library

    @dataclass(frozen=True)
    class Faulty(arena.CompiledGame):
        name, library, max_length = "faulty", built, 1_000
        min_return, max_return, constant_sum = -9, 9, 0
        fault: int
        cards: int
        rare: bool

    return lambda fault, cards=4, rare=False: Faulty(FAULTS.index(fault), cards, rare)


def problems(game, games=40):
    """Those of `check_game`, but in this process, which is quicker."""
    with pytest.raises(CheckError) as caught:
        _check_compiled(game, games, None)
    return caught.value.problems


@pytest.mark.parametrize("cards", [4, LARGE])
def test_the_game_without_a_fault_passes(faulty, cards):
    assert {"contract", "determinize"} <= set(_check_compiled(faulty("NONE", cards), 40, None))


@pytest.mark.parametrize("cards", [4, LARGE])
@pytest.mark.parametrize("fault", PLAIN)
def test_a_plain_fault_fails_the_check_and_gives_no_figure_without_it(faulty, fault, cards):
    assert re.search(PLAIN[fault], problems(faulty(fault, cards))["contract"])
    with pytest.raises(arena.ArenaError, match=PLAIN[fault]):
        arena.exploitability(faulty(fault, cards), "random")


@pytest.mark.parametrize(
    ("fault", "cards", "check", "message"),
    [
        ("PAYS_TOO_MUCH", 4, "bounds", "Widen min_return"),
        ("NOT_ZERO_SUM", 4, "sums", "constant_sum is 0"),
        ("DRAW_REPEATS_CARD", 4, "determinize", "no play can lead to"),
        ("DRAW_BIASED", 4, "determinize", "a state whose chance is 0.333"),
        ("DRAW_CONSTANT", 4, "determinize", "a state whose chance is 0.333"),
        ("DRAW_BIASED", LARGE, "determinize", "differ from those that chance deals"),
        ("DRAW_CONSTANT", LARGE, "determinize", "differ from those that chance deals"),
    ],
)
def test_a_fault_that_takes_many_games_to_see_fails_the_check(faulty, fault, cards, check, message):
    assert message in problems(faulty(fault, cards), 100 if cards == LARGE else 60)[check]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("KEEPS_SECRET", "leaves a secret"),
        ("UNSORTED", PLAIN["UNSORTED"]),
        ("OUT_OF_RANGE", PLAIN["OUT_OF_RANGE"]),
        ("NO_SUCH_SEAT", PLAIN["NO_SUCH_SEAT"]),
        ("STATE_OVERRUN", r"apply\(\) wrote past the end of the state"),
        ("RETURNS_NAN", PLAIN["RETURNS_NAN"]),
        ("PAYS_TOO_MUCH", "outside its min_return"),
        ("NOT_ZERO_SUM", "constant_sum"),
    ],
)
def test_a_tree_refuses_a_rare_fault_that_first_use_missed(faulty, fault, message):
    game = faulty(fault, rare=True)
    vars(game)["_probed"] = True
    with pytest.raises(arena.ArenaError, match=message):
        game.tree()


@pytest.mark.parametrize("fault", ["ENDLESS", "CHANCES_SHORT", "NO_ACTIONS"])
def test_batches_of_games_refuse_a_fault_that_first_use_missed(faulty, fault):
    game = faulty(fault)
    vars(game)["_probed"] = True
    with pytest.raises(arena.ArenaError, match=PLAIN[fault]):
        arena.Episodes(game, 100).play(lambda turn: turn.legal / 3, 0)


def test_a_view_that_keeps_something_outside_the_state_fails(faulty):
    class Counting(type(faulty("NONE"))):
        def view(self, state, seat):
            return next(counter)

    counter = iter(range(10**9))
    assert "view() gave another answer" in problems(Counting(0, 4, False))["contract"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("OTHER_VERSION", "struct has version 2, and this agent-arena takes version 1"),
        ("NO_APPLY", r"no apply\(\), which every game needs"),
        ("NO_CHANCE", r"no chance\(\)"),
        ("NO_SIGNALS", r"no signals\(\), which a game with censor\(\) needs"),
        ("HUGE_STATE", "state_size must be a whole number from 1 to 65,536, not 65537"),
        ("NO_SEATS", "num_players must be a whole number from 1 to 1,024, not 0"),
    ],
)
def test_an_unsound_struct_is_refused_before_any_call(faulty, fault, message):
    with pytest.raises(arena.ArenaError, match=message):
        faulty(fault)


@pytest.mark.parametrize(
    ("cards", "message"), [(1, "a deck needs two cards"), ("six", "cards must be a number")]
)
def test_a_bad_parameter_is_named(faulty, cards, message):
    with pytest.raises(arena.ArenaError, match=message):
        faulty("NONE", cards)


def test_only_search_needs_determinize(faulty):
    game = faulty("NO_DETERMINIZE")
    assert arena.expected_returns(game, "random") == pytest.approx([0, 0])  # by symmetry
    with pytest.raises(arena.ArenaError, match=r"no determinize\(\), which search needs"):
        arena.load_agent("ismcts", game)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "check", "message"),
    [
        ("CRASHES", "crash", r"crashed in apply\(\).*signal 11"),
        ("HANGS", "hang", r"apply\(\) ran for 0.5 seconds"),
        ("POINTS_TO_HEAP", "contract", "other states in another process"),
    ],
)
def test_the_check_outlives_the_game(faulty, fault, check, message, monkeypatch):
    monkeypatch.setattr("arena.testing.apart.HANG_SECONDS", 0.5)
    with pytest.raises(CheckError) as caught:
        check_game(faulty(fault), games=10)
    assert re.search(message, caught.value.problems[check])


@pytest.mark.slow
def test_the_command_reports_a_crash_and_goes_on(library):
    text = f"""
        from dataclasses import dataclass
        import arena

        @dataclass(frozen=True)
        class Faulty(arena.CompiledGame):
            name, library, min_return, max_return = "faulty", {str(library)!r}, -9, 9
            fault: int = 0
            cards: int = 4
            rare: bool = False
    """
    write(Path("faulty.py"), text)
    done = run_arena("check", f"faulty.py(fault={FAULTS.index('CRASHES')})", "faulty.py")
    assert done.returncode == 1
    assert re.search(r"FAIL  crash: .*apply\(\).*\nfaulty.py\n  ok    contract", done.stdout)
