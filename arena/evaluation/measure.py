"""Exploitability for any player, by the best method that applies."""

import random
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.arrays import FloatArray
from arena.evaluation.exact import exact_figures
from arena.evaluation.figures import Exploitability, Measurement
from arena.evaluation.interview import Interview
from arena.evaluation.leaks import find_leaks
from arena.evaluation.sampled import sampled_figures
from arena.games import Game, tree_or_none
from arena.hosting.contract import Fault, Host, Limits, Player
from arena.hosting.hosts import Hosts, Lineup
from arena.hosting.local import guest_conditions
from arena.kernel_set import DEFAULT_KERNELS, load_kernels
from arena.loading.agents import read_candidate
from arena.loading.games import load_game
from arena.seeds import MAX_SEED, stream
from arena.tree import Tree
from arena_kernels.errors import ArenaError, NoTreeError, positive_number, whole_number

DEFAULT_QUESTIONS = 500_000
MAX_QUESTIONS = 10**9


def exploitability(
    game: Game | str,
    agent: Any,
    *,
    questions: int = DEFAULT_QUESTIONS,
    minutes: float | None = None,
    seed: int = 0,
    in_process: bool = False,
    kernels: str = DEFAULT_KERNELS,
) -> Exploitability:
    """What best responses gain against `agent`, which is any spec, class or object.

    A `Policy` gets an exact figure. An `Agent` is asked what it would do, about `questions` times
    if it plays at random, and gets a sampled one. Where no tree fits, a response is sought for
    `minutes`, and what it gains is a lower bound.
    """
    budget = Budget(questions, minutes, seed, kernels)
    figures = measure(load_game(game), agent, budget, in_process).figures
    assert figures is not None
    return figures


@dataclass(frozen=True)
class Budget:
    """How to measure. `explain` asks for the leaks too."""

    questions: int
    minutes: float | None
    seed: int
    kernels: str
    explain: bool = False

    def amount_for(self, game: Game) -> float:
        """The part that applies to an entrant that gets no exact figure."""
        return self.questions if tree_or_none(game) else self.minutes or 0


def measure(game: Game, agent: Any, budget: Budget, in_process: bool) -> Measurement:
    whole_number("questions", budget.questions, 1, MAX_QUESTIONS)
    whole_number("seed", budget.seed, 0, MAX_SEED)
    if budget.minutes is not None:
        positive_number("minutes", budget.minutes)
    candidate = read_candidate(agent, game)
    try:
        game.tree()
    except NoTreeError as error:
        if budget.explain:
            raise
        if budget.minutes is None:
            raise NoTreeError(f"{error}. With --minutes M, it gets a lower bound.") from None
    label, source = candidate.label, candidate.source(game, kernels=budget.kernels)
    with Hosts(game, Lineup(None if in_process else Limits(), {label: source})) as hosts:
        try:
            with guest_conditions():
                if (tree := tree_or_none(game)) and hosts[label].is_policy():
                    return measure_exactly(tree, hosts[label].strategy(tree), budget)
                return estimate(hosts, label, budget)
        except Fault as fault:
            raise ArenaError(f"{label}: {fault.cause}") from fault.__cause__


def measure_exactly(tree: Tree, strategy: FloatArray, budget: Budget) -> Measurement:
    kernels = load_kernels(budget.kernels)
    leaks = find_leaks(tree, strategy, kernels) if budget.explain else ()
    return Measurement(exact_figures(tree, strategy, kernels), leaks)


def estimate(hosts: Hosts, label: str, budget: Budget) -> Measurement:
    """Raises the entrant's first `Fault`."""
    if tree := tree_or_none(hosts.game):
        return _sample(tree, hosts[label], budget)

    from arena.evaluation.lower_bound import lower_bound

    return lower_bound(hosts, label, budget.amount_for(hosts.game), budget.seed)


def _sample(tree: Tree, host: Host, budget: Budget) -> Measurement:
    questions, seed, kernels = budget.questions, budget.seed, load_kernels(budget.kernels)
    with ExitStack() as stack:
        seats = range(tree.game.num_players)
        chairs = [stack.enter_context(closing(host.chair())) for _ in seats]

        def hire(seat: int, number: int) -> Player:
            return chairs[seat].player(seat, stream("interview", seed, number, seat))

        interview = Interview(tree, hire, random.Random(stream("order", seed)))
        counts = interview.counts(questions)
    rng = np.random.default_rng(stream("splits", seed))
    figures = sampled_figures(tree, counts, interview.varied, kernels, rng)
    strategy = tree.normalised(counts.sum(axis=0).astype(float))
    leaks = find_leaks(tree, strategy, kernels) if budget.explain else ()
    return Measurement(figures, leaks, budget=questions)
