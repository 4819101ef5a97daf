import random

import numpy as np
import pettingzoo
import pytest

import arena
from helpers import Nth, NthAgent, RandomAgent, csv_bytes, run_arena, write, write_bot

CLASSICS = {
    "classic/tictactoe-v3": 10,
    "classic/connect_four-v3": 5,
    "classic/rps-v2": 5,
    "classic/leduc_holdem-v4": 20,
    "classic/texas_holdem-v4": 20,
    "classic/chess-v6": 1,
}

ENVIRONMENTS = """
    import numpy as np
    from gymnasium import spaces
    from pettingzoo import ParallelEnv

    class Bids(ParallelEnv):
        '''Each step pays each agent its own action. The cat leaves after the first.'''

        metadata = {"name": "bids"}
        render_mode = None

        def __init__(self, steps=3, masked=False, **quirks):
            self.quirks = quirks
            self.possible_agents = ["cat", "dog", "owl"][: 3 if "absent" in quirks else 2]
            self.steps, self.masked = steps, masked

        def observation_space(self, agent):
            return spaces.Box(0, 1e9, (1 if agent == "cat" else 2,))

        def action_space(self, agent):
            return spaces.Discrete(2, start=10) if agent == "cat" else spaces.Discrete(3)

        def _show(self, agents):
            seen = {a: np.full(self.observation_space(a).shape, self.time, "f4") for a in agents}
            info = {"action_mask": np.array([1, 1, 0], "i1")} if self.masked else {}
            return seen, {a: info if a == "dog" else {} for a in agents}

        def reset(self, seed=None, options=None):
            self.agents, self.time = ["cat", "dog"], 0
            return self._show(self.agents)

        def step(self, actions):
            self.time += 1
            seen, infos = self._show(self.agents)
            leaves = None if "stays" in self.quirks else "cat"
            over = {a: a == leaves or self.time == self.steps for a in self.agents}
            luck = np.random.random if "lucky" in self.quirks else int
            rewards = {a: actions[a] + luck() for a in self.agents}
            self.agents = [a for a in self.agents if not over[a]]
            return seen, rewards, over, dict.fromkeys(over, False), infos
"""


@pytest.fixture
def bids(tmp_path):
    return f"pettingzoo:{write(tmp_path / 'envs.py', ENVIRONMENTS)}:Bids"


def returns_of(results, label):
    games = results.games()
    return games[games["agent"] == label].groupby("seat")["return"].mean().tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASSICS)
def test_returns_equal_a_hand_written_loops_on_the_same_moves(name):
    stated = "min_return=-99, max_return=99, constant_sum=0"  # so that no games estimate them
    game, episodes = arena.load_game(f"pettingzoo:{name}({stated})"), []

    class Recorded(pettingzoo.utils.BaseWrapper):
        def reset(self, seed):
            episodes.append((seed, []))
            super().reset(seed=seed)

        def step(self, action):
            episodes[-1][1].append(action)
            super().step(action)

    game.states()  # its trial games are not recorded
    game.env = lambda make=game.env: Recorded(make())
    deals = CLASSICS[name]
    results = arena.round_robin(game, {"a": RandomAgent, "b": RandomAgent}, deals=deals)

    peer, expected = pettingzoo.make("aec", name), []
    for seed, moves in (episode for episode in episodes if episode[1]):
        peer.reset(seed=seed)
        totals = dict.fromkeys(peer.possible_agents, 0.0)
        for agent, move in zip(peer.agent_iter(), moves, strict=True):
            totals[agent] += peer.last()[1]
            peer.step(move)
        expected.append(list(totals.values()))
    by_deal = np.reshape(expected, (2, deals, 2)).swapaxes(0, 1)
    assert results.games()["return"].tolist() == by_deal.ravel().tolist()


def test_a_tic_tac_toe_win_is_counted_once_from_either_seat():
    class Column(arena.Agent):
        def __init__(self, squares):
            self.squares = squares

        def act(self, obs):
            return next(square for square in self.squares if obs.legal[square])

    agents = {"line": Column([0, 1, 2]), "scatter": Column([3, 8, 7])}
    results = arena.round_robin("pettingzoo:classic/tictactoe", agents, deals=2)
    assert returns_of(results, "line") == [1, 1]
    assert returns_of(results, "scatter") == [-1, -1]
    assert results.leaderboard()["elo"].notna().all()


def test_the_version_is_resolved_and_recorded():
    game = arena.load_game(" PettingZoo: Classic/TicTacToe ")
    assert (game.spec, game.version) == ("pettingzoo:classic/tictactoe-v3", 3)
    assert (game.min_return, game.max_return, game.constant_sum) == (-1, 1, 0)


@pytest.mark.slow
def test_an_option_holds_in_workers_and_isolated_entrants_get_the_same_games(tmp_path):
    bot = write_bot(tmp_path / "paper.py", "return 1 if obs.view.shape == () else 99")
    rock = write_bot(tmp_path / "rock.py", "return 0")
    game = "pettingzoo:classic/rps(max_cycles=4)"
    results = arena.round_robin(game, [bot, rock], deals=150, workers=2, out="apart")
    arena.round_robin(game, [bot, rock], deals=150, workers=1, in_process=True, out="together")
    assert returns_of(results, "paper") == [4, 4]
    assert csv_bytes("apart") == csv_bytes("together")


def test_an_illegal_move_in_poker_costs_more_than_any_hand():
    class Cheat(arena.Agent):
        def act(self, obs):
            return int(np.argmin(obs.legal))

    agents = {"cheat": Cheat, "a": RandomAgent, "b": RandomAgent}
    results = arena.round_robin("pettingzoo:classic/leduc_holdem", agents, deals=50)
    games = results.games()
    forfeited = games["game_id"].isin(results.faults()["game_id"])
    assert games[games["status"] == "illegal"]["return"].max() < games[~forfeited]["return"].min()
    best_wins = games[~forfeited].groupby("seat")["return"].max()
    paid = games[forfeited & (games["status"] == "ok")]
    assert paid["return"].tolist() == best_wins[paid["seat"]].tolist()
    assert results.leaderboard()["nash_conv"].isna().all()


def test_a_parallel_environment_with_unlike_agents(bids):
    results = arena.round_robin(bids, {"low": NthAgent(0), "high": NthAgent(-1)}, deals=2)
    assert returns_of(results, "low") == [10, 0]
    assert returns_of(results, "high") == [11, 6]
    assert results.leaderboard()["elo"].isna().all()


def test_a_mask_may_be_in_the_info(bids):
    agents = {"random": "random", "high": NthAgent(-1)}
    assert returns_of(arena.round_robin(f"{bids}(masked=True)", agents, deals=2), "high") == [11, 3]


def test_an_endless_game_is_cut_off_with_what_was_earned(bids):
    agents = {"a": NthAgent(-1), "b": NthAgent(-1)}
    results = arena.round_robin(f"{bids}(steps=None, max_steps=21)", agents, deals=1)
    assert returns_of(results, "a") == [11, 40]


def test_a_round_that_is_cut_short_pays_nothing_twice(bids):
    agents = {"a": NthAgent(-1), "b": NthAgent(-1)}
    results = arena.round_robin(f"{bids}(stays=True, max_steps=5)", agents, deals=1)
    assert returns_of(results, "a") == [22, 4]


def test_an_agent_that_never_joins_is_told_the_end(bids):
    ends = []

    class Listener(NthAgent):
        def finish(self, obs, returns):
            ends.append((obs.seat, obs.features.any()))

    arena.round_robin(f"{bids}(absent=True)", {"a": Listener(0), "b": NthAgent(0)}, deals=1)
    assert (2, False) in ends


def test_deals_from_the_global_generator_are_the_same_for_agents_and_policies(bids):
    paid = [
        arena.round_robin(f"{bids}(lucky=True)", {"a": kind(0), "b": kind(0)}, deals=5).games()
        for kind in (Nth, NthAgent)
    ]
    assert paid[0]["return"].nunique() == 10
    assert paid[0].equals(paid[1])


def test_the_estimated_stake_covers_a_hand_with_every_raise():
    assert arena.load_game("pettingzoo:classic/texas_holdem").min_return <= -25


def test_a_forfeit_pays_no_better_than_play_that_passed_the_estimate():
    class Flaky(arena.Agent):
        def act(self, obs):
            return 99 if self.rng.random() < 0.01 else 0

    game = arena.load_game("pettingzoo:classic/rps")
    assert game.min_return <= -15
    vars(game)["min_return"] = -5.0  # as if random play had missed the worst
    results = arena.round_robin(game, {"flaky": Flaky, "paper": NthAgent(1)}, deals=15)
    assert set(results.games().query("status != 'ok'")["return"]) == {-15}


@pytest.mark.slow
def test_nfsp_trains_on_an_environment_and_its_checkpoint_enters():
    game = "pettingzoo:classic/tictactoe"
    arena.train("nfsp", game, iterations=1, config={"episodes": 8}, out="nfsp")
    assert arena.round_robin(game, ["nfsp/", "random"], deals=3, workers=1).faults().empty


def test_cfr_is_refused():
    with pytest.raises(arena.NoTreeError, match="black-box"):
        arena.train("cfr_plus", "pettingzoo:classic/chess")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pettingzoo:classic/conect_four", 'Did you mean "classic/connect_four-v3"'),
        ("pettingzoo:classic/connect_four-v1", 'Did you mean "classic/connect_four-v3"'),
        ("pettingzoo:atari/pong", r"pip install 'pettingzoo\[atari\]'"),
        ("pettingzoo:classic/rps(cycles=3)", "cycles"),
        ("pettingzoo:classic/rps(min_return=low)", "min_return must be a number"),
        ("pettingzoo:json:JSONDecoder", "no PettingZoo environment"),
    ],
)
def test_mistakes_are_named(spec, message, bids):
    with pytest.raises(arena.ArenaError, match=message):
        arena.load_game(spec.replace("BIDS", bids))


@pytest.mark.slow
def test_only_the_table_reaches_standard_output():
    done = run_arena(
        "run", "--game", "pettingzoo:classic/connect_four", "a=random", "b=random", "--deals", 2
    )
    assert done.stdout.startswith("rank"), done.stderr


@pytest.mark.parametrize(("max_steps", "ending"), [(2, (False, True)), (100, (True, False))])
def test_a_gym_episode_that_is_cut_off_is_truncated(max_steps, ending):
    env = arena.gym_env(f"pettingzoo:classic/tictactoe(max_steps={max_steps})", NthAgent(0))
    env.reset(seed=0)
    ends = False, False
    while not any(ends):
        ends = env.step(env.action_masks().argmax())[2:4]
    assert ends == ending


@pytest.mark.parametrize("kind", [Nth, NthAgent])
@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("max_return=10", "paid 11, above its max_return"),
        ("min_return=1", "paid 0, below its min_return"),
        ("constant_sum=10", "constant_sum = 10"),
    ],
)
def test_a_stated_bound_is_enforced_while_the_others_are_estimated(stated, message, kind, bids):
    with pytest.raises(arena.ArenaError, match=message):
        arena.round_robin(f"{bids}({stated})", {"low": kind(0), "high": kind(-1)}, deals=1)


@pytest.mark.parametrize(
    ("stated", "estimated"),
    [("min_return=0", "max_return"), ("min_return=0", "constant_sum"), ("steps=3", "min_return")],
)
def test_an_estimate_is_never_enforced(stated, estimated, bids):
    game = arena.load_game(f"{bids}({stated})")
    vars(game)[estimated] = 5.0  # as if random play had shown nothing else
    results = arena.round_robin(game, {"low": NthAgent(0), "high": NthAgent(-1)}, deals=1)
    assert returns_of(results, "high") == [11, 6]


@pytest.mark.parametrize(
    "name", ["tictactoe", "connect_four", "rps", "leduc_holdem", "texas_holdem_no_limit"]
)
def test_pettingzoos_own_environments_leave_the_global_generators_alone(name):
    """They are not watched after their trial games."""
    game, rng = arena.load_game(f"pettingzoo:classic/{name}"), random.Random(0)
    before = random.getstate(), str(np.random.get_state())  # noqa: NPY002
    for seed in range(50):
        episode = game.seeded_state(seed)
        while episode.current_player() != arena.TERMINAL:
            episode.apply(rng.choice(episode.legal_actions()))
    assert (random.getstate(), str(np.random.get_state())) == before  # noqa: NPY002
