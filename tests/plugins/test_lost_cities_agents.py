import random

import pytest

import arena
from helpers import advance

HEURISTIC = "lost_cities_heuristic"
DRAW_FROM_DECK = 100


@pytest.mark.parametrize("game", ["lost_cities", "lost_cities(colours=6)"])
def test_it_beats_random_in_99_percent_of_games(game):
    results = arena.round_robin(game, ["lost_cities_heuristic", "random"], deals=300, workers=1)
    row = results.head_to_head().iloc[0]
    assert (row.agent, row.wins >= 0.99 * row.games) == ("lost_cities_heuristic", True)
    assert results.faults().empty


def test_it_never_stalls():
    turns = []

    class Watcher(arena.Agent):
        def setup(self, game):
            self.policy = arena.load_agent("lost_cities_heuristic", game)

        def act(self, obs):
            return self.policy.act(obs)

        def finish(self, obs, returns):
            turns.append((obs.view.deck_size, obs.view.turn < 100))

    arena.round_robin("lost_cities", [Watcher, "lost_cities_heuristic"], deals=40)
    assert turns == [(0, True)] * 80


def test_the_experts_network_beats_the_heuristic():
    agents = ["lost_cities_expert(simulations=0)", "lost_cities_heuristic"]
    board = arena.round_robin("lost_cities", agents, deals=200, workers=1).leaderboard()
    assert (board["agent"][0], board["ci_low"][0] > 0) == (agents[0], True)


@pytest.mark.parametrize("simulations", [0, 200])
@pytest.mark.parametrize("spec", ["lost_cities", "lost_cities(max_turns=40)"])
def test_the_last_turn_banks_the_most_points(spec, simulations):
    """The last turn is found by playing to the end, since taking from a pile can put it off."""
    game = arena.load_game(spec)
    agent = arena.load_agent(f"lost_cities_expert(simulations={simulations})", game)
    for seed in range(5):
        state, rng = game.initial_state(), random.Random(seed)
        while (seat := state.current_player()) != arena.TERMINAL:
            if seat == arena.CHANCE:
                advance(state, rng)
                continue
            if DRAW_FROM_DECK not in state.legal_actions():
                last_turn = state.clone()
            state.apply(agent.act(state.observe(seat)))
        seat, leads = last_turn.current_player(), []
        for action in last_turn.legal_actions():
            twin = last_turn.clone()
            twin.apply(action)
            leads.append(twin.returns()[seat])
        assert state.returns()[seat] == max(leads) > min(leads)


@pytest.mark.slow
@pytest.mark.parametrize(
    "game", ["lost_cities_mini", "lost_cities(max_turns=9)", "lost_cities(colours=2)"]
)
def test_they_play_every_variant_and_beat_random(game):
    agents = [HEURISTIC, "lost_cities_expert(simulations=8)", "random"]
    results = arena.round_robin(game, agents, deals=30, workers=1)
    assert results.faults().empty
    assert results.leaderboard()["agent"][2] == "random"


def test_another_game_is_refused_before_any_play():
    with pytest.raises(arena.ArenaError, match="Lost Cities only"):
        arena.round_robin("kuhn_poker", [HEURISTIC, "random"])


def test_an_observation_of_another_game_is_refused():
    state = arena.load_game("liars_dice").initial_state()
    with pytest.raises(arena.ArenaError, match="the same game"):
        arena.load_agent(HEURISTIC, "lost_cities").act(state.observe(0))


SMALL = {"episodes": 4, "first_width": 32, "second_width": 32}


@pytest.mark.slow
def test_training_is_the_same_on_two_threads_and_after_a_resume():
    def weights(**options):
        policy = arena.train("lost_cities_td", "lost_cities", **options)
        return {name: array.tolist() for name, array in policy.weights.items()}

    whole = weights(config=SMALL, iterations=4)
    assert weights(config=SMALL, iterations=2, threads=2, out="td") != whole
    assert weights(iterations=4, threads=2, out="td", resume=True) == whole


@pytest.mark.slow
def test_training_improves_on_the_untrained_guess():
    """A short run's gain is within what a processor's rounding changes."""
    before, after = (
        arena.train("lost_cities_td(length=150)", "lost_cities", preset="heuristic", iterations=n)
        for n in (1, 150)
    )
    results = arena.round_robin("lost_cities", {"before": before, "after": after}, deals=100)
    assert results.leaderboard().set_index("agent")["ci_low"]["after"] > 0
