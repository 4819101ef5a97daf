"""The two ways to install that do not use the checkout. Each compiles the kernels, unoptimised."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

from helpers import ROOT, write_bot


def call(*command, **environment):
    quick = {"ARENA_QUICK_BUILD": "1", **environment}
    done = subprocess.run(command, env=os.environ | quick, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository with the working tree's files, less those that git ignores."""
    listed = call("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    folder = tmp_path / "source"
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
        call(*git, *arguments)
    return folder


def install_and_play(requirement, source, **environment):
    """The new environment borrows our dependencies, but not our editable install."""
    venv.create("env")
    (site,) = Path("env").glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-deps", "--no-build-isolation", "--ignore-installed"
    call("env/bin/python", "-m", "pip", "install", *options, requirement, **environment)
    shutil.rmtree(source)
    where = call("env/bin/python", "-c", "import arena_plugins; print(arena_plugins.__file__)")
    assert Path(where.strip()).is_relative_to(site.resolve())
    headers = call("env/bin/python", "-c", "import arena; print(arena.get_include())").strip()
    assert all(Path(headers, f"arena_game.{suffix}").is_file() for suffix in ("h", "pxd"))
    agents = "random", "cfr_plus", "mmd(iterations=2)", write_bot(Path("mine.py"), "return 1")
    shown = call("env/bin/arena", "run", "--game", "leduc_poker", *agents, **environment)
    board = pd.read_csv("runs/leduc_poker/leaderboard.csv", index_col="agent")
    assert (len(board), board["faults"].sum()) == (4, 0)
    return shown


def test_a_manylinux_wheel_from_the_sdist_plays_with_no_compiler(source):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", source)
    tools = sysconfig.get_path("scripts")
    call("auditwheel", "repair", *Path("dist").glob("*.whl"), PATH=tools)
    (wheel,) = Path("wheelhouse").glob("*manylinux*.whl")
    assert "2.3736" in install_and_play(wheel, source, PATH=str(Path("env/bin").resolve()))


def test_an_install_from_a_git_url_runs_a_tournament(source):
    assert "2.3736" in install_and_play(f"git+{source.as_uri()}", source)
