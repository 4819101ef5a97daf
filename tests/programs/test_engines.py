import io
import sys
from pathlib import Path

import chess.pgn
import pytest

from helpers import needs, play, run_arena, write

CHESS, GO = "openspiel:chess", "openspiel:go(board_size=5)"


def pgn_games(folder):
    done = run_arena("replay", folder, "--pgn")
    assert done.returncode == 0, done.stderr
    text = io.StringIO(done.stdout)
    return list(iter(lambda: chess.pgn.read_game(text), None))


@pytest.mark.slow
@needs("stockfish")
@pytest.mark.parametrize("game", [CHESS, "openspiel:chess(chess960=true)"])
def test_stockfish_mates_a_random_player_and_the_pgn_says_so(game):
    engine = 'uci(command="stockfish", nodes=2000, options={"hash": 1})'
    assert play(game, {"fish": engine, "r": "random"}, deals=1, out="run").faults().empty
    games = pgn_games("run")
    assert len(games) == 2
    for each in games:
        outcome = each.end().board().outcome()
        assert (outcome.termination.name, outcome.result()) == ("CHECKMATE", each.headers["Result"])
        assert each.headers["White" if outcome.winner else "Black"] == "fish"


@needs("stockfish", "gnuchess", "bwrap")
def test_two_engines_on_a_clock_in_the_sandbox():
    engines = {
        "fish": 'uci(command="stockfish", depth=6)',
        "gnu": 'uci(command="gnuchess --uci", depth=1)',
    }
    results = play(CHESS, engines, deals=1, clock="30+1", openings=2, sandbox=True)
    assert results.faults().empty, results.faults()["cause"][0]
    assert results.leaderboard()["games"].tolist() == [2, 2]


@needs("stockfish")
def test_an_option_that_the_engine_lacks_is_named():
    engine = 'uci(command="stockfish", options={"Hsh": 1})'
    cause = play(CHESS, {"a": engine, "r": "random"}, deals=1).faults()["cause"][0]
    assert 'no option "Hsh"' in cause
    assert "Hash" in cause


def scripted(kind, replies):
    """An engine that logs each command, and answers by its first word."""
    usual = "= " if kind == "gtp" else ""
    write(
        Path("engine.py"),
        f"""
        import sys
        for line in sys.stdin:
            print(line, end="", file=sys.stderr)
            print({replies!r}.get(line.split()[0], {usual!r}) + "\\n", flush=True)
        """,
    )
    return {"a": f'{kind}(command="{sys.executable} engine.py")', "r": "random"}


@pytest.mark.parametrize("move", ["e2e5", "(none)", "", "e9\xff"])
def test_a_chess_engines_illegal_move_forfeits(move):
    agents = scripted("uci", {"uci": "uciok", "isready": "readyok", "go": f"bestmove {move}"})
    faults = play(CHESS, agents, deals=1, clock="5+0.25", out="run").faults()
    assert faults["status"].tolist() == ["illegal"] * 2
    assert "go wtime 4980 btime 4980 winc 250 binc 250" in Path("run/logs/a.log").read_text()


def test_a_resignation_loses_and_is_no_fault():
    results = play(GO, scripted("gtp", {"genmove": "= resign"}), deals=12, out="run")
    row = results.leaderboard().set_index("agent").loc["a"]
    assert (row["games"], row["mean_return"], row["faults"]) == (24, -1, 0)
    assert not row["disqualified"]
    assert "a resigns" in run_arena("replay", "run", 1).stdout


@pytest.mark.slow
@needs("gnugo")
def test_gnugo_beats_a_random_player():
    command = "gnugo --mode gtp --chinese-rules --capture-all-dead"
    engine = f'gtp(command="{command}", options={{"level": 1}})'
    results = play("openspiel:go(board_size=9)", {"gnu": engine, "r": "random"}, deals=1, clock=100)
    assert results.faults().empty, results.faults()["cause"][0]
    assert results.head_to_head().set_index("agent")["wins"]["gnu"] == 2
