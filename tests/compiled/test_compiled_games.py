"""A third party's compiled game, built outside the checkout, gets all that a built-in one gets."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import api_test

import arena
from arena.testing import check_game
from helpers import ROOT, csv_bytes, needs, run_arena, write, write_bot

pytestmark = needs("cc", "c++")

PAGE = (ROOT / "docs" / "tutorial-compiled.md").read_text(encoding="utf-8")


def blocks(language):
    found = re.findall(r"```(\w*)\n(.*?)```", PAGE, re.DOTALL)
    return [text for kind, text in found if kind == language]


def build_the_tutorial(folder, old="", new=""):
    """With the page's own command."""
    write(folder / "dice.c", blocks("c")[0].replace(old, new))
    if not (folder / "dice.py").exists():
        write(folder / "dice.py", blocks("python")[0])
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(blocks("sh")[0], shell=True, cwd=folder, env=os.environ | path, check=True)
    return folder / "dice.py"


@pytest.fixture(scope="module")
def dice(tmp_path_factory):
    return build_the_tutorial(tmp_path_factory.mktemp("dice"))


@pytest.fixture(scope="module")
def nim(tmp_path_factory):
    path = tmp_path_factory.mktemp("nim") / "nim.so"
    flags = "-std=c++11", "-pedantic-errors", "-shared", "-fPIC", f"-I{arena.get_include()}"
    subprocess.run(["c++", *flags, Path(__file__).with_name("nim.cpp"), "-o", path], check=True)

    @dataclass(frozen=True)
    class Nim(arena.CompiledGame):
        name, library, min_return, constant_sum = "nim", path, -1, 0
        max_return = property(lambda self: self.seats - 1)
        seats: int = 2
        stones: int = 7
        size: int = 2

    return Nim


def test_finding_the_header_imports_no_library():
    code = "import arena, sys; print(arena.get_include(), 'numpy' in sys.modules)"
    folder, imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert imported == "False"
    assert {"arena_game.h", "arena_game.pxd"} <= {path.name for path in Path(folder).iterdir()}


def test_the_tutorials_game_has_the_tree_of_the_built_in_one(dice):
    own, built_in = (arena.load_game(f"{name}(sides=4)").tree() for name in (dice, "liars_dice"))
    for name, array in built_in.flat.arrays.items():
        assert np.array_equal(own.flat.arrays[name], array), name
    assert np.array_equal(own.batch().features, built_in.batch().features)
    assert [seen.key for seen in own.batch()] == [seen.key for seen in built_in.batch()]


def test_it_is_searched_and_played_as_the_built_in_one_is(dice):
    agents = "ismcts(simulations=30)", "random"
    own, built_in = (
        arena.round_robin(f"{name}(sides=4)", agents, deals=30, in_process=True, workers=1).games()
        for name in (dice, "liars_dice")
    )
    assert own["return"].std() > 0
    assert own["return"].equals(built_in["return"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_has_a_pettingzoo_environment(dice):
    api_test(arena.load_game(str(dice)).env(), num_cycles=30)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["mmd", "nfsp", "deep_cfr", "ppo"])
def test_a_network_learns_it_as_it_does_the_built_in_one(dice, trainer):
    found = []
    for name in (dice, "liars_dice"):
        game = arena.load_game(f"{name}(sides=2)")
        policy = arena.train(trainer, game, iterations=2, preset="base")
        found.append(arena.exploitability(game, policy).exploitability)
    assert found[0] == found[1]


@pytest.mark.parametrize("size", [2, 259, 65_536])
def test_a_game_of_perfect_information_needs_four_functions(nim, size):
    """Whoever faces a multiple of 3 loses, so from 7 stones seat 0 wins, by taking 1."""
    game = nim(size=size)
    policy = arena.train("cfr_plus", game, iterations=200)
    assert arena.expected_returns(game, policy)[0] == pytest.approx(1, abs=0.01)
    state, agent = game.initial_state(), arena.load_agent("ismcts", game)
    assert agent.act(state.observe(0)) == 0
    state.apply(0)
    state.apply(1)
    seen = state.observe(0)
    assert (seen.key, seen.view, seen.features.shape) == ("p0 0 1", "p0 0 1", (0,))
    assert game.source_from_bytes(0, seen._source.portable()).key() == seen.key
    assert game.sample_state(seen, np.random.default_rng(0)).view(1) == "p1 0 1"


def test_it_may_have_many_seats(nim):
    """From 3 stones, the third seat takes the last only after two single stones."""
    expected = np.full(300, -1.0)
    expected[1:3] += 300 * np.array([0.75, 0.25])
    assert arena.expected_returns(nim(300, 3), "random") == pytest.approx(expected)


@pytest.mark.slow
def test_a_network_refuses_a_game_without_features(nim):
    assert "contract" in check_game(nim(3, size=1_000), games=10)
    with pytest.raises(arena.ArenaError, match="no features"):
        arena.train("mmd", nim(), iterations=1)


def test_a_missing_library_is_named():
    class Unbuilt(arena.CompiledGame):
        library = "unbuilt"

    with pytest.raises(arena.ArenaError, match="there is no library unbuilt"):
        Unbuilt()


def test_a_library_that_is_built_again_is_not_played_from_memory(tmp_path):
    game = arena.load_game(str(build_the_tutorial(tmp_path)))
    build_the_tutorial(tmp_path, "? -1 : 1", "? 1 : -1")
    with pytest.raises(arena.ArenaError, match="Restart Python"):
        type(game)()


@pytest.mark.slow
def test_the_tutorials_commands_work_and_a_new_binary_is_a_new_game(tmp_path):
    build_the_tutorial(tmp_path)
    for line in blocks("")[1].splitlines():
        done = run_arena(*shlex.split(line)[1:])
        assert (done.returncode, "forfeit" in done.stderr) == (0, False), done.stderr
    write_bot(Path("bots/caller.py"), "return obs.legal_actions[-1 if obs.view['bids'] else 0]")
    run = "run", "--game", "dice.py(sides=3)", "bots/caller.py", "random", "--deals", 20
    assert run_arena(*run, "--out", "one", "--workers", 1, "--in-process").returncode == 0
    assert run_arena(*run, "--out", "two", "--workers", 2).returncode == 0
    assert csv_bytes("one") == csv_bytes("two")
    assert "liar" in run_arena("replay", "two", "0", "--game", run[2]).stdout
    build_the_tutorial(tmp_path, "? -1 : 1", "? 1 : -1")
    assert "dice_rules.so" in run_arena(*run, "--out", "two").stderr
    old, new = (arena.load_results(out).games()["return"] for out in ("one", "two"))
    assert new.tolist() == (-old).tolist()
    build_the_tutorial(tmp_path, "((State*)state)->dice[1 - seat] = 0;")
    assert run_arena("check", "dice.py").stdout == blocks("text")[0]


@pytest.mark.slow
def test_a_cluster_is_sent_its_library(tmp_path):
    """The worker refuses the game unless it loads the copy that it was sent."""
    from distributed import LocalCluster

    text = blocks("python")[0] + textwrap.dedent("""
        import os
        assert ("agent-arena-" in str(Dice.library)) == ("IS_WORKER" in os.environ)
    """)
    write(tmp_path / "dice.py", text)
    run = "run", "--game", f"{build_the_tutorial(tmp_path)}(sides=3)", "random", "ismcts"
    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, env={"IS_WORKER": "1"}, **local
    ) as cluster:
        done = run_arena(*run, "--deals", 5, "--scheduler", cluster.scheduler_address, "--out", "a")
    assert done.returncode == 0, done.stderr
    assert run_arena(*run, "--deals", 5, "--workers", 1, "--out", "b").returncode == 0
    assert csv_bytes("a") == csv_bytes("b")


@pytest.mark.slow
@needs("bwrap")
def test_a_sandboxed_agent_can_search_it(dice):
    arguments = "ismcts(simulations=20)", "random", "--deals", 5, "--sandbox"
    write_bot(Path("bots/low.py"), "return obs.legal_actions[0] if obs.view['die'] else -1")
    done = run_arena("run", "--game", f"{dice}(sides=3)", "bots/low.py", *arguments)
    assert (done.returncode, "forfeit" in done.stderr) == (0, False), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("language", ["c", "cython", "python"])
def test_a_new_game_installs_registers_and_passes_the_check(language, tmp_path):
    """At random, seat 0 wins 1 in the quarter of games that end in a fold. The rest is even."""
    assert run_arena("new", "high-die", "--kind", "game", "--language", language).returncode == 0
    options = "--no-deps", "--no-build-isolation", "--target", "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *options, "./high-die"], check=True
    )
    assert "import arena" not in "".join(k.read_text() for k in Path("high-die").glob("setup.py"))
    site = {"PYTHONPATH": str(tmp_path / "site")}
    done = run_arena("check", "high-die", **site)
    assert done.returncode == 0, done.stdout + done.stderr
    code = (
        "import arena; game = arena.load_game('high-die(sides=2)'); last = game.tree().batch()[3]; "
        "print(arena.expected_returns(game, 'random')[0], last.key, last.view)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | site)
    assert printed.decode() == "0.25 p1 2 bet {'die': 2}\n"
    agents = "cfr_plus", "ismcts(simulations=20)", "--deals", 10
    done = run_arena("run", "--game", "high-die", *agents, **site)
    assert (done.returncode, "forfeit" in done.stderr) == (0, False), done.stderr
