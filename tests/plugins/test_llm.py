import itertools
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import arena
from arena_plugins.agents.llm.prompts import Menu
from chat_server import BETS, SERVERS, ChatServer, completion, error
from helpers import csv_bytes, play, run_arena, start_arena, wait_until, write

KEY = "sk-a-secret-of-some-length"


class Known(arena.Policy):
    def __init__(self, bets=BETS):
        self.bets = bets

    def probabilities(self, batch):
        bets = np.array([self.bets[obs.view.card] for obs in batch])
        return np.column_stack([1 - bets, bets])


def truth(bets=BETS):
    return arena.exploitability("kuhn_poker", Known(bets)).nash_conv


def by_the_prompt(request):
    return ("pass", "bet")[len(request["messages"][0]["content"]) % 2]


def first_move(spec):
    """Action 0 passes, and 1 bets."""
    game = arena.load_game("kuhn_poker")
    return arena.load_agent(spec, game).act(game.tree().batch()[0])


def exact_figure(server, more=""):
    """None if it goes on to sample, which this server stops at once."""
    script = server.script
    server.script = lambda ask: script(ask) if "logprobs" in ask else (400, error("sampling"))
    try:
        found = arena.exploitability("kuhn_poker", server.spec(more))
    except arena.ArenaError as failure:
        if "sampling" not in str(failure):
            raise
        return None
    assert found.method == "exact"
    return found.nash_conv


def two_spellings(bet):
    return {("**", "bet", "**"): bet / 2, ("B", "et"): bet / 2, ("pass",): 1 - bet}


@pytest.mark.parametrize(
    ("kind", "more", "played"),
    [
        ("openai", "", BETS),
        ("llama.cpp", "", BETS),
        # Its top_p drops the pass that has 10%, and it lists that all the same.
        pytest.param("vllm", "", None, marks=pytest.mark.slow),
        ("vllm, processed_logprobs", "", (0.2, 0.5, 1)),
        ("ollama", "temperature=0.5", None),
        ("ollama", "temperature=None", None),
    ],
)
def test_an_exact_figure_is_that_of_the_servers_sampler(kind, more, played):
    with ChatServer(**SERVERS[kind]) as server:
        assert exact_figure(server, more) == (played and pytest.approx(truth(played)))


def test_a_greedy_model_takes_one_call_for_each_position():
    with ChatServer(bets=(0.2, 0.6, 0.9), **SERVERS["vllm"]) as server:
        assert exact_figure(server, "temperature=0") == pytest.approx(truth((0, 1, 1)))
    assert len(server.answered) == 12


def test_answers_of_several_tokens_count_as_the_parser_reads_them():
    with ChatServer(replies=two_spellings, bets=(0.4, 0.5, 0.7)) as server:
        assert exact_figure(server) == pytest.approx(truth((0.4, 0.5, 0.7)))


@pytest.mark.parametrize(
    "replies",
    [
        {("bet",): 0.5, ("pass", " is", " best"): 0.5},
        {("bet",): 0.3, ("bet", " or", " not"): 0.3, ("pass",): 0.4},
        {("bet",): 0.97, ("pass",): 0.03},  # below its min_p
        {("bet",): 0.5, ("pass",): 0.25, ("I", " fold"): 0.25},  # the retries are unknown
    ],
)
@pytest.mark.parametrize("lists_end", [False, True])
def test_replies_that_cannot_all_be_accounted_for_are_sampled(replies, lists_end):
    with ChatServer(replies=lambda bet: replies, min_p=0.05, lists_end=lists_end) as server:
        assert exact_figure(server) is None


@pytest.mark.parametrize(
    "thought", [{"reasoning_content": "Hm."}, {"reasoning": "Hm."}, {"tokens": 300}]
)
def test_an_answer_that_is_certain_after_a_thought_gives_no_exact_figure(thought):
    body, token = completion("bet", **thought), {"token": "bet", "logprob": 0}
    body["choices"][0]["logprobs"] = {"content": [token | {"top_logprobs": [token]}]}
    with ChatServer(lambda request: body) as server:
        assert exact_figure(server) is None


@pytest.mark.slow
def test_a_failed_try_at_an_exact_figure_stays_in_the_budget_whatever_the_threads():
    with ChatServer(bets=(0.5, 0.1, 0.9), **SERVERS["vllm"]) as server:
        options = {"questions": 480, "out": "kept"}
        found = arena.exploitability("kuhn_poker", server.spec(), concurrency=4, **options)
        calls = len(server.answered)
        assert arena.exploitability("kuhn_poker", server.spec(), **options) == found
    assert (found.method, len(server.answered)) == ("sampled", calls)
    assert 480 - 12 < calls <= 480
    assert found.ci_low < truth((0.5, 0, 1)) < found.ci_high


def test_the_mass_outside_the_legal_moves_and_the_usage_are_reported():
    answers = itertools.cycle(["bet"] * 36 + ["fold"] * 12)
    with ChatServer(lambda request: next(answers)) as server:
        agents = {"model": server.spec("retries=0, logprobs=False"), "r": "random"}
        results = play("kuhn_poker", agents, deals=1, questions=144)
    row, calls = results.leaderboard().set_index("agent").loc["model"], len(server.answered)
    assert row.outside_mass == pytest.approx(0.25)
    assert row.nash_conv == pytest.approx(truth((1, 1, 1)))
    assert (row.calls, row.input_tokens, row.illegal_answers) == (calls, 100 * calls, 36)


def test_a_budget_that_is_given_is_never_taken_for_the_default():
    with ChatServer(lambda request: "call") as server:
        spec = server.spec("logprobs=False, max_calls=1")
        for questions, words in ((None, "1,000 questions are too few"), (500_000, "max_calls")):
            with pytest.raises(arena.ArenaError, match=words):
                arena.exploitability("leduc_poker", spec, questions=questions)


@pytest.mark.slow
def test_a_server_that_ignores_the_request_is_sampled_within_the_budget():
    with ChatServer(logprobs=False) as server:
        found = arena.exploitability("kuhn_poker", server.spec(), out="kept")
        assert arena.exploitability("kuhn_poker", server.spec(), out="kept") == found
    assert (found.method, len(server.answered)) == ("sampled", 1 + 12 * 83)
    assert found.ci_low < truth() < found.ci_high
    assert found.nash_conv == pytest.approx(truth(), abs=0.12)


def test_a_position_with_no_legal_answers_leaves_no_figure():
    def reply(request):
        return "fold" if "Your card is 0" in request["messages"][0]["content"] else "bet"

    with ChatServer(reply) as server:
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
    with ChatServer(lambda request: "bet" if len(request["messages"]) == 5 else "fold") as server:
        agents = {"patient": server.spec(), "brief": server.spec("retries=1")}
        results = play("kuhn_poker", agents, deals=1, out="run")
    assert "'fold' is not one of" in server.answered[1]["messages"][2]["content"]
    assert results.faults()[["agent", "status"]].to_numpy().tolist() == [["brief", "illegal"]] * 2
    shown = run_arena("replay", "run", 1).stdout
    assert (shown.count("Reply: fold"), shown.count("Reply: bet")) == (4, 1)
    assert "Your card is" in shown


@pytest.mark.slow
def test_rate_limits_and_concurrency_change_no_game():
    statuses = itertools.cycle([0, 429, 0, 0, 503, 0, 0])
    with ChatServer(by_the_prompt) as server:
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
        command = (
            "run",
            server.spec("patience=0.2, key_variable='OPENAI_API_KEY'"),
            "random",
            "--game",
            "kuhn_poker",
        )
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


def test_max_calls_outlives_a_new_version_and_holds_without_a_folder():
    with ChatServer() as server:
        for temperature in (1, 0.5):
            agents = {"m": server.spec(f"max_calls=3, temperature={temperature}"), "r": "random"}
            with pytest.raises(arena.ArenaError, match="max_calls of 3"):
                play("kuhn_poker", agents, deals=9, out="run")
        agent = arena.load_agent(server.spec("max_calls=1"), "kuhn_poker")
        agent.act(position := agent.game.tree().batch()[0])
        with pytest.raises(arena.ArenaError, match="max_calls of 1"):
            agent.act(position)
    assert len(server.answered) == 3 + 1


@pytest.mark.slow
def test_a_lower_bounds_calls_share_the_cap_of_the_games():
    def last_action(request):
        return request["messages"][0]["content"].rpartition(" or ")[2]

    with ChatServer(last_action) as server:
        agents = {"m": server.spec("max_calls=30"), "r": "random"}
        with pytest.raises(arena.ArenaError, match="m has made its max_calls of 30"):
            play("liars_dice(dice=3)", agents, exploit_minutes=5, out="run")
    assert len(server.answered) == 30


@pytest.mark.parametrize(
    ("failure", "may_be_billed"),
    [
        ((429, error("slow down")), False),
        ((503, error("Loading model")), False),
        (error("slow down", code=429), False),
        ((504, error("the gateway gave up")), True),
        (error("the provider is down", code=502), True),
        (completion(None) | error("the provider is down"), True),
        ({"choices": [{"message": {"content": "pass"}} | error("it broke off")]}, True),
        (completion("pass", "abort"), True),
        (completion("", None), True),
        (completion("", tokens=0), True),
        ({"choices": []}, True),
    ],
)
def test_a_failed_call_is_repeated_and_counts_if_it_may_be_billed(failure, may_be_billed):
    replies = itertools.cycle([failure, "bet"])
    with ChatServer(lambda request: next(replies)) as server:
        assert first_move(server.spec("retries=0")) == 1
        if may_be_billed:
            with pytest.raises(arena.ArenaError, match="max_calls of 1"):
                first_move(server.spec("max_calls=1"))
        else:
            assert first_move(server.spec("max_calls=1")) == 1


def test_calls_that_time_out_count_and_those_that_never_connect_do_not():
    with ChatServer(seconds=0.5) as server, pytest.raises(arena.ArenaError, match="timeout"):
        first_move(server.spec("max_calls=2, timeout=0.1"))
    assert len(server.headers) <= 2
    with pytest.raises(OSError, match="has had no answer"):
        first_move(server.spec("max_calls=1, patience=0.1"))


def test_a_run_without_a_folder_carries_on_after_a_stop_and_asks_afresh_once_it_is_done():
    with ChatServer(lambda request: "bet") as server:
        with pytest.raises(arena.ArenaError, match="max_calls"):
            play("kuhn_poker", [server.spec("max_calls=3"), "random"])
        for paid in (4, 8):  # who always bets has one move in each of the four games
            board = play("kuhn_poker", [server.spec(), "random"]).leaderboard()
            assert len(server.answered) == paid
    assert board.calls.sum() == 4


@pytest.mark.slow
def test_the_command_keeps_its_answers_without_being_told_where():
    with ChatServer(bets=(0, 0, 1)) as server:
        for _ in range(2):
            assert "exact" in run_arena("exploit", server.spec(), "--game", "kuhn_poker").stdout
    assert len(server.answered) == 4 * 12


def test_answers_in_the_form_of_release_0_2_are_used_and_count_towards_max_calls():
    with ChatServer() as server:
        first = play("kuhn_poker", [server.spec(), "random"], out="run").games()
        paid = len(server.answered)
        assert all(k.keys() == {"model", "messages", "temperature"} for k in server.answered)
        with closing(sqlite3.connect("run/answers.sqlite")) as db:
            db.executescript("DROP TABLE calls; UPDATE answers SET data = '[]'")
        Path("run/results.sqlite").unlink()
        agents = [server.spec(f"max_calls={paid}"), "random"]
        assert play("kuhn_poker", agents, out="run").games().equals(first)
        with pytest.raises(arena.ArenaError, match="max_calls"):
            play("kuhn_poker", agents, deals=3, out="run")
    assert len(server.answered) == paid


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_refusal_of_log_probabilities_is_sampled_and_not_remembered(status):
    with ChatServer(lambda request: (status, error("no logprobs today")), bets=(0, 0, 1)) as server:
        assert exact_figure(server) is None
        server.script = lambda request: None
        assert exact_figure(server) == pytest.approx(truth((0, 0, 1)))


@pytest.mark.parametrize(
    "reply",
    [
        "pass?</think>\n\nbet",
        "<thinking>pass?</thinking> <answer>bet</answer>",
        "[THINK]pass?[/THINK]bet",
        "<|channel|>analysis<|message|>pass?<|end|><|channel|>final<|message|>bet<|return|>",
        completion("bet", reasoning_content="pass"),
        completion(None, reasoning="bet"),
        completion([{"type": "thinking", "thinking": "pass"}, {"type": "text", "text": "bet"}]),
        completion("bet", "length"),
    ],
)
def test_thoughts_are_passed_over(reply):
    with ChatServer(lambda request: reply) as server:
        assert first_move(server.spec("retries=0")) == 1


def test_a_reply_that_was_cut_off_is_not_taken_for_a_shorter_answer():
    menu = Menu([f"raise {chips}" for chips in range(1, 30)])
    assert [menu.may_go_on(k) for k in ("raise 1", "raise 3", "raise 12")] == [True, False, False]


@pytest.mark.parametrize(
    "cut", [completion(None, "length", reasoning="bet"), completion("<think>I", "length")]
)
def test_thoughts_that_are_cut_off_stop_the_run_and_forfeit_nothing(cut):
    with ChatServer(lambda request: cut) as server:
        with pytest.raises(arena.ArenaError, match="Raise max_tokens"):
            play("kuhn_poker", [server.spec(), "random"], out="run")
        assert len(server.answered) == 3
        server.script = lambda request: "bet" if len(request["messages"]) > 1 else cut
        assert play("kuhn_poker", [server.spec(), "random"], out="run").faults().empty


def test_parameters_that_a_reasoning_model_refuses_are_renamed_or_left_out():
    def script(request):
        if "max_tokens" in request:
            return 400, error("Give max_completion_tokens instead", param="max_tokens")
        return (
            (400, error("Unsupported", param="temperature")) if "temperature" in request else None
        )

    with ChatServer(script) as server:
        assert play("kuhn_poker", [server.spec("max_tokens=50"), "random"]).faults().empty
        assert len(server.headers) == len(server.answered) + 2
        assert {request["max_completion_tokens"] for request in server.answered} == {50}
        with pytest.raises(arena.ArenaError, match="temperature=None"):
            first_move(server.spec("temperature=0.3"))


def test_a_key_goes_only_to_its_own_server(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}\nApi-Key: {KEY}")
    with ChatServer() as own, ChatServer() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", own.url)
        for spec in (own.spec(), other.spec(), other.spec("key_variable='OPENAI_API_KEY'")):
            first_move(spec)
        with pytest.raises(arena.ArenaError, match="not the key"):
            first_move(other.spec(f"key_variable='{KEY}'"))
    assert f"Bearer {KEY}" in own.headers[0]
    assert [headers.count(KEY) for headers in other.headers] == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["GATEWAY", "SOME_OTHER_KEY"])
def test_a_key_that_another_entrant_lets_out_is_in_no_file(variable):
    write(
        Path("bots/leaky.py"),
        f"""import arena, os
class Bot(arena.Agent):
    def act(self, obs):
        print(key := os.environ["{variable}"])
        raise ValueError("x" * 480 + key)
""",
    )
    with ChatServer() as server:
        command = "run", server.spec("key_variable='GATEWAY'"), "bots/leaky.py", "--out", "run"
        command += "--game", "kuhn_poker", "--deals", 1, "--questions", 120, "--workers", 2
        assert run_arena(*command, **{variable: KEY}).returncode == 0
    assert "[key]" in Path("run/faults.csv").read_text()
    files = [k for k in Path("run").rglob("*") if k.is_file()]
    assert [k for k in files if KEY[:16].encode() in k.read_bytes()] == []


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
