import json
import re
from pathlib import Path

import pandas as pd
import pytest

from helpers import run_arena, write, write_bot


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_nothing_heavy(command):
    done = run_arena(command, PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"torch", "pandas", "scipy", "pettingzoo", "matplotlib"}


@pytest.mark.slow
def test_a_file_as_people_save_it_runs_from_anywhere():
    write_bot(Path("league/bots/zoë.py"), "print('chatter'); return 1")
    text = 'Game = " Kuhn_Poker "\r\nDEALS = 20\r\n'
    text += "agents = ['Random ', {label = '[red]x', spec = 'bots\\zoë.py'}]\r\n"
    Path("league/cup.toml").write_bytes(text.encode("utf-8-sig"))
    done = run_arena("run", "league/cup.toml")
    assert done.returncode == 0, done.stderr
    assert "[red]x" in done.stdout
    assert "chatter" not in done.stdout
    board, pairs = (pd.read_csv(f"runs/cup/{name}.csv") for name in ("leaderboard", "head_to_head"))
    assert ", ".join(board.columns[:12]) == (
        "rank, agent, games, mean_return, ci_low, ci_high, win_rate, elo, nash_conv, "
        "exploitability, exploitability_method, faults"
    )
    assert ", ".join(pairs.columns[:10]) == (
        "agent, opponent, games, mean_return, ci_low, ci_high, wins, draws, losses, exact_return"
    )
    assert board.games.tolist() == [40, 40]


@pytest.mark.slow
def test_a_run_with_faults_succeeds_and_says_so():
    write_bot(Path("bad.py"), "return 7")
    done = run_arena("run", "--game", "kuhn_poker", "bad.py", "random", "x=random")
    assert done.returncode == 0
    assert "bad forfeited 20 of its games; disqualified: played 7" in done.stderr


@pytest.mark.slow
def test_train_then_exploit():
    options = "--game", "kuhn_poker", "--kernels", "numpy"
    assert (
        run_arena("train", "cfr_plus", *options, "--iterations", 10, "--out", "a").returncode == 0
    )
    found = json.loads(run_arena("exploit", "a", *options, "--json").stdout)
    assert list(found) == [
        "nash_conv",
        "exploitability",
        "gains",
        "returns",
        "method",
        "ci_low",
        "ci_high",
    ]
    assert found["exploitability"] == pytest.approx(0.032687090668)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run typo.toml", 'typo.toml: unknown key "deal". Did you mean "deals"?'),
        ("run agent.toml", 'agent.toml: unknown agent "rtcrf". Did you mean "rtcfr"?'),
        ("run none.toml", "none.toml: No such file"),
        ("run random dcfr", "name the game"),
        ("run --deals many", "'--deals'"),
        ("train rtcfr --game kuhn_poker --out o --set rounds=0", "rounds = 0"),
        ("train rtcfr --game kuhn_poker --out o --config typo.toml", "typo.toml: rtcfr: unknown"),
        ("exploit random --game lost_cities", "past the limit"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(arguments, message):
    write(Path("typo.toml"), "deal = 5")
    write(Path("agent.toml"), 'game = "kuhn_poker"\nagents = ["random", "rtcrf"]')
    done = run_arena(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
