"""Actions that are not one number. In `ECHO`, each seat plays once, and the larger sum wins."""

import json

import numpy as np
import pyspiel
import pytest
from gymnasium import spaces

import arena
from arena.core.actions import MAX_BYTES, MAX_DEPTH, IllegalActionError, JsonAction, Numbering
from helpers import Nth, needs, play, run_arena, write, write_bot, write_program

ECHO = """
import numpy as np
from gymnasium import spaces
from gymnasium.spaces import *
from pettingzoo import ParallelEnv

class Orders(spaces.Space):
    def sample(self):
        return {"move": [int(self.np_random.integers(3))]}

def size(action):
    if isinstance(action, str):
        return len(action)
    if isinstance(action, (dict, tuple, list)):
        return sum(map(size, action.values() if isinstance(action, dict) else action))
    return float(np.sum(action))

class Echo(ParallelEnv):
    metadata, render_mode, possible_agents = {"name": "echo"}, None, ["a", "b"]

    def __init__(self, space, mask=None):
        self.space, self.info = eval(space), {"action_mask": mask}

    def action_space(self, agent):
        return self.space

    def observation_space(self, agent):
        return Discrete(1)

    def reset(self, seed=None, options=None):
        self.agents = ["a", "b"]
        return {"a": 0, "b": 0}, {"a": self.info, "b": self.info}

    def step(self, actions):
        assert isinstance(self.space, Orders) or all(map(self.space.contains, actions.values()))
        self.agents, lead = [], size(actions["a"]) - size(actions["b"])
        both = lambda value: {"a": value, "b": value}
        return both(0), {"a": lead, "b": -lead}, both(True), both(False), both({})
"""
# A space, an element of it, and how much larger that is than the next one.
CASES = {
    "Box(0, 1, (2,))": ([0.5, 0.25], [0.0, 0.0], 0.75),
    "MultiDiscrete([200, 200])": ([199, 1], [0, 0], 200),
    "MultiBinary(20)": ([1] * 20, [0] * 20, 20),
    "Tuple([Discrete(3, start=1), Box(0, 1, ())])": ([3, 0.5], [1, 0], 2.5),
    "Dict(say=Text(5), go=Discrete(2))": ({"say": "abc", "go": 1}, {"say": "a", "go": 0}, 3),
    "Text(9, charset='abé\\n')": ("é\nb", "a", 2),
    "Sequence(Discrete(5))": ([4, 4, 1], [], 9),
    "Orders()": ({"move": [2, [3]]}, {}, 5),
}
BOX = "Box(0, 1, (2,))"


class Says(arena.Agent):
    def __init__(self, answer):
        self.answer = answer

    def act(self, obs):
        return self.answer


@pytest.fixture
def echo(tmp_path):
    path = write(tmp_path / "echo.py", ECHO)
    return lambda space, **more: f"pettingzoo:{path}:Echo(space={space!r}{_listed(more)})"


def _listed(options):
    return "".join(f", {name}={value!r}" for name, value in options.items())


def lead_of(results, label="big"):
    assert results.faults().empty, results.faults()["cause"][0]
    return results.leaderboard().set_index("agent")["mean_return"][label]


@pytest.mark.parametrize("space", CASES)
def test_an_element_of_the_space_is_played(echo, space):
    big, small, lead = CASES[space]
    game = arena.load_game(echo(space))
    assert lead_of(play(game, {"big": Says(big), "small": Says(small)})) == pytest.approx(lead)
    assert play(game, {"a": "random", "b": "random"}).faults().empty


@pytest.mark.slow
def test_open_actions_pass_through_processes_programs_the_store_and_a_replay(echo, tmp_path):
    act = "assert obs.legal_actions is None; return {'say': 'abc', 'go': numpy.int8(1)}"
    big = write_bot(tmp_path / "big.py", act, "import numpy")
    small = write_program(
        tmp_path / "small", "assert 'legal_actions' not in m; play({'say': 'a', 'go': 0})"
    )
    game, out = echo("Dict(say=Text(5), go=Discrete(2))"), tmp_path / "out"
    assert lead_of(play(game, [big, small], out=out, clock="10+1")) == 3
    assert lead_of(play(game, [big, small], out=out)) == 3
    shown = run_arena("replay", out, 0, "--game", game).stdout
    assert '{"say":"abc","go":1}' in shown


@pytest.mark.slow
@needs("bwrap")
def test_open_actions_pass_through_the_sandbox_workers_and_a_ladder(echo, tmp_path):
    big = write_bot(tmp_path / "big.py", "return numpy.array([0.5, 0.25])", "import numpy")
    small = write_bot(tmp_path / "small.py", "return (0, 0)")
    for options in ({"sandbox": True}, {"workers": 2}, {"schedule": "ladder", "games": 8}):
        assert lead_of(play(echo(BOX), [big, small], **options)) == 0.75


def test_random_samples_the_space_and_repeats(echo):
    """Two uniform numbers add up to 1 on average, with a variance of 1/6."""
    agents = {"random": "random", "zero": Says([0, 0])}
    games, again = (play(echo(BOX), agents, deals=200).games() for _ in range(2))
    paid = games["return"][games["agent"] == "random"]
    assert games.equals(again)
    assert paid.nunique() == 400
    assert paid.mean() == pytest.approx(1, abs=4 * (1 / 6 / 400) ** 0.5)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def looped():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("space", "answer", "cause"),
    [
        (BOX, [0.5, 1.5], "not in Box"),
        (BOX, [0.5], "not in Box"),
        (BOX, ["0.5", "0.5"], "not in Box"),
        (BOX, None, "not in Box"),
        (BOX, [np.nan, 0], "no JSON data"),
        ("MultiDiscrete([200, 200])", [1.5, 0], "not in MultiDiscrete"),
        ("MultiBinary(20)", [257] * 20, "not in MultiBinary"),
        ("Dict(say=Text(5), go=Discrete(2))", {"say": "a"}, "not in Dict"),
        ("Text(3)", "abcd", "not in Text"),
        ("Orders()", object(), "it holds a"),
        ("Orders()", "x" * MAX_BYTES, "more than 1,000,000 bytes"),
        ("Orders()", np.broadcast_to(0.0, (10**6, 10**6)), "more than 1,000,000 bytes"),
        ("Orders()", [[[0] * 1_000] * 1_000] * 1_000, "more than 1,000,000 bytes"),
        ("Orders()", nested(MAX_DEPTH + 1), "nested more than"),
        ("Orders()", looped(), "nested more than"),
    ],
    ids=lambda value: "",
)
def test_any_other_answer_forfeits(echo, space, answer, cause):
    class Bad(arena.Agent):
        def act(self, obs):
            return answer

    faults = play(echo(space), {"bad": Bad, "random": "random"}, deals=1).faults()
    assert set(zip(faults["agent"], faults["status"], strict=True)) == {("bad", "illegal")}
    assert cause in faults["cause"][0]


@pytest.mark.parametrize("sent", [b"\x80\x04K\x01.", b"[" * 100_000, b"1\0", b'"\xff"', b"NaN"])
def test_what_another_process_sends_is_only_read_as_json(sent):
    with pytest.raises(IllegalActionError):
        JsonAction.of(JsonAction(sent))


@pytest.mark.parametrize(
    ("ask", "what"),
    [
        (lambda game: arena.load_trainer("nfsp", game), "a trainer"),
        (lambda game: arena.exploitability(game, "random"), "exploitability"),
        (lambda game: play(game, ["random", Says(0)], exploit_minutes=1), "exploitability"),
        (lambda game: arena.gym_env(game, "random"), "gym_env"),
    ],
)
def test_what_needs_a_list_of_actions_says_so(echo, ask, what):
    with pytest.raises(arena.ArenaError, match=f"{what} needs a list of actions"):
        ask(echo(BOX))


def test_a_given_response_gives_a_lower_bound(echo):
    """In each seat, its sum is larger by 0.75."""
    target, response = Says([0.0, 0.0]), Says([0.5, 0.25])
    found = arena.exploitability(echo(BOX), target, response=response, minutes=0.002)
    assert (found.method, found.gains) == ("lower_bound", (0.75, 0.75))


def test_a_policy_is_told_that_it_needs_a_list(echo):
    causes = play(echo(BOX), [Nth(0), "random"], deals=1).faults()["cause"]
    assert causes.str.contains("a Policy needs a list of actions").tolist() == [True, True]


def test_the_checks_take_open_actions(echo):
    assert "seeding" in arena.testing.check_game(echo(BOX), games=5)
    assert "repeatable" in arena.testing.check_agent("random", echo(BOX), games=5)
    with pytest.raises(arena.testing.CheckError, match="not in Box"):
        arena.testing.check_agent(Says([2, 2]), echo(BOX), games=5)


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([2, 3], start=[1, -1]),
        spaces.MultiBinary([2, 2]),
        spaces.Box(0, 2, (2,), np.int8),
        spaces.Dict(a=spaces.Discrete(2), b=spaces.Tuple([spaces.MultiBinary(1)] * 2)),
    ],
)
def test_a_small_product_is_numbered_one_to_one(space):
    numbering = Numbering.of(space)
    elements = [numbering.element(number) for number in range(numbering.count)]
    assert all(map(space.contains, elements))
    assert list(map(numbering.number, elements)) == list(range(numbering.count))
    space.seed(0)
    assert len({JsonAction.of(space.sample()) for _ in range(300)}) == numbering.count


def test_a_small_product_is_played_by_number_or_by_element(echo, tmp_path):
    game = arena.load_game(echo("MultiDiscrete([2, 3])"))
    assert (game.num_actions, json.loads(game.action_name(5))) == (6, [1, 2])
    assert arena.load_game(echo("MultiDiscrete([100, 100])")).num_actions == 10_000
    assert arena.load_game(echo("MultiDiscrete([100, 101])")).has_open_actions
    bot = write_bot(tmp_path / "bot.py", "return [1, 2]")
    for big in (
        Nth(-1),
        Says(np.array([1, 2])),
        bot,
        write_program(tmp_path / "p", "play([1, 2])"),
    ):
        assert lead_of(play(game, {"big": big, "small": Nth(0)}, deals=3)) == 3


@pytest.mark.parametrize("mask", [[[0, 1], [1, 1, 0]], [0, 1, 1, 1, 0], [0, 0, 0, 1, 1, 0]])
def test_a_products_mask_has_a_part_for_each_number_or_covers_whole_actions(echo, mask):
    game = echo("MultiDiscrete([2, 3])", mask=mask)
    assert lead_of(play(game, {"big": Nth(-1), "small": Nth(0)})) == 1  # [1, 1] against [1, 0]


def test_continuous_particles_agree_with_their_own_loop():
    from mpe2 import simple_push_v3

    from arena.play.referee import streams_of
    from arena_kernels.sampling.rollouts import deal_seed

    class Drifter(arena.Agent):
        def act(self, obs):
            return np.abs(np.sin(obs.view[:5]))

    game = "pettingzoo:mpe2.simple_push_v3:env(continuous_actions=true, teams=[[0], [1]])"
    games = play(game, {"a": Drifter, "b": Drifter}, deals=1).games()
    env, paid = simple_push_v3.parallel_env(continuous_actions=True), np.zeros(2)
    seen, _ = env.reset(seed=deal_seed(streams_of(0, ("a", "b"))[0], 0) % 2**31)
    while env.agents:
        seen, rewards, *_ = env.step({k: np.abs(np.sin(seen[k][:5])) for k in env.agents})
        paid += list(rewards.values())
    assert games["return"][:2].tolist() == pytest.approx(paid)


HOLDEM = "openspiel:" + pyspiel.hunl_game_string("fullgame")
NAMING = """
        names = self.game.describe_actions(obs)
        assert len(names) == len(obs.legal_actions) and "Bet20000" in names[-1] or len(names) < 3
        assert obs.legal_actions == tuple(sorted(set(obs.legal_actions)))
        return obs.legal_actions[-1]
"""


@pytest.mark.slow
@pytest.mark.parametrize("in_process", [False, True])
def test_many_actions_are_named_for_those_who_ask(tmp_path, in_process):
    shover = write_bot(tmp_path / "shover.py", NAMING.strip())
    games = play(HOLDEM, [shover, Says(1)], in_process=in_process).games()
    assert set(games["status"]) == {"ok"}
    assert set(games["return"].abs()) <= {0, 20_000}
    assert games["return"].any()


@pytest.mark.slow
def test_many_actions_are_not_named_unasked(monkeypatch):
    from arena.adapters.openspiel_games import OpenSpielState

    game, named = arena.load_game(HOLDEM), []
    monkeypatch.setattr(OpenSpielState, "move_name", lambda self, move: named.append(move))
    faults = play(game, {"caller": Says(1), "bad": Says(3)}).faults()
    assert not named
    assert faults["cause"][0].endswith("..., 20000)")
