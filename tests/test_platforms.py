"""The paths for macOS and Windows, forced on this system."""

from pathlib import Path

import pandas as pd
import pytest

from helpers import csv_bytes, is_running, run_arena, wait_until, write, write_bot, write_program

pytestmark = pytest.mark.slow

# The libraries that choose by the real system are imported first, and keep what they need.
WITHOUT_POSIX = """
    import os, select, signal, socket, sys, warnings
    import filelock, loky, psutil

    for name in ("fcntl", "resource", "termios", "arena_kernels.exchange"):
        sys.modules[name] = None
    for module, names in {
        os: "fork register_at_fork killpg getpgid getpgrp setpgid setsid waitid getuid sysconf "
            "sched_getaffinity sched_setaffinity statvfs O_NOFOLLOW",
        signal: "SIGKILL SIGSTOP SIGCONT SIGUSR2 SIGALRM setitimer",
        select: "poll",
        socket: "send_fds recv_fds",
    }.items():
        for name in names.split():
            delattr(module, name)
    warnings.filterwarnings("error", category=EncodingWarning, module="arena")
"""
RUN = "run", "--game", "kuhn_poker", "--deals", 120


def on_windows(*arguments):
    """With none of POSIX's calls, and with a console and files that are not UTF-8 by default."""
    site = write(Path("site/sitecustomize.py"), WITHOUT_POSIX).parent.resolve()
    settings = {"PYTHONIOENCODING": "ascii", "PYTHONWARNDEFAULTENCODING": "1"}
    return run_arena(*arguments, ARENA_PLATFORM="win32", PYTHONPATH=str(site), **settings)


def on_macos(*arguments):
    return run_arena(*arguments, ARENA_PLATFORM="darwin")


def test_the_main_job_gives_the_same_files_on_every_system():
    write_bot(Path("bots/mixed.py"), "return self.rng.choice(obs.legal_actions)")
    write_bot(Path("bots/Zoë.py"), "return 9 if self.rng.random() < 0.01 else 1")
    for name, run in {"linux": run_arena, "macos": on_macos, "windows": on_windows}.items():
        done = run(*RUN, "bots", "cfr_plus", "mmd(iterations=2)", "--out", name)
        assert done.returncode == 0, done.stderr
        assert done.stderr.count("with no limit on time or memory") == (name == "windows")
    assert csv_bytes("windows") == csv_bytes("macos") == csv_bytes("linux")


@pytest.mark.parametrize(
    "command",
    [
        "check kuhn_poker",
        "check mine.py --game kuhn_poker",
        "exploit mine.py --game kuhn_poker",
        "train deep_cfr --game kuhn_poker --iterations 2 --out trained",
        "study study.toml",
        "run --game kuhn_poker --game leduc_poker mine.py random --deals 5 --live",
    ],
)
def test_the_other_commands_need_no_posix(command):
    write_bot(Path("mine.py"), "return 1")
    write(Path("study.toml"), 'games = "kuhn_poker"\ntrainers = "dcfr"\nseeds = 1\niterations = 2')
    done = on_windows(*command.split())
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("asked", [["--move-time", 1], ["--clock", 5], ["--sandbox"], ["program"]])
def test_what_windows_cannot_enforce_is_refused(asked):
    write_program(Path("program"), "play(0)")
    done = on_windows(*RUN, write_bot(Path("mine.py"), "return 1"), "random", *asked)
    assert (done.returncode, "WSL" in done.stderr) == (2, True), done.stderr


def test_without_proc_faults_are_contained_and_children_are_ended():
    write_bot(Path("bots/crashes.py"), "os.abort()", "import os")
    child = "subprocess.Popen(['sleep', '600'], start_new_session=True).pid"
    hang = f"open('{Path.cwd()}/child', 'w').write(str({child})); time.sleep(600)"
    write_bot(Path("bots/hangs.py"), hang, "import subprocess, time")
    options = "--deals", 1, "--move-time", 0.5, "--out", "run"
    done = on_macos("run", "--game", "kuhn_poker", "bots", "random", *options)
    assert done.returncode == 0, done.stderr
    faults = pd.read_csv("run/faults.csv")
    assert set(zip(faults.agent, faults.status, strict=True)) == {
        ("crashes", "crash"),
        ("hangs", "timeout"),
    }
    wait_until(lambda: not is_running(Path("child").read_text()))
