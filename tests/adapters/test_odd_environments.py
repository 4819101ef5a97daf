"""Environments as people write them: each plays rightly, or is refused with the cause."""

import re
import subprocess
import sys

import pytest

import arena
from helpers import Nth, NthAgent, csv_bytes, run_arena, write, write_bot

ENVIRONMENTS = '''
    import random
    import numpy as np
    from gymnasium import spaces
    from pettingzoo import AECEnv, ParallelEnv

    SHARED = random.Random(7)

    class Picks(ParallelEnv):
        """Each round, the higher of two picks wins 1. The first seat also wins `luck()`."""

        metadata, render_mode, possible_agents = {}, None, ["a", "b"]
        rounds = 1

        def observation_space(self, agent): return spaces.Discrete(2)
        def action_space(self, agent): return spaces.Discrete(2)
        def seen(self, agent): return 0
        def luck(self): return 0
        def each(self, value): return dict.fromkeys("ab", value)

        def reset(self, seed=None, options=None):
            self.agents, self.time, self.seed = ["a", "b"], 0, seed
            self.picks, self.run = None, 0
            return {a: self.seen(a) for a in "ab"}, self.each({})

        def step(self, actions):
            self.time += 1
            self.picks = actions["a"], actions["b"]
            lead, over = actions["a"] - actions["b"] + self.luck(), self.time == self.rounds
            self.agents = [] if over else self.agents
            seen, rewards = {a: self.seen(a) for a in "ab"}, {"a": lead, "b": -lead}
            return seen, rewards, self.each(over), self.each(False), self.each({})

    class LateSpace(Picks):
        def action_space(self, agent): return spaces.Discrete(2, seed=self.seed)

    class Sparse(Picks):
        def step(self, actions):
            seen, rewards, *_ = super().step(actions)
            return seen, rewards, {}, {}, {}

    class KeepsScore(Picks):
        games = 0
        def luck(self):
            self.games += 1
            return self.games - 1

    class KeepsScoreLate(KeepsScore):
        def luck(self): return int(super().luck() > 40)

    class KeepsScoreInAPart(Picks):
        def __init__(self): self.part = KeepsScoreLate()
        def luck(self): return self.part.luck()

    class KeepsScoreVeryLate(Picks):
        def __init__(self): self.part = KeepsScore()
        def luck(self): return int(self.part.luck() > 100)

    class KeepsRareScore(Picks):
        """Only seats that both keep to 1, which random play never shows, leave something."""
        rounds, carried = 30, 0
        def luck(self):
            self.run += self.picks == (1, 1)
            self.carried += self.run == 30
            return self.carried - 1 if self.run == 30 else 0

    class Unpaid(AECEnv):
        metadata, possible_agents = {}, ["a", "b"]
        def observation_space(self, agent): return spaces.Discrete(2)
        action_space = observation_space
        def observe(self, agent): return 0

        def reset(self, seed=None, options=None):
            self.agents, self.agent_selection, self.infos = ["a", "b"], "a", {"a": {}, "b": {}}
            self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
                dict.fromkeys("ab", 0) for _ in range(4)
            )

        def step(self, action):
            if self.terminations[self.agent_selection]:
                return self._was_dead_step(action)
            if self.agent_selection == "a":
                self.first, self.agent_selection = action, "b"
            else:
                self.rewards = {"a": self.first - action, "b": action - self.first}
                self.terminations = dict.fromkeys("ab", True)

    class NeverLeaves(Unpaid):
        def _was_dead_step(self, action): pass

    class Masked(Picks):
        def __init__(self, mask): self.mask = mask
        def observation_space(self, agent): return spaces.Dict(observation=spaces.Discrete(2))
        def seen(self, agent): return {"observation": 0, "action_mask": self.mask}

    class Raises(Picks):
        def luck(self): return [][0]

    class PaysNan(Picks):
        def luck(self): return float("nan")

    class LateMisfit(Picks):
        rounds = 31
        def seen(self, agent):
            self.run += (self.picks == (1, 1)) / 2
            return "text" if self.run == 30 else 0

    class LateGlobal(Picks):
        rounds = 60
        def luck(self): return random.random() if self.time == 60 else 0

    class RareGlobal(Picks):
        rounds = 30
        def luck(self):
            self.run += self.picks == (1, 1)
            return np.random.random() if self.run == 30 else 0

    class OwnUnseeded(Picks):
        def __init__(self): self.rng = np.random.default_rng()
        def luck(self): return self.rng.random()

    class OwnSeededOnce(Picks):
        def __init__(self): self.rng = random.Random(0)
        def luck(self): return self.rng.random()

    class OwnMadeInReset(Picks):
        def reset(self, seed=None, options=None):
            self.rng = np.random.default_rng()
            return super().reset(seed)
        def luck(self): return self.rng.random()

    class OwnInTheClass(Picks):
        rng = random.Random(0)
        def luck(self): return self.rng.random()

    class OwnInTheModule(Picks):
        def luck(self): return SHARED.random()

    class SamplesASpace(Picks):
        def __init__(self): self.box = spaces.Box(0, 1, ())
        def luck(self): return float(self.box.sample())

    class Unseedable(Picks):
        def luck(self): return random.SystemRandom().random()
'''


@pytest.fixture
def spec(tmp_path):
    return f"pettingzoo:{write(tmp_path / 'envs.py', ENVIRONMENTS)}:".__add__


def first_seats_returns(game, first, second, **options):
    """Of the entrant `first`, by deal."""
    games = arena.round_robin(game, {"x": first, "y": second}, **options).games()
    return games.query("seat == 0").pivot(index="deal", columns="agent", values="return")


@pytest.mark.parametrize("name", ["LateSpace", "Sparse", "Unpaid", "KeepsScore"])
def test_the_higher_pick_wins_1_in_every_game(name, spec):
    paid = first_seats_returns(spec(name), NthAgent(1), NthAgent(0), deals=5)
    assert paid.to_dict("list") == {"x": [1] * 5, "y": [-1] * 5}


def test_state_that_only_the_entrants_play_leaves_behind_reaches_no_later_game(spec):
    paid = first_seats_returns(spec("KeepsRareScore"), NthAgent(1), NthAgent(1), deals=5)
    assert not paid.to_numpy().any()


@pytest.mark.parametrize("name", ["KeepsScoreLate", "KeepsScoreInAPart", "KeepsScoreVeryLate"])
def test_state_that_shows_after_many_games_reaches_none(name, spec):
    game = spec(f"{name}(min_return=-2, max_return=2, constant_sum=0)")
    paid = first_seats_returns(game, NthAgent(1), NthAgent(1), deals=150)
    assert not paid.to_numpy().any()


def test_a_sound_environment_is_used_again(monkeypatch):
    game, made = arena.load_game("pettingzoo:classic/leduc_holdem"), []
    make = game.env
    monkeypatch.setattr(game, "env", lambda: made.append(make()) or made[-1])
    first_seats_returns(game, NthAgent(0), NthAgent(0), deals=50)
    assert len(made) < 30


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flaw"),
    [
        ("Unpaid", "_accumulate_rewards"),
        ("KeepsScore", "Clear all state in reset"),
        ("Unseedable", "not duplicated or repeatable"),
    ],
)
def test_a_flaw_is_pointed_out_once_and_fails_the_check(name, flaw, spec, caplog):
    first_seats_returns(spec(name), NthAgent(1), NthAgent(0), deals=3)
    assert caplog.text.count(flaw) == 1
    with pytest.raises(arena.testing.CheckError, match=flaw):
        arena.testing.check_game(spec(name))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Masked(mask=[0, 0])", "a must act, but its action_mask has no legal action"),
        ("Masked(mask=[1])", "a 0 or a 1 for each of the 2 actions"),
        ("Masked(mask=[0, 1, 1])", "a 0 or a 1 for each of the 2 actions"),
        ("NeverLeaves", "_was_dead_step"),
        ("Raises", r"envs.py:\d+: IndexError"),
        ("PaysNan", "reward is nan"),
    ],
)
def test_one_that_cannot_be_played_is_refused_with_the_cause(name, cause, spec):
    with pytest.raises(arena.ArenaError, match=cause):
        first_seats_returns(spec(name), NthAgent(0), NthAgent(0), deals=1)


@pytest.mark.slow
@pytest.mark.parametrize("where", [["--in-process", "--workers", 1], ["--workers", 2]])
def test_an_observation_that_does_not_fit_is_no_entrants_fault(where, spec, tmp_path):
    bot = write_bot(tmp_path / "bot.py", "return 1 + 0 * len(obs.features)")
    game = spec("LateMisfit(min_return=-31, max_return=31, constant_sum=0)")
    done = run_arena("run", "--game", game, bot, f"twin={bot}", "--deals", 2, *where)
    assert done.returncode == 2
    assert re.search(r"LateMisfit.*'text' does not fit", done.stderr.splitlines()[-1])
    assert "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("LateGlobal", "RareGlobal", "OwnUnseeded", "OwnSeededOnce", "OwnMadeInReset"),
        *("OwnInTheClass", "OwnInTheModule", "SamplesASpace"),
    ],
)
def test_luck_depends_on_the_deal_and_the_seed_alone(name, spec):
    game = spec(f"{name}(min_return=-99, max_return=99, constant_sum=0)")
    paid = first_seats_returns(game, NthAgent(1), NthAgent(1), deals=4)
    assert paid["x"].equals(paid["y"])
    assert paid.equals(first_seats_returns(game, Nth(1), Nth(1), deals=4))
    other = first_seats_returns(game, Nth(1), Nth(1), deals=4, seed=1)
    assert len({*paid["x"], *other["x"]}) == 8


@pytest.mark.slow
def test_luck_is_the_same_isolated_on_workers_as_in_process(spec, tmp_path):
    bots = [write_bot(tmp_path / f"bot{k}.py", f"return {k}") for k in (0, 1)]
    arena.round_robin(spec("OwnUnseeded"), bots, deals=120, workers=2, out="apart")
    arena.round_robin(spec("OwnUnseeded"), bots, deals=120, workers=1, in_process=True, out="one")
    assert csv_bytes("apart") == csv_bytes("one")


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["envs.Masked", "lambda mask: envs.Masked(mask)"])
def test_one_that_the_user_registered_plays_with_entrants_from_files(entry, spec, tmp_path):
    write_bot(tmp_path / "bot.py", "return obs.legal_actions[0]")
    script = f"""
        import arena, envs, pettingzoo
        pettingzoo.register("parallel", "mine/picks-v0", {entry}, kwargs={{"mask": [0, 1]}})
        results = arena.round_robin("pettingzoo:mine/picks", ["bot.py", "random"], deals=4)
        print(len(results.faults()), results.games()["return"].abs().sum(), len(results.games()))
    """
    command = [sys.executable, write(tmp_path / "main.py", script)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["0", "0.0", "16"], done.stderr
    assert ("not isolated" in done.stderr) == entry.startswith("lambda")


def test_gym_passes_on_the_environments_own_truncation():
    env = arena.gym_env("pettingzoo:classic/rps(max_cycles=2)", "random")
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_gym_holds_a_game_to_its_bounds(spec):
    env = arena.gym_env(spec("Picks(max_return=0.5)"), NthAgent(0))
    env.reset(seed=0)
    with pytest.raises(arena.ArenaError, match="above its max_return"):
        env.step(1)
