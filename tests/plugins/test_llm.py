import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import arena
from arena_plugins.agents.llm.prompts import Menu
from chat_server import BETS, ChatServer
from helpers import advance, csv_bytes, play, run_arena, start_arena, wait_until, write

KEY = "sk-a-secret-of-some-length"


class Known(arena.Policy):
    def __init__(self, temperature=1.0):
        self.power = 1 / temperature

    def probabilities(self, batch):
        bets = np.array([BETS[obs.view.card] for obs in batch])
        rows = np.column_stack([(1 - bets) ** self.power, 2 * (bets / 2) ** self.power])
        return rows / rows.sum(axis=1, keepdims=True)


def by_the_prompt(messages):
    return ("pass", "bet")[len(messages[0]["content"]) % 2]


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_log_probabilities_give_the_exact_figure_in_twelve_calls(temperature):
    with ChatServer() as server:
        found = arena.exploitability("kuhn_poker", server.spec(f"temperature={temperature}"))
    assert (found.method, len(server.answered)) == ("exact", 12)
    assert found.nash_conv == pytest.approx(
        arena.exploitability("kuhn_poker", Known(temperature)).nash_conv
    )


def test_the_mass_outside_the_legal_moves_and_the_usage_are_reported():
    with ChatServer(outside=0.25) as server:
        board = play(
            "kuhn_poker", {"model": server.spec(), "r": "random"}, questions=None
        ).leaderboard()
    row, calls = board.set_index("agent").loc["model"], len(server.answered)
    assert row.outside_mass == pytest.approx(0.25)
    assert row.nash_conv == pytest.approx(arena.exploitability("kuhn_poker", Known()).nash_conv)
    assert (row.calls, row.input_tokens, row.illegal_answers) == (calls, 100 * calls, 0)


@pytest.mark.slow
def test_a_server_that_ignores_the_request_is_sampled_within_the_budget():
    with ChatServer(logprobs=False) as server:
        found = arena.exploitability("kuhn_poker", server.spec(), out="kept")
        assert arena.exploitability("kuhn_poker", server.spec(), out="kept") == found
    truth = arena.exploitability("kuhn_poker", Known()).nash_conv
    assert (found.method, len(server.answered)) == ("sampled", 1 + 12 * 83)
    assert found.ci_low < truth < found.ci_high
    assert found.nash_conv == pytest.approx(truth, abs=0.12)


def test_a_position_with_no_legal_answers_leaves_no_figure():
    def reply(messages):
        return "fold" if "Your card is 0" in messages[0]["content"] else "bet"

    with ChatServer(reply=reply) as server:
        play("kuhn_poker", [server.spec("retries=0"), "random"], deals=1, questions=120, out="run")
    assert "a position has 0 of the 8 answers needed" in Path("run/leaderboard.csv").read_text()
    assert "answers were illegal" in (page := Path("run/report.html").read_text())
    assert "the figure leaves them out" not in page


@pytest.mark.parametrize(
    ("reply", "place"),
    [("bet", 1), (" **Pass.**\n", 0), ("<think>bet?</think>pass", 0), ("I bet", None), ("", None)],
)
def test_an_answer_is_never_guessed_from_prose(reply, place):
    assert Menu(["pass", "bet"]).read(reply) == place


def test_long_names_get_letters_and_case_tells_chess_moves_apart():
    menu = Menu(["play red 2", "discard red 2"])
    assert [menu.read(k) for k in ("b", "play red 2", "B: discard red 2", "A or B")] == [
        1,
        0,
        1,
        None,
    ]
    assert [Menu(["bxc4", "Bxc4"]).read(k) for k in ("bxc4", "Bxc4", "BXC4")] == [0, 1, None]


def test_an_illegal_answer_is_retried_with_the_reason_and_then_forfeits():
    with ChatServer(reply=lambda messages: "bet" if len(messages) == 5 else "fold") as server:
        agents = {"patient": server.spec(), "brief": server.spec("retries=1")}
        results = play("kuhn_poker", agents, deals=1, out="run")
    assert "'fold' is not one of" in server.answered[1]["messages"][2]["content"]
    assert results.faults()[["agent", "status"]].to_numpy().tolist() == [["brief", "illegal"]] * 2
    shown = run_arena("replay", "run", 1).stdout
    assert (shown.count("Reply: fold"), shown.count("Reply: bet")) == (4, 1)
    assert "Your card is" in shown


def test_rate_limits_and_concurrency_change_no_game():
    statuses = itertools.cycle([0, 429, 0, 0, 503, 0, 0])
    with ChatServer(reply=by_the_prompt) as server:
        alone = play("kuhn_poker", [server.spec(), "random"], deals=30).games()
        server.seconds, server.refusal = 0.2, lambda: next(statuses)
        together = play("kuhn_poker", [server.spec(), "random"], deals=30, concurrency=8).games()
    assert together.equals(alone)
    assert 4 <= server.most_waiting <= 8


@pytest.mark.slow
@pytest.mark.parametrize(("status", "words"), [(500, "carries on"), (401, "Set OPENAI_API_KEY")])
def test_an_outage_stops_the_run_and_is_no_loss_and_the_key_is_kept_nowhere(status, words):
    with ChatServer() as server:
        server.refusal = lambda: status * (len(server.answered) >= 5)
        command = "run", server.spec("patience=0.2"), "random", "--game", "kuhn_poker"
        command += "--deals", 10, "--out", "run"
        stopped = run_arena(*command, OPENAI_API_KEY=KEY)
        server.refusal = lambda: 0
        done = run_arena(*command, OPENAI_API_KEY=KEY)
    assert (stopped.returncode > 0, done.returncode) == (True, 0)
    assert words in stopped.stderr
    assert "expects about 2" in stopped.stderr.partition("calls")[0]
    board = arena.load_results("run").leaderboard()
    assert (board.faults.sum(), board.calls.sum()) == (0, len(server.answered))
    assert KEY not in stopped.stderr
    assert not any(KEY.encode() in k.read_bytes() for k in Path("run").rglob("*") if k.is_file())


@pytest.mark.slow
def test_a_kill_repeats_only_the_calls_in_flight():
    with ChatServer(seconds=0.05) as server:
        command = "run", server.spec(), "random", "--game", "kuhn_poker", "--deals", 100
        command += "--concurrency", 4, "--out", "run"
        with start_arena(*command) as run:
            wait_until(lambda: len(server.answered) > 60)
            run.kill()
            run.communicate(timeout=60)
        assert run_arena(*command).returncode == 0
        first = csv_bytes("run")
        assert 0 <= len(server.answered) - arena.load_results("run").leaderboard().calls.sum() <= 4
        server.answered.clear()
        assert run_arena(*command).returncode == 0
    assert (server.answered, csv_bytes("run")) == ([], first)


def test_max_calls_is_a_hard_cap_over_all_runs():
    with ChatServer() as server:
        for most in (7, 7, 11):
            with pytest.raises(arena.ArenaError, match=f"max_calls of {most}"):
                play(
                    "kuhn_poker",
                    [server.spec(f"max_calls={most}"), "random"],
                    deals=50,
                    concurrency=8,
                    out="run",
                )
            assert len(server.answered) == most


@pytest.mark.slow
def test_a_template_beside_the_tournament_file_replaces_the_prompt(tmp_path):
    write(tmp_path / "in/prompt.txt", '\ufeff{"json": 1} {position} Say {answers}\r\n')
    with ChatServer() as server:
        spec = server.spec('template="prompt.txt"')
        text = f"game = 'kuhn_poker'\ndeals = 1\nagents = ['{spec}', 'random']"
        assert run_arena("run", write(tmp_path / "in/t.toml", text)).returncode == 0
    prompt = server.answered[0]["messages"][0]["content"]
    assert prompt.startswith('{"json": 1} You are seat')
    assert prompt.endswith("Say pass or bet")


@pytest.mark.parametrize(
    "arguments",
    ['model="m"', 'model="m", base_url="localhost"', 'model="m", base_url="http://u:k@127.0.0.1"'],
)
def test_there_is_no_default_host(arguments):
    with pytest.raises(arena.ArenaError, match="base_url"):
        arena.load_agent(f"llm({arguments})", "kuhn_poker")


@pytest.mark.parametrize(
    "spec",
    ["kuhn_poker(players=3)", "leduc_poker", "liars_dice(sides=3)", "matching_pennies(rounds=3)"],
)
def test_each_information_set_has_a_text_of_its_own(games, spec):
    texts = [games(spec).describe_position(obs) for obs in games(spec).tree().batch()]
    assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    "spec",
    [
        *("leduc_poker(players=3)", "flop_holdem", "dark_hex", "lost_cities", "liars_dice(dice=2)"),
        *("n_player_matching_pennies", "openspiel:leduc_poker", "openspiel:connect_four"),
    ],
)
def test_every_game_has_rules_and_positions_and_named_actions(games, spec):
    game, rng = games(spec), random.Random(1)
    state = game.initial_state()
    assert "seats" in game.describe_rules()
    while (seat := state.current_player()) != arena.TERMINAL:
        if seat >= 0:
            obs = state.observe(seat)
            assert f"You are seat {seat}." in game.describe_position(obs)
            menu = Menu(game.describe_actions(obs))
            assert list(map(menu.read, menu.answers)) == list(range(len(obs.legal_actions)))
        advance(state, rng)


def test_the_text_of_a_round_of_betting_names_the_seats_that_acted(games):
    game, rng = games("leduc_poker(players=3)"), random.Random(0)
    for _ in range(100):
        state, acted = game.initial_state(), []
        while (seat := state.current_player()) != arena.TERMINAL:
            move = advance(state, rng)
            acted += [f"seat {seat} {game.action_name(move)}s"] if seat >= 0 else []
        rounds = game.describe_position(state.observe(0)).splitlines()[1:]
        assert ", ".join(line[9:-1] for line in rounds) == ", ".join(acted)
