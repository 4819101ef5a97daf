"""How good a learner's policy is: exactly if the tree fits, and otherwise against baselines."""

from collections import defaultdict
from functools import partial
from statistics import fmean

import numpy as np

from arena.agents import Policy, ask
from arena.evaluation.exact import exact_figures
from arena.games import Game, tree_or_none
from arena.kernel_set import KernelSet
from arena.loading.agents import load_agent
from arena.loading.sources import start
from arena.seeds import fixed_streams
from arena.tournament.batches import play_policies

DEALS = range(100)


def score(game: Game, policy: Policy, kernels: KernelSet) -> dict[str, float]:
    """The first entry is the headline."""
    start(lambda: policy, game)
    if tree := tree_or_none(game):
        figures = exact_figures(tree, tree.strategy(policy), kernels)
        if figures.exploitability is not None:
            return {"exploitability": figures.exploitability, "nash_conv": figures.nash_conv}
        return {"nash_conv": figures.nash_conv, "welfare": sum(figures.returns)}
    opponents = {name: load_agent(name, game) for name in game.baselines} | {"self": policy}
    return {
        f"{name}_vs_{label}": value
        for label, opponent in opponents.items()
        if isinstance(opponent, Policy)
        for name, value in _against(game, policy, opponent).items()
    }


def _against(game: Game, policy: Policy, opponent: Policy) -> dict[str, float]:
    """Means over the same deals each time, with `policy` in each seat in turn."""
    seats = range(game.num_players)
    found = defaultdict(list)
    for seat in seats:
        players = [partial(ask, policy if each == seat else opponent) for each in seats]
        streams = fixed_streams("learning curve", len(seats))
        games = play_policies(game, players, streams, DEALS)
        for number, returns in enumerate(games.returns(np.array(DEALS))):
            lead = returns[seat] - np.delete(returns, seat).max(initial=-np.inf)
            figures = {"win_rate": (np.sign(lead) + 1) / 2, "return": returns[seat]}
            for name, value in {**figures, **game.statistics(games.observe(number, seat))}.items():
                found[name].append(value)
    return {name: fmean(values) for name, values in found.items()}
