"""Isolated entrants forfeit only for what they did, and their logs say what that was."""

import errno
import os
import resource
import signal
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import arena
from arena.hosting import hosts as hosts_module
from arena.hosting.connections.contract import Limits
from arena.hosting.processes.logs import Logs
from arena.hosting.python.first_server import ForkServer
from arena.training.entrants import host_entrant
from helpers import ROOT, is_running, wait_until, write, write_bot

GAME = arena.load_game("kuhn_poker")


def play(*agents, game=GAME, **options):
    return arena.round_robin(game, agents, **{"deals": 2, "workers": 1, "questions": 0} | options)


def move(connection):
    agent = connection.spawn(0, 1)
    agent.reset(0)
    return agent.act(GAME.tree().batch()[0])


def test_processes_that_are_killed_while_idle_are_started_afresh():
    note = "print(os.getpid(), os.getppid(), psutil.Process().parent().ppid(), file=open('p', 'w'))"
    write_bot(Path("bot.py"), f"{note}; return 1", "import os, psutil")
    label, hosts = host_entrant("bot.py", GAME, Limits())
    with hosts, closing(hosts[label].connect()) as connection:
        for generations in (1, 2, 3):  # the worker, the entrant's fork server, and the first
            assert move(connection) == 1
            pids = Path("p").read_text().split()[:generations]
            for pid in pids:
                os.kill(int(pid), signal.SIGKILL)
            wait_until(lambda: not any(map(is_running, pids)))  # noqa: B023
        assert move(connection) == 1


def test_orphans_end_with_their_worker_and_leave_no_zombies():
    daemon = "subprocess.run('setsid sleep 600 & echo $! >> p; true & echo $! >> p', shell=True)"
    write_bot(Path("bot.py"), f"{daemon}; return 1", "import subprocess")
    label, hosts = host_entrant("bot.py", GAME, Limits())
    with hosts:
        with closing(hosts[label].connect()) as connection:
            move(connection)
        assert [psutil.pid_exists(int(pid)) for pid in Path("p").read_text().split()] == [False] * 2


@pytest.mark.slow
def test_pools_work_wherever_they_are_made_and_however_few_entrants_stay_loaded(monkeypatch):
    monkeypatch.setattr(hosts_module, "MAX_LOADED", 2)
    head = "import multiprocessing\nfrom concurrent.futures import *\n"
    for name, pool in {
        "processes": "POOL = multiprocessing.get_context('fork').Pool(1)",
        "unused": "POOL = ProcessPoolExecutor(1, multiprocessing.get_context('fork'))",
        "threads": "POOL = ThreadPoolExecutor(1); POOL.submit(int).result()",
    }.items():
        write_bot(Path("bots", f"{name}.py"), "return sum(POOL.map(abs, [-1]))", head + pool)
    act = "with multiprocessing.get_context('fork').Pool(1) as pool: return pool.apply(abs, [-1])"
    write_bot(Path("bots/late.py"), act, head)
    assert play("bots/").faults().empty


def test_each_fork_reads_on_from_where_the_import_left_a_file():
    Path("moves.txt").write_text("910")
    write_bot(Path("bot.py"), "return int(F.read(1))", "F = open('moves.txt', 'rb', 0); F.read(1)")
    label, hosts = host_entrant("bot.py", GAME, Limits())
    with hosts, closing(hosts[label].connect()) as one, closing(hosts[label].connect()) as other:
        assert [move(each) for each in (one, other, one, other)] == [1, 1, 0, 0]


@pytest.mark.slow
def test_a_log_has_tracebacks_and_stacks_however_much_was_printed():
    head = """
    import ctypes, multiprocessing, os, time
    def stuck_here(): time.sleep(600)
    def fails_here(): return {}["\\x1b[31m"]
    def crashes_here():
        multiprocessing.get_context("fork").Process(target=stuck_here).start()
        ctypes.string_at(0)
    def mishap():
        print("x" * 1_200_000)
        for each in (stuck_here, fails_here, crashes_here):
            if not os.path.exists(each.__name__):
                open(each.__name__, "w").close()
                each()
    """
    write_bot(Path("bot.py"), "mishap(); return 1", head)
    faults = play("bot.py", "random", move_time=1.5, out="run").faults()
    assert sorted(faults.status) == ["crash", "error", "timeout"]
    log = Path("run/logs/bot.log").read_text()
    assert len(log) < 1_020_000
    assert all(f"in {name}_here" in log for name in ("stuck", "fails", "crashes"))
    write_bot(Path("bot.py"), "print('second'); return 1")
    play("bot.py", "random", move_time=1.5, out="run")
    assert set(Path("run/logs/bot.log").read_text().split()) == {"second"}


def test_an_entrants_text_cannot_act_on_the_terminal(capsys):
    class Shouts(arena.Agent):
        def act(self, obs):
            raise ValueError("\x1b[2J\udce9")

    assert set(play(Shouts, "random").faults().cause) == {"ValueError: \\x1b[2J\\udce9"}
    capsys.readouterr()
    Logs(None).add({"bot": "\x1b]0;title\x07\x9b\tü\n".encode()})
    assert capsys.readouterr().err == "\\x1b]0;title\\x07\\x9b\tü\n"


@pytest.mark.slow
def test_a_low_limit_on_open_files_is_raised():
    for number in range(20):
        write_bot(Path("bots", f"{number}.py"), "return 1")
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 30, before[1]))
    try:
        assert play("bots/", deals=1, gauntlet="0").faults().empty
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_running_out_of_processes_stops_the_run_and_names_the_limit(monkeypatch):
    monkeypatch.setattr(ForkServer, "prepare", lambda self: None)
    monkeypatch.setattr(ForkServer, "fork", lambda self, arguments, files: -errno.EAGAIN)
    with pytest.raises(OSError, match="ulimit -u"):
        play(write_bot(Path("bot.py"), "return 1"), "random")


@pytest.mark.slow
def test_the_tree_is_not_charged_to_entrants_nor_built_for_each():
    heavy = """
    import functools, os, time
    @functools.cache
    def weight():
        print(os.getpid(), file=open("builds", "a"))
        time.sleep(1.5 * (os.getpid() != {referee}))
        return b"x" * 200_000_000 * (os.getpid() != {referee})
    class Heavy(TwoSteps):
        def tree(self):
            weight()
            return super().tree()
    """
    game = write(Path("game.py"), heavy.format(referee=os.getpid()))
    write(game, (ROOT / "tests/helpers.py").read_text() + game.read_text())
    uniform = "def probabilities(self, batch): return batch.legal / batch.legal.sum(1)[:, None]"
    for name in "abcd":
        write(Path("bots", f"{name}.py"), f"import arena\nclass Bot(arena.Policy):\n {uniform}")
    results = play("bots/", game="game.py:Heavy", memory=190, startup_time=1, move_time=0.4)
    assert results.leaderboard().method.tolist() == ["exact"] * 4
    assert len(Path("builds").read_text().split()) == 3  # the referee, the first bot, and the rest
