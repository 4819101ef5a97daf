"""How good a learner's policy is: exactly if the game allows, and otherwise against baselines."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np

from arena.core.agents import Agent, Policy, ask
from arena.core.consistency import InconsistentPolicyError
from arena.core.games import Game, backend_or_none
from arena.core.seeds import fixed_streams
from arena.core.trainer import Trainer
from arena.loading.sources import start_agent
from arena.play.policy_batches import play_policies
from arena_kernels.errors import ArenaError

DEALS = range(100)
LoadAgent = Callable[[str, Game], Agent]


def score(learner: Trainer, policy: Policy, load_agent: LoadAgent) -> dict[str, float]:
    """The first entry is the headline."""
    game = learner.game
    start_agent(lambda: policy, game)
    if backend := backend_or_none(game):
        try:
            strategy = backend.strategy(policy)
        except InconsistentPolicyError as error:
            raise ArenaError(
                f"{type(learner).__name__}'s policy gets no learning curve, as {error}"
            ) from error
        figures = backend.exploitability(strategy, learner.kernels, learner.threads)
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
