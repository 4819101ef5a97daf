import json
import subprocess
import sys
from pathlib import Path
from shutil import copytree

import pandas as pd
import pytest

from helpers import ROOT, run_arena, write

PLUGIN = """
import arena
class Low(arena.Agent):
    def act(self, obs):
        return obs.legal_actions[0]
@arena.hookimpl
def {hook}(register):
    register("{name}", {factory})
"""


def install(module, code, entry_point=None):
    write(Path("site", f"{module}.py"), code)
    info = Path("site", f"{module}-1.0.dist-info")
    write(info / "METADATA", f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    write(info / "entry_points.txt", f"[arena]\n{entry_point or module} = {module}\n")


def plugin(name, factory="Low", hook="arena_register_agents"):
    return PLUGIN.format(name=name, factory=factory, hook=hook)


@pytest.mark.slow
def test_the_example_plugin_installs_and_plays(tmp_path):
    source = copytree(ROOT / "examples/bully", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", source], check=True, capture_output=True)
    done = run_arena(
        "run", "--game", "leduc_poker", "bully", "random", "--out", "run", PYTHONPATH="site"
    )
    assert done.returncode == 0, done.stderr
    board = pd.read_csv("run/leaderboard.csv", index_col="agent")
    assert board.exploitability["bully"] == pytest.approx(2.366666666667)
    assert board.exploitability_method.to_dict() == {"bully": "sampled", "random": "exact"}


@pytest.mark.slow
def test_broken_plugins_are_named_and_stop_nothing():
    install("lacks", "import not_installed_anywhere")
    install("exits", "import sys; print('bye'); sys.exit(0)")
    install("twin_a", plugin("first"), "twin")
    install("twin_b", plugin("second"), "twin")
    install("usurper", plugin("random"))
    install("misspelt", plugin("lost", hook="arena_register_agent"))
    install("lazy", plugin("later", "'not_installed_anywhere:Bot'"))
    listing = json.loads(run_arena("list", "--json", PYTHONPATH="site").stdout)
    agents = {agent["name"]: agent["distribution"] for agent in listing["agents"]}
    assert (agents["first"], agents["second"], agents["random"]) == (
        "twin_a",
        "twin_b",
        "agent-arena",
    )
    causes = {problem["distribution"]: problem["cause"] for problem in listing["broken"]}
    assert causes.keys() == {"lacks", "exits", "twin_b", "usurper", "misspelt"}
    assert "not_installed_anywhere" in causes["lacks"]
    game = "--game", "kuhn_poker"
    assert run_arena("run", *game, "first", "second", PYTHONPATH="site").returncode == 0
    failed = run_arena("exploit", *game, "later", PYTHONPATH="site")
    assert (failed.returncode, "not_installed_anywhere" in failed.stderr) == (2, True)


@pytest.mark.slow
def test_a_built_in_that_came_after_a_release_yields_its_name():
    install("older", plugin("pcfr_plus"), "pcfr_plus")
    done = run_arena("exploit", "pcfr_plus", "--game", "kuhn_poker", "--json", PYTHONPATH="site")
    assert json.loads(done.stdout)["nash_conv"] == pytest.approx(2)  # it always passes
    assert "hides the built-in" in done.stderr
