import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import arena
from arena.testing import CheckError, check_agent
from helpers import is_running, needs, play, run_arena, write, write_program

LAST = "play(m['legal_actions'][-1])"
COUNTS = (
    "count += 1; play(m['legal_actions'][(count + m['view']['rank']) % len(m['legal_actions'])])"
)


class Twin(arena.Agent):
    count = 0

    def act(self, obs):
        self.count += 1
        return obs.legal_actions[(self.count + obs.view.rank) % len(obs.legal_actions)]


@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"clock": "60+1"}])
def test_a_program_and_its_python_twin_give_the_same_games(options):
    write_program(Path("bot"), COUNTS, "count = 0")
    program = play("leduc_poker", {"a": "bot", "b": "random"}, deals=230, **options)
    twin = play("leduc_poker", {"a": Twin, "b": "random"}, deals=230)
    pd.testing.assert_frame_equal(program.games(), twin.games())


def test_the_messages():
    write(
        Path("spy.py"),
        """
        import json, os, sys
        for line in sys.stdin:
            print(line, end="", file=open(f"seen-{os.getpid()}", "a"))
            kind = json.loads(line)["type"]
            if kind == "hello":
                print('{"ready": true, "features": true, "name": "spy"}', flush=True)
            if kind == "act":
                print('\\n{"note": 1, "action": 1}\\r', flush=True)
        """,
    )
    spec = f'program(command="{sys.executable} spy.py")'
    assert play("kuhn_poker", {"a": spec, "b": "random"}, deals=1, move_time=3).faults().empty
    lives = [list(map(json.loads, each.read_text().splitlines())) for each in Path().glob("seen-*")]
    (seen,) = [life for life in lives if life[1:] and life[1]["seat"] == 0]
    assert seen[0] == {
        "type": "hello", "protocol": 1, "game": "kuhn_poker", "num_players": 2, "num_actions": 2
    }  # fmt: skip
    _, reset, act, finish = seen
    assert (reset["type"], reset["seat"]) == ("reset", 0)
    assert 0 <= reset["seed"] < 2**31
    card = act["view"]["card"]
    assert len(act.pop("features")) == 11
    assert act == {
        "type": "act",
        "legal_actions": [0, 1],
        "action_names": ["pass", "bet"],
        "key": f"p0 {card}",
        "view": {"card": card, "history": [], "pot": 2},
        "time_left": 3,
    }
    assert (finish["type"], sum(finish["returns"])) == ("finish", 0)
    assert seen[-1]["type"] == "finish"


@pytest.mark.parametrize(
    ("game", "names"),
    [("openspiel:leduc_poker", ["Call", "Raise"]), ("openspiel:connect_four", ["x0", "x1"])],
)
def test_actions_have_openspiels_names(game, names):
    write_program(Path("bot"), "print(m['action_names'][:2], file=sys.stderr); " + LAST)
    play(game, {"a": "bot", "b": "random"}, deals=1, out="run")
    assert Path("run/logs/a.log").read_text().splitlines()[0] == str(names)


@pytest.mark.parametrize(
    ("act", "status", "cause"),
    [
        ("say('thinking...')", "illegal", "'thinking...'"),
        ("say('[1]')", "illegal", "'[1]'"),
        ("play(True)", "illegal", "true"),
        ("play('1')", "illegal", '"1"'),
        ("play(7)", "illegal", "played 7"),
        ("say('[' * 100000)", "illegal", "[[["),
        ("os.write(1, b'\\xff\\0\\n')", "illegal", "\\x00"),
        ("os.write(1, b'{\"action\": 1}\\n' * 2)", "illegal", "without being asked"),
        ("[os.write(1, b'x' * 9999) for _ in iter(int, 1)]", "illegal", "more than 1,000,000"),
        ("[say('') for _ in iter(int, 1)]", "timeout", "0.2 s"),
        ("os.write(1, b'{\"action\": 1}')", "timeout", "no end of line"),
        ("pass", "timeout", "0.2 s"),
        ("1 / 0", "crash", "ZeroDivisionError"),
        ("os.abort()", "crash", "Abort"),
    ],
)
def test_bad_output_is_that_entrants_fault(act, status, cause):
    write_program(Path("bot"), act)
    seconds = 0.2 if status == "timeout" else 30
    faults = play("kuhn_poker", {"a": "bot", "b": "random"}, deals=1, move_time=seconds).faults()
    assert list(zip(faults["agent"], faults["status"], strict=True)) == [("a", status)] * 2
    assert cause in faults["cause"][0]


def test_it_plays_on_after_a_fault():
    write_program(Path("bot"), "say('oops') if m['view']['card'] == 0 else play(1)")
    games = play("kuhn_poker", {"a": "bot", "b": "random"}, deals=8).games()
    own = games[games["agent"] == "a"]
    assert set(own["status"]) == {"ok", "illegal"}
    first_seat = "".join(status[0] for status in own["status"][own["seat"] == 0])
    assert "io" in first_seat


@pytest.mark.slow
def test_a_slow_start_is_not_charged_to_the_first_move():
    write_program(Path("bot"), LAST, "time.sleep(1.2)")
    assert play("kuhn_poker", ["bot", "random"], deals=1, clock="1+0").faults().empty


@pytest.mark.slow
def test_a_folder_is_built_once_for_each_version(tmp_path):
    write_program(Path("bots/ada"), LAST)
    build = f"build = ['sh', '-c', 'echo >> {tmp_path}/builds; cp bot.py made.py']\n"
    write(Path("bots/ada/bot.toml"), f"{build}run = '{sys.executable} made.py'")
    for _ in range(2):
        first = play("kuhn_poker", ["bots/", "random"], deals=200, workers=2, out="run")
    assert (first.faults().empty, Path("builds").read_text()) == (True, "\n")
    assert not Path("bots/ada/made.py").exists()
    write(Path("bots/ada/bot.py"), Path("bots/ada/bot.py").read_text().replace("[-1]", "[0]"))
    second = play("kuhn_poker", ["bots/", "random"], deals=200, out="run")
    assert Path("builds").read_text() == "\n\n"
    assert not first.games().equals(second.games())


def test_a_command_is_a_new_version_when_a_file_that_it_uses_changes():
    write_program(Path("bot"), "play(choice)", "sys.path.append('bot'); from lib import choice")
    agents, means = {"a": f'program(command="{sys.executable} -B bot/bot.py")', "b": "random"}, []
    for choice in (0, 1):
        write(Path("bot/lib.py"), f"choice = {choice}")
        board = play("kuhn_poker", agents, deals=200, out="run").leaderboard().set_index("agent")
        means.append(board["mean_return"]["a"])
    assert means[0] < -0.3 < 0.2 < means[1]


def test_broken_folders_among_many_only_forfeit():
    write_program(Path("bots/good"), LAST)
    write_program(Path("bots/chatty"), LAST, "say('Starting up')")
    write(Path("bots/typo/bot.toml"), "rnu = 'x'")
    write(Path("bots/absent/bot.toml"), "run = './bot'")
    write(Path("bots/shell/bot.toml"), "run = 'make && ./bot'")
    write(
        Path("bots/unbuilt/bot.toml"), "run = 'x'\nbuild = ['sh', '-c', 'echo error: no; exit 3']"
    )
    faults = play("kuhn_poker", ["bots/", "random"], deals=1).faults()
    causes = faults.groupby("agent")["cause"].first()
    expected = {
        "absent": "cannot run ./bot",
        "chatty": "'Starting up'",
        "shell": "no shell",
        "typo": 'Did you mean "run"',
        "unbuilt": "status 3; 'error: no'",
    }
    assert list(causes.index) == list(expected)
    assert all(text in causes[label] for label, text in expected.items()), causes


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("program(command='no-such-program')", "not found"),
        ("program(command='')", "give a command"),
        ("program(comand='x')", "command"),
        ("uci(command='sh')", "plays openspiel:chess"),
    ],
)
def test_a_mistake_in_a_spec_is_the_users(spec, message):
    with pytest.raises(arena.ArenaError, match=message):
        play("kuhn_poker", [spec, "random"])


def test_its_children_count_towards_its_memory_and_end_with_it(tmp_path):
    children = f"""
    for _ in range(3):
        if not os.fork():
            os.setsid()
            print(os.getpid(), file=open("{tmp_path}/pids", "a"))
            held = b"x" * 70_000_000
            time.sleep(100)
    """
    write_program(Path("bot"), "time.sleep(20)", children)
    faults = play("kuhn_poker", ["bot", "random"], deals=1, memory=150, move_time=30).faults()
    assert all("150 MB" in cause for cause in faults["cause"])
    assert len(faults) == 2
    assert not any(map(is_running, Path("pids").read_text().split()))


@pytest.mark.slow
def test_sampled_exploitability_and_load_agent():
    write_program(Path("bot"), LAST)
    # Against one that always bets or calls, each seat wins 2, 0 and -1 with the three cards.
    found = arena.exploitability("kuhn_poker", "bot", questions=3_000)
    assert (found.method, found.exploitability) == ("sampled", pytest.approx(1 / 3))
    obs = arena.load_game("kuhn_poker").tree().batch()[0]
    assert arena.load_agent("bot", "kuhn_poker").act(obs) == 1


def test_check_says_what_to_fix():
    write_program(Path("bot"), "play(os.urandom(1)[0] % 2)")
    with pytest.raises(CheckError, match="seed that comes with each reset"):
        check_agent("bot", "kuhn_poker")


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=needs("bwrap"))])
@pytest.mark.parametrize(
    "language",
    [
        pytest.param("cpp", marks=needs("g++")),
        pytest.param("java", marks=needs("javac")),
        pytest.param("rust", marks=needs("rustc")),
        pytest.param("javascript", marks=needs("node")),
    ],
)
def test_each_starter_bot_builds_and_passes_the_check(language, sandbox):
    assert run_arena("new", "starter", "--language", language).returncode == 0
    assert "repeatable" in check_agent("starter", "leduc_poker", games=20, sandbox=sandbox)


@pytest.mark.parametrize("act", ["pass", "open('note', 'w').close()", "os.remove('bot.toml')"])
def test_every_life_starts_in_a_folder_as_it_was_built(act):
    """It plays an illegal move if it finds anything else."""
    look = f"clean = sorted(os.listdir()) == ['bot.py', 'bot.toml']\n{act}"
    bot = write_program(Path("bot"), "play(0 if clean else 9)", look)
    assert play("kuhn_poker", [bot, "random"], deals=250).faults().empty
