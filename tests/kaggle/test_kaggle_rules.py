"""Kaggle's games as games of ours: options, legality, time, places and replays."""

from pathlib import Path

import kaggle_environments as kaggle
import numpy as np
import pytest
from pettingzoo.test import api_test

import arena
from arena.core.states import TERMINAL
from arena.hosting.connections.clock import ClockedAgent, TimeControl
from arena.hosting.connections.contract import Fault, Limits
from arena.testing import check_game
from helpers import browser, needs, play, run_arena, write


def leftmost(obs):
    return obs.board.index(0)


def test_options_reach_the_configuration():
    game = arena.load_game("kaggle:connectx(rows=5, columns=9)")
    assert (game.configuration.rows, game.num_actions, game.configuration.inarow) == (5, 9, 4)
    assert len(game.seeded_state(0).observe(1).view.board) == 45
    assert (game.min_return, game.max_return, game.constant_sum) == (-1, 1, 0)
    assert not game.bounds_are_estimates


def test_a_specification_that_misstates_its_rewards_is_not_believed():
    game = arena.load_game("kaggle:rps(episodeSteps=31)")
    board = play(game, ["paper", "rock"]).leaderboard().set_index("agent")
    assert board["mean_return"].to_dict() == {"paper": 30, "rock": -30}


@pytest.mark.parametrize(
    ("spec", "seats"),
    [("halite", 4), ("halite(players=2)", 2), ("kore_fleets", 2), ("hungry_geese", 4), ("mab", 2)],
)
def test_the_seats_are_the_competitions(spec, seats):
    assert arena.load_game(f"kaggle:{spec}").teams == [[seat] for seat in range(seats)]


@pytest.mark.parametrize("name", ["word_art", "word_association", "open_spiel_coin_game_arena"])
def test_partners_are_known(name):
    assert arena.load_game(f"kaggle:{name}").teams == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("connect", 'Did you mean "connectx"'),
        ("connectx(row=3)", 'no argument "row". Did you mean "rows"'),
        ("connectx(rows=-3)", "-3 is less than the minimum"),
        ("halite(players=3)", "players is one of 1, 2, 4"),
        ("halite(returns=best)", '"rewards" or "places"'),
    ],
)
def test_a_bad_spec_gets_one_line(spec, words):
    with pytest.raises(arena.ArenaError, match=words) as caught:
        arena.load_game(f"kaggle:{spec}")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "answer"),
    [("connectx", k) for k in (3, None, np.int64(3), True, "3", -1, 7, [3])]
    + [("rps", k) for k in (2, 3, 1.0, None)]
    + [("hungry_geese", k) for k in ("EAST", "east", 0, None)]
    + [("halite", k) for k in ({}, None, {"0-1": "NORTH"}, {"0-1": "UP"}, ("NORTH",))],
    ids=repr,
)
def test_what_is_legal_is_what_the_library_allows(name, answer):
    env = kaggle.make(name, {"episodeSteps": 3})
    expected = env.run([lambda obs: answer] * 2)[-1][0].status == "INVALID"
    game = f"kaggle:{name}(episodeSteps=3, players=2)"
    faults = play(game, {"a": lambda obs: answer, "b": "random"}, deals=1).faults()
    assert set(faults["status"]) == ({"illegal"} if expected else set())


def test_an_offence_that_the_game_finds_is_a_forfeit_and_its_reward_is_no_number():
    bots = {"bad": lambda obs: [[999, 0, 1]], "idle": "do_nothing"}
    results = play("kaggle:planet_wars", bots, deals=1)
    assert results.faults()[["agent", "status"]].to_numpy().tolist() == [["bad", "illegal"]] * 2
    board = results.leaderboard().set_index("agent")
    assert board.loc["bad", "mean_return"] == -1 < board.loc["idle", "mean_return"]


def test_an_action_that_breaks_the_game_is_its_seats_fault():
    def breaker(obs):
        return dict.fromkeys(obs.players[obs.player][1], 5)

    faults = play("kaggle:kore_fleets(episodeSteps=4)", [breaker, "do_nothing"], deals=1).faults()
    assert faults["agent"].tolist() == ["breaker"] * 2
    assert "breaks the game" in faults["cause"][0]


class Spender:
    """An agent that is told how long each of its moves takes."""

    finishes = False

    def __init__(self, *seconds):
        self.seconds, self.shown = iter(seconds), []

    def timed_act(self, observation, allowed):
        self.shown.append(observation.view.remainingOverageTime)
        return 0, next(self.seconds)


def test_time_past_act_timeout_comes_out_of_the_overage():
    game, spender = arena.load_game("kaggle:connectx"), Spender(1.5, 12, 52, 2, 2.1)
    agent = ClockedAgent(spender, TimeControl.of(Limits(), game.time_rules))
    for _ in range(4):
        agent.act(game.seeded_state(0).observe(0))
    with pytest.raises(Fault, match="more than its 2 s"):
        agent.act(game.seeded_state(0).observe(0))
    assert spender.shown == [60, 60, 50, 0, 0]


@pytest.mark.slow
def test_a_submission_is_stopped_by_kaggles_clock_unless_the_run_has_its_own():
    write(Path("slow.py"), "import time\ndef f(obs):\n    time.sleep(0.3)\n    return {}")
    game = "kaggle:halite(players=2, episodeSteps=3, actTimeout=0.1, remainingOverageTime=0.1)"
    assert set(play(game, ["slow.py", "random"], deals=1).faults()["status"]) == {"timeout"}
    assert play(game, ["slow.py", "random"], deals=1, move_time=30).faults().empty


def test_places_pay_the_share_of_seats_beaten():
    state = arena.load_game("kaggle:halite(episodeSteps=2, returns=places)").seeded_state(0)
    for seat in range(4):  # to convert costs 500, less nothing that a new ship carries
        ships = state.observe(seat).view.players[seat][2]
        state.apply(dict.fromkeys(ships, "CONVERT") if seat == 2 else {})
    assert state.current_player() == TERMINAL
    assert state.returns() == pytest.approx([1 / 3, 1 / 3, -1, 1 / 3])


# In a game of one move, each seed costs 10 of the score. The gambler wins by 10 in four games of
# five, and loses the fifth by 90.
SHOPPER = """
import random
def agent(obs):
    return {{"farmer": ["PASS"], "market": [["BUY_SEED", "WHEAT", {}]]}}
"""
SHOP = "kaggle:kaggriculture_beginner(episodeSteps=2)"


def write_shoppers():
    write(Path("gambler.py"), SHOPPER.format("11 if random.random() < 0.2 else 1"))
    write(Path("steady.py"), SHOPPER.format(2))


def test_a_run_ranks_by_places_where_rewards_are_scores():
    write_shoppers()
    bots, options = ["gambler.py", "steady.py"], {"deals": 60, "in_process": True}
    by_places = play(SHOP, bots, **options).leaderboard()
    assert by_places["agent"].tolist() == ["gambler", "steady"]
    assert by_places["mean_return"].is_monotonic_increasing
    assert play(SHOP, bots, rank_by="return", **options).leaderboard()["agent"][0] == "steady"


@pytest.mark.slow
def test_compare_counts_wins_and_not_scores():
    write_shoppers()
    done = run_arena("compare", "gambler.py", "steady.py", "--game", SHOP, "--workers", 1)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "new is better.")


@pytest.mark.slow
def test_compare_decides_a_game_of_four():
    game = "kaggle:hungry_geese(episodeSteps=6)"
    done = run_arena("compare", "random", "greedy", "--game", game, "--workers", 1)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "new is worse.")


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # its advice on spaces
def test_numbered_actions_suit_policies_openings_and_pettingzoo():
    class Rightmost(arena.Policy):
        def probabilities(self, batch):
            return np.eye(7)[6 - batch.legal[:, ::-1].argmax(axis=1)]

    results = play("kaggle:connectx", [Rightmost, leftmost], deals=6, openings=4)
    assert results.faults().empty
    assert results.games()["return"].nunique() > 1
    api_test(arena.load_game("kaggle:connectx").env(), 20)


@pytest.mark.parametrize("name", ["connectx", "rps", "mab", "hungry_geese"])
def test_a_numbered_game_passes_the_games_check(name):
    assert check_game(f"kaggle:{name}(episodeSteps=12)", games=4)


@pytest.mark.slow
def test_a_trained_network_enters():
    assert play("kaggle:connectx", ["ppo(iterations=1, episodes=8)", "random"]).faults().empty


def test_kaggles_own_agents_enter_by_name():
    board = play("kaggle:connectx(rows=4, columns=4, inarow=3)", ["negamax", "random"], deals=5)
    assert board.leaderboard()["agent"].tolist() == ["negamax", "random"]
    with pytest.raises(arena.ArenaError, match='Did you mean "negamax"'):
        play("kaggle:connectx", ["negamx", "random"])


def test_kaggles_random_agent_plays_openspiels_games():
    results = play("kaggle:open_spiel_tic_tac_toe", {"a": "random", "b": "random"}, deals=5)
    first_seat = results.roles().query("team == 0")["mean_return"]
    assert first_seat.max() > -1  # which an illegal first move would pay


@pytest.mark.slow
def test_a_game_that_no_seed_fixes_says_that_it_has_no_replay():
    assert play("kaggle:cabt(bo=1)", ["random", "first"], deals=1, out="run").faults().empty
    done = run_arena("replay", "run")
    assert done.returncode
    assert "cannot be replayed: it draws chance that no seed fixes" in done.stderr


@pytest.mark.slow
@needs("chromium")
def test_a_replay_opens_in_kaggles_viewer_and_labels_stay_text():
    label = "</script><script>window.hurt=1</script>"
    results = play("kaggle:connectx", {label: leftmost, "b": "random"}, deals=1, out="run")
    assert run_arena("replay", "run", 0, "--html", "game.html").returncode == 0
    with browser() as opened:
        page = opened.new_context(offline=True).new_page()
        page.goto(Path("game.html").resolve().as_uri())
        page.wait_for_selector("canvas")
        shown = page.evaluate("window.kaggle.environment")
        assert page.evaluate("window.hurt") is None
    assert shown["rewards"] == results.games().query("game_id == 0")["return"].tolist()
    assert label in shown["info"]["TeamNames"]


def test_a_game_of_open_actions_and_scores_passes_its_check():
    assert "past the estimates" in check_game("kaggle:halite(episodeSteps=5)", games=2)["bounds"]
