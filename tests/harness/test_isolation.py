"""Entrants in real processes of their own."""

import json
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pytest

import arena
from arena.hosting.wire import _plain, _restored
from helpers import ROOT, csv_bytes, is_running, run_arena, wait_until, write, write_bot

ONCE = """
import ctypes, os, subprocess, sys, time
def first_time():
    return not os.path.exists("done") and not open("done", "w").close()
def leave_children():
    for own_session in (False, True):
        child = subprocess.Popen(["sleep", "600"], start_new_session=own_session)
        print(os.getpid(), child.pid, file=open("pids", "a"))
def hog():
    held = []
    while len(held) < 100:
        held.append(b"x" * 10_000_000)
    time.sleep(600)
"""


def play(*agents, game="kuhn_poker", **options):
    return arena.round_robin(game, agents, **{"deals": 6, "workers": 1, "questions": 0} | options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mischief", "status", "cause"),
    [
        ("1 / 0", "error", "ZeroDivisionError"),
        ("sys.exit(0)", "error", "SystemExit"),
        ("os._exit(3)", "crash", "exited with status 3"),
        ("ctypes.string_at(0)", "crash", "Segmentation fault"),
        ("[None for _ in iter(int, 1) if 0]", "timeout", "more than its 2 s"),
        ("hog()", "crash", "more than its 300 MB"),
    ],
)
def test_one_mishap_costs_one_game_and_leaves_no_process(mischief, status, cause):
    write_bot(Path("bot.py"), f"first_time() and (leave_children(), {mischief}); return 1", ONCE)
    results = play("bot.py", "random", move_time=2, memory=300, out="run")
    (fault,) = pd.read_csv("run/faults.csv").itertuples()
    assert (fault.agent, fault.status, cause in fault.cause) == ("bot", status, True)
    games = results.games()
    assert games[games.game_id == fault.game_id]["return"].tolist() == [-2, 2]
    assert games.game_id.nunique() == 12
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


@pytest.mark.parametrize("answer", ["99", "-1", "1.5", "None"])
def test_an_illegal_answer_forfeits(answer):
    write_bot(Path("bot.py"), f"return {answer}")
    faults = play("bot.py", "random", deals=1).faults()
    assert faults.cause.tolist() == [f"played {answer}; the legal actions were (0, 1)"] * 2


def test_a_folder_with_every_kind_of_failed_start_still_gets_a_leaderboard():
    for name, code in {
        "syntax": "def (",
        "empty": "",
        "hangs": "import time; time.sleep(600)",
        "dies": "import os; os.abort()",
    }.items():
        write(Path("bots", f"{name}.py"), code)
    write_bot(
        Path("bots/raises.py"), "return 0\n    def __init__(self): raise OSError('no weights')"
    )
    write_bot(Path("bots/good.py"), "return shared_tools.BET", "import shared_tools")
    write(Path("bots/shared_tools.py"), "BET = 1")
    results = play("bots/", "random", startup_time=2, out="run")
    board = results.leaderboard().set_index("agent")
    assert set(board.index[:2]) == {"good", "random"}
    assert board.games[:2].tolist() == [12, 12]
    assert set(results.faults().status) == {"startup"}
    for label, cause in {
        "syntax": "SyntaxError",
        "empty": "defines no subclass",
        "hangs": "more than its 2 s to import",
        "dies": "Aborted",
        "raises": "no weights",
    }.items():
        assert board.disqualified[label]
        assert cause in board.note[label]
    pairs = results.head_to_head().set_index(["agent", "opponent"])
    assert pairs.loc["raises", "dies"][["wins", "draws", "losses"]].tolist() == [0, 0, 10]
    assert "SyntaxError" in Path("run/logs/syntax.log").read_text()


def test_timeouts_at_one_table_end_an_entrants_tournament():
    write_bot(Path("slow.py"), "time.sleep(600)", "import time")
    results = play("slow.py", "a=random", "b=random", "c=random", move_time=0.05, deals=200)
    board = results.leaderboard()
    assert (board.agent[3], board.faults[3], board.disqualified[3]) == ("slow", 10, True)
    assert board.games[:3].tolist() == [800] * 3


def test_starting_slowly_is_no_loss_on_time():
    write_bot(Path("bot.py"), "time.sleep(0.01); return 1", "import time; time.sleep(3)")
    assert play("bot.py", "random", move_time=1).faults().empty


def test_a_bot_that_warmed_up_torchs_threads_at_import_still_moves():
    warm = "import torch\ntorch.set_num_threads(2)\nbig = torch.ones(400, 400)\n(big @ big).exp()"
    bot = write_bot(Path("warm.py"), "return int((big @ big).exp().sum() < 0)", warm)
    results = arena.round_robin("kuhn_poker", [bot, "random"], deals=1, questions=0, workers=1)
    assert results.faults().empty


@pytest.mark.slow
def test_printing_and_reading_disturb_nothing():
    chatter = "print('x' * 5_000_000); os.write(1, b'y' * 5_000_000)"
    write_bot(Path("loud.py"), f"{chatter}; return len(sys.stdin.read())", "import os, sys")
    done = run_arena(
        "run",
        "--game",
        "kuhn_poker",
        "loud.py",
        "random",
        "--deals",
        2,
        "--questions",
        0,
        "--out",
        "run",
    )
    assert (done.returncode, len(done.stdout + done.stderr) < 1_000) == (0, True)
    assert pd.read_csv("run/faults.csv").empty
    assert 900_000 < Path("run/logs/loud.log").stat().st_size <= 1_000_000


MARKED_CARDS = """
import arena
class HighCard(arena.TreeGame):
    name = "high_card"
    num_players, num_actions, num_features = 2, 2, 1
    min_return, max_return, constant_sum = -1, 1, 0
    max_tree_nodes = 1  # so that every card in memory comes from a deal
    def initial_state(self):
        return Deal(self)
class Deal(arena.State):
    cards, moves = (), 0
    def current_player(self):
        return arena.CHANCE if len(self.cards) < 2 else (0, 1, arena.TERMINAL)[self.moves]
    def chance_outcomes(self):
        return [(rank, 1 / 8) for rank in range(8)]
    def legal_actions(self):
        return (0, 1)
    def apply(self, move):
        if len(self.cards) < 2:
            self.cards += (f"card {move} of seat {len(self.cards)}",)
        else:
            self.moves += 1
    def returns(self):
        if self.moves < 2:
            return 0, 0
        return (1, -1) if self.cards[0] > self.cards[1] else (-1, 1)
    def key(self, seat):
        return "".join(self.cards[seat : seat + 1])
    def features(self, seat):
        return [0]
"""

PROBE = """
import gc, json, re, sys
import arena
def reachable():
    # gc.get_objects() alone would miss frozen objects, numbers and strings.
    stack, seen = [sys.modules, *gc.get_objects()], {}
    for frame in sys._current_frames().values():
        while frame:
            stack += frame.f_locals.values()
            frame = frame.f_back
    while stack:
        if id(each := stack.pop()) not in seen:
            seen[id(each)] = each
            stack += gc.get_referents(each)
    return seen.values()
class Probe(arena.Agent):
    def act(self, obs):
        found = {"seat": self.seat, "own": obs.key, "states": 0, "agents": 0}
        numbers, cards = set(), set()
        for each in reachable():
            kind = type(each)
            if kind is int and 2**48 < each < 2**64:
                numbers.add(each)
            elif kind is str or kind is bytes:
                text = each if kind is str else each.decode("latin-1")
                numbers.update(map(int, re.findall("[0-9]{15,20}", text)))
                cards.update(re.findall("card [0-9] of seat [0-9]", text))
            elif arena.State in kind.__mro__:
                found["states"] += 1
                each.cards = ("b", "a") if self.seat == 0 else ("a", "b")  # a winning deal
            elif arena.Agent in kind.__mro__ and kind is not Probe:
                found["agents"] += 1
        with open("found", "a") as file:
            print(json.dumps(found | {"numbers": [*numbers], "cards": [*cards]}), file=file)
        return 0
"""


@pytest.mark.slow
def test_an_entrant_cannot_reach_its_opponent_or_the_deals():
    """The probe searches its own process's objects, and rigs any state that it finds."""
    write(Path("game.py"), MARKED_CARDS)
    write(Path("probe.py"), PROBE)
    write_bot(Path("rival.py"), "return 0")
    seed = 7_305_918_264_037_561_829

    def run(seed, *options):
        """What the probe found in each seat, and its mean return."""
        with TemporaryDirectory() as out:
            done = run_arena(
                *("run", "probe.py", "rival.py", "--game", "game.py:HighCard", "--seed", seed),
                *("--deals", 1, "--workers", 1, "--questions", 0, "--move-time", 100),
                *("--out", out, *options),
            )
            assert done.returncode == 0, done.stderr
            results = arena.load_results(out)
            assert results.faults().empty
            earned = results.leaderboard().set_index("agent").mean_return["probe"]
        reports = [json.loads(line) for line in Path("found").read_text().splitlines()]
        Path("found").unlink()
        assert sorted(found["seat"] for found in reports) == [0, 1]
        return reports, earned

    # In the referee's process it finds everything, and wins the deal from both seats.
    reports, earned = run(seed, "--in-process")
    assert earned == 1
    for found in reports:
        assert seed in found["numbers"]
        assert any(card.endswith(f"seat {1 - found['seat']}") for card in found["cards"])
        assert min(found["states"], found["agents"]) > 0

    # Isolated, it wins from one seat and loses from the other, as anyone does.
    reports, earned = run(seed)
    assert earned == 0
    for found in reports:
        assert seed not in found["numbers"]
        assert (found["cards"], found["states"], found["agents"]) == ([found["own"]], 0, 0)

    # A number from which the deal follows would be the same in both seats and in a second run, and
    # would change with the seed.
    held = [set(found["numbers"]) for found in reports + run(seed)[0]]
    assert set.intersection(*held) <= set(run(seed + 1)[0][0]["numbers"])


def test_tampering_with_classes_generators_and_observations_changes_no_game():
    honest = "return self.rng.integers(2) if random.random() < 0.5 else 1"
    write_bot(Path("victim.py"), honest, "import random")
    tamper = """
    import random, numpy
    def tamper(obs):
        for cls in arena.Agent.__subclasses__() + arena.Policy.__subclasses__():
            if cls is not Bot:
                cls.act = cls.probabilities = None
        random.seed(0), numpy.random.seed(0)
        obs.legal[:], obs.features[:] = False, 7
    """
    played = []
    for act in ("return 1", "tamper(obs); return 1"):
        write_bot(Path("bot.py"), act, tamper)
        played.append(play("bot.py", "victim.py", "random", deals=50).games())
    pd.testing.assert_frame_equal(*played)


def test_no_process_serves_two_seatings_and_all_see_the_environment(monkeypatch):
    monkeypatch.setenv("BOT_NOTES", "notes")
    note = "print(os.getpid(), self.seat, len(SEEN), file=open(os.environ['BOT_NOTES'], 'a'))"
    write_bot(Path("bot.py"), f"{note}; SEEN.append(obs.key); return 1", "import os; SEEN = []")
    play("bot.py", "a=random", "b=random", deals=5)
    notes = pd.read_csv("notes", sep=" ", names=["pid", "seat", "seen"]).groupby("pid")
    assert notes.seat.nunique().tolist() == [1] * 4
    assert notes.seen.agg(list).tolist() == [list(range(5))] * 4


READER = """
import hashlib, arena, numpy as np
def pick(obs, salt):
    text = repr((obs.seat, obs.key, obs.view, obs.features.tolist(), obs.legal.tolist(), salt))
    return obs.legal_actions[hashlib.sha256(text.encode()).digest()[0] % len(obs.legal_actions)]
class Reader(arena.Agent):
    last = None
    def reset(self):
        self.salt = self.rng.random()
    def act(self, obs):
        return pick(obs, (self.salt, self.last))
    def finish(self, obs, returns):
        self.last = obs.key, obs.view, returns
class Plain(arena.Agent):
    def act(self, obs):
        return pick(obs, self.rng.random())
class Batched(arena.Policy):
    def probabilities(self, batch):
        rows = batch.legal * (1.0 + np.abs(batch.features).sum(axis=1, keepdims=True) % 3)
        rows[range(len(batch)), [pick(obs, 0) for obs in batch]] += 5
        return rows / rows.sum(axis=1, keepdims=True)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "deals"),
    [
        ("leduc_poker", 120),
        ("lost_cities(max_turns=6)", 3),
        ("matching_pennies(players=3, rounds=2)", 3),
        (f"{ROOT}/tests/helpers.py:TwoSteps", 5),
        (f"{ROOT}/tests/helpers.py:Boxed", 5),
    ],
    ids=lambda value: str(value).rpartition("/")[2],
)
def test_a_well_behaved_entrant_gets_the_same_results_in_process(game, deals):
    write(Path("bots.py"), READER)
    agents = [f"{name}=bots.py:{name}" for name in ("Reader", "Plain", "Batched")]
    for out in ("in", "apart"):
        results = play(
            *agents,
            "random",
            game=game,
            deals=deals,
            questions=300,
            in_process=out == "in",
            out=out,
        )
        assert results.faults().empty
    assert csv_bytes("in") == csv_bytes("apart")


def test_a_policy_is_asked_in_batches():
    write(
        Path("bot.py"),
        """
        import arena
        class Bot(arena.Policy):
            def probabilities(self, batch):
                print(len(batch), file=open("sizes", "a"))
                return batch.legal / batch.legal.sum(axis=1, keepdims=True)
        """,
    )
    play("bot.py", "random", game="lost_cities(max_turns=9)", deals=100)
    # The check of its batches comes first. The 9 turns have 2 moves each, and the last has 1.
    assert Path("sizes").read_text().split()[-17:] == ["100"] * 17


class Suit(Enum):
    HEARTS = 1


@dataclass(frozen=True)
class Card:
    suit: Suit
    marks: frozenset


def test_views_of_many_shapes_cross_unchanged():
    view = {"cards": [Card(Suit.HEARTS, frozenset([1]))], (1, 2): (np.float32(0.5), None, {b"x"})}
    assert repr(_restored(_plain(view))) == repr(view)
    assert _restored(_plain(np.eye(2)[::-1])).tolist() == [[0, 1], [1, 0]]
    with pytest.raises(arena.ArenaError, match="holds a range"):
        _plain(range(3))


def test_a_view_class_from_the_games_helper_crosses(tmp_path):
    write(
        Path("game_views.py"), "import collections\nView = collections.namedtuple('View', 'seen')"
    )
    source = (ROOT / "tests/helpers.py").read_text()
    view = "    def view(self, seat):\n        return View(Counter('aa'))\n\n    def features("
    imports = "from collections import Counter\nfrom game_views import View\n"
    write(Path("game.py"), imports + source.replace("    def features(", view))
    write_bot(Path("bots/bot.py"), "return obs.view.seen['a'] - 1 - obs.view.seen['b']")
    assert play("bots/bot.py", "random", game="game.py:TwoSteps").faults().empty


def test_helpers_import_late_and_unpickle_as_in_a_script():
    write(Path("bots/deep.py"), "class Model: bet = 1")
    write(Path("bots/shallow.py"), "def load():\n    import deep\n    return deep.Model()")
    act = "return pickle.loads(pickle.dumps(shallow.load())).bet"
    write_bot(Path("bots/bot.py"), act, "import pickle, shallow")
    assert play("bots/bot.py", "random").faults().empty


def test_an_entrant_gets_a_clean_slate_once_its_package_is_there(monkeypatch):
    write_bot(Path("bots/needy.py"), "return 1", "import needed_package")
    write(Path("bots/damaged/checkpoint.json"), "{")
    assert play("bots", "random", out="run").leaderboard().disqualified.sum() == 2
    monkeypatch.syspath_prepend(write(Path("site/needed_package.py"), "").parent.resolve())
    board = play("bots", "random", out="run").leaderboard().set_index("agent")
    assert board.faults.to_dict() == {"needy": 0, "random": 0, "damaged": 20}


def test_a_slow_entrant_and_the_caller_get_all_their_cores_back():
    cores = psutil.Process().cpu_affinity()
    act = "time.sleep(0.2); print(cores(), file=open('cores', 'a')); return 1"
    write_bot(
        Path("bot.py"), act, "import psutil, time\ncores = lambda: psutil.Process().cpu_affinity()"
    )
    play("bot.py", "random", deals=1)
    assert Path("cores").read_text().splitlines() == [str(cores)] * 2
    assert psutil.Process().cpu_affinity() == cores
