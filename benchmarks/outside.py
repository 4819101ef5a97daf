"""Round robins on PettingZoo's games, in process, beside a hand-written loop."""

import random
import time
from functools import partial
from importlib import import_module

import pettingzoo

import arena
from benchmarks.timing import Race, name_filter, run_races

DEALS = {
    "tictactoe": 2_000,
    "connect_four": 500,
    "rps": 1_000,
    "leduc_holdem": 2_000,
    "texas_holdem": 1_500,
    "chess": 15,
}


class Bot(arena.Agent):
    def act(self, obs):
        return random.choice(obs.legal_actions)


def ours(name: str, entrant: object) -> float:
    """The whole call, with the estimate of the bounds and the tables."""
    import_module("arena.tournament.round_robin")
    game = arena.load_game(f"pettingzoo:classic/{name}")
    started = time.perf_counter()
    agents = {"a": entrant, "b": entrant}
    arena.round_robin(game, agents, deals=DEALS[name], workers=1).leaderboard()
    return (time.perf_counter() - started) / (2 * DEALS[name])


def by_hand(name: str) -> float:
    env = pettingzoo.make("aec", f"classic/{name}")
    every = range(env.action_space(env.possible_agents[0]).n)
    random.seed(0)
    started = time.perf_counter()
    for game in range(2 * DEALS[name]):
        env.reset(seed=game)
        returns = dict.fromkeys(env.possible_agents, 0.0)
        for agent in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            returns[agent] += reward
            if terminated or truncated:
                env.step(None)
            else:
                legal = seen["action_mask"].nonzero()[0].tolist() if type(seen) is dict else every
                env.step(random.choice(legal))
    return (time.perf_counter() - started) / (2 * DEALS[name])


def main() -> None:
    wanted = name_filter(__doc__)
    races = [
        Race(f"{name}, {kind}", partial(ours, name, entrant), "loop", partial(by_hand, name))
        for kind, entrant in (("agents", Bot), ("policies", "random"))
        for name in DEALS
    ]
    run_races([race for race in races if wanted(race.work)], rounds=3)


if __name__ == "__main__":
    main()
