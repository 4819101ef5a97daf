"""A package's module plays as one. Each bot here plays paper only if its imports are right."""

import shutil
import sys
from pathlib import Path

import pytest

import arena
from helpers import needs, play, write, write_bot

GAME = "rock_paper_scissors"
SANDBOX = pytest.param({"sandbox": True}, marks=needs("bwrap"), id="sandbox")
MODES = [{}, {"in_process": True}, SANDBOX]


def package(root, move, name="mybot"):
    """Its move goes through a relative import, one by name, one in a function, and a data file."""
    top = Path(root, name)
    write(top / "__init__.py", "SEEN = []")
    write(top / "play/__init__.py", "")
    write(top / "data/move.0", str(move))
    write(top / "late.py", "from . import SEEN")
    write(
        top / "tactics.py",
        "from pathlib import Path\nfrom . import SEEN\n"
        "SEEN.append(int(next(Path(__file__).parent.glob('d*/m*')).read_text()))",
    )
    before = f"from .. import tactics\nimport {name}.tactics"
    act = f"from ..late import SEEN; assert {name}.tactics is tactics; return sum(SEEN)"
    return write_bot(top / "play/agent.py", act, before)


def against_rock(agents, **options):
    rock = write_bot(Path("other/rock.py"), "return 0")
    results = play(GAME, {"rock": rock} | agents, **{"sandbox": False} | options)
    assert results.faults().empty
    return (
        results.head_to_head().query("opponent == 'rock'").set_index("agent").mean_return.to_dict()
    )


@pytest.mark.parametrize("options", MODES)
def test_two_packages_of_one_name_are_kept_apart(options):
    agents = {"ada": package("ada", 1), "bo": package("bo", 2)}
    assert against_rock(agents, **options) == {"ada": 1, "bo": -1}
    assert "mybot" not in sys.modules


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, SANDBOX])
def test_a_zipped_package_reads_data_from_where_its_author_ran_it(options):
    write(Path("ada/mybot/__init__.py"), "")
    write(Path("ada/mybot/tactics.py"), "MOVE = int(open('data/move.txt').read())")
    write(Path("ada/data/move.txt"), "1")
    write_bot(Path("ada/mybot/agent.py"), "return MOVE", "from mybot.tactics import MOVE")
    assert against_rock({"ada": shutil.make_archive("ada", "zip", "ada")}, **options) == {"ada": 1}


def test_of_a_zipped_package_the_class_that_builds_on_the_others_plays():
    write(Path("ada/mybot/__init__.py"), "")
    write_bot(Path("ada/mybot/agent.py"), "return self.move")
    write(Path("ada/mybot/final.py"), "from mybot.agent import Bot\nclass Final(Bot): move = 1")
    zipped = shutil.make_archive("ada", "zip", "ada")
    assert against_rock({"ada": zipped}, in_process=True) == {"ada": 1}


@pytest.mark.parametrize("name", ["random", "my-bot.v2"])
def test_a_package_may_have_a_name_that_no_import_could_use(name):
    write(Path(name, "__init__.py"), "")
    write(Path(name, "tactics.py"), "import random\nMOVE = random.choice([1])")
    agent = write_bot(Path(name, "agent.py"), "return MOVE", "from .tactics import MOVE")
    assert against_rock({"ada": agent}, in_process=True) == {"ada": 1}


def test_a_plain_script_beside_an_init_file_stays_plain():
    write(Path("arena/__init__.py"), "raise RuntimeError")
    write(Path("arena/tactics.py"), "MOVE = 1")
    agent = write_bot(Path("arena/ada.py"), "return MOVE", "from tactics import MOVE")
    assert against_rock({"ada": agent}, in_process=True) == {"ada": 1}


@pytest.mark.slow
@pytest.mark.parametrize("options", MODES)
def test_a_change_anywhere_in_the_package_is_a_new_version(options):
    agents = {"ada": package("ada", 1)}
    assert against_rock(agents, out="run", **options) == {"ada": 1}
    write(Path("ada/mybot/data/move.0"), "2")
    assert against_rock(agents, out="run", **options) == {"ada": -1}


@pytest.mark.slow
@needs("bwrap")
def test_entrants_in_one_package_are_not_shown_each_others_files():
    for name in ("__init__", "ada/__init__", "bo/__init__", "bo/secret"):
        write(Path(f"bots/{name}.py"), "")
    write(Path("bots/common.py"), "MOVE = 1")
    before = (
        "import os\nfrom ..common import MOVE\nTOP = os.path.dirname(os.path.dirname(__file__))"
    )
    looks = "return MOVE + any(os.path.exists(f'{TOP}/{k}') for k in ('bo/secret.py', 'cy.py'))"
    agents = {
        "ada": write_bot(Path("bots/ada/agent.py"), looks, before),
        "bo": write_bot(Path("bots/bo/agent.py"), "return MOVE", before),
        "cy": write_bot(Path("bots/cy.py"), "return MOVE", "from .common import MOVE"),
    }
    assert against_rock(agents, sandbox=True) == {"ada": 1, "bo": 1, "cy": 1}
    assert against_rock(agents)["ada"] == -1


def game_in_a_package():
    for name in ("__init__", "env/__init__"):
        write(Path(f"duel/{name}.py"), "")
    write(Path("duel/rules.py"), "def payoff(a, b): return int(a > b) - int(a < b)\nBEST = 2")
    write(
        Path("duel/env/game.py"),
        """
        from gymnasium.spaces import Discrete
        from pettingzoo import ParallelEnv
        from ..rules import payoff
        def both(value): return {"a": value, "b": value}
        class Duel(ParallelEnv):
            metadata, possible_agents = {"name": "duel"}, ["a", "b"]
            render_mode = None
            def observation_space(self, agent): return Discrete(1)
            def action_space(self, agent): return Discrete(3)
            def reset(self, seed=None, options=None):
                self.agents = ["a", "b"]
                return both(0), both({})
            def step(self, actions):
                won, self.agents = payoff(actions["a"], actions["b"]), []
                return both(0), {"a": won, "b": -won}, both(True), both(False), both({})
        """,
    )
    high = write_bot(Path("bots/high.py"), "return BEST", "from duel.rules import BEST")
    inside = write_bot(Path("duel/middle.py"), "return BEST - 1", "from .rules import BEST")
    return "pettingzoo:duel/env/game.py:Duel", [high, inside, write_bot(Path("low.py"), "return 0")]


def ranking(results):
    assert results.faults().empty
    return list(results.leaderboard().agent)


@pytest.mark.slow
@pytest.mark.parametrize("options", MODES)
def test_a_game_in_a_package_is_shared_with_bots_and_versioned(options):
    game, agents = game_in_a_package()
    assert ranking(play(game, agents, out="run", **options)) == ["high", "middle", "low"]
    write(Path("duel/rules.py"), "def payoff(a, b): return int(a < b) - int(a > b)\nBEST = 2")
    assert ranking(play(game, agents, out="run", **options)) == ["low", "middle", "high"]


@pytest.mark.slow
def test_packages_and_a_notebooks_bot_are_sent_to_a_cluster():
    from distributed import LocalCluster
    from nbformat import v4

    game, agents = game_in_a_package()
    cells = ["table = []", agents[2].read_text().replace("0", "table[0]"), "table.append(0)"]
    book = v4.new_notebook(cells=list(map(v4.new_code_cell, cells)))
    agents = [package("ada", 2), agents[1], write(Path("book.ipynb"), v4.writes(book))]
    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        results = arena.round_robin(
            game, agents, deals=2, questions=0, scheduler=cluster.scheduler_address
        )
    assert ranking(results) == ["agent", "middle", "book"]
