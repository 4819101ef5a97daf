"""Exploitability for any entrant, by the best method that applies."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.core.arrays import FloatArray
from arena.core.exact_backend import ExactBackend
from arena.core.exploitability import Exploitability, Measurement
from arena.core.games import Game, backend_or_none
from arena.core.kernel_set import DEFAULT_KERNELS, load_kernels
from arena.core.seeds import MAX_SEED, stream
from arena.core.tree import Tree
from arena.evaluation.leaks import find_leaks
from arena.evaluation.policy_estimation import PolicyEstimator
from arena.evaluation.sampled import sampled_figures
from arena.hosting.contract import Fault, Host, Limits
from arena.hosting.hosts import Hosts
from arena.hosting.in_process import contained_side_effects
from arena.loading.games import load_game
from arena.training.entrants import host_entrant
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
        return self.questions if backend_or_none(game) else self.minutes or 0


def measure(game: Game, agent: Any, budget: Budget, in_process: bool) -> Measurement:
    whole_number("questions", budget.questions, 1, MAX_QUESTIONS)
    whole_number("seed", budget.seed, 0, MAX_SEED)
    if budget.minutes is not None:
        positive_number("minutes", budget.minutes)
    try:
        game.exact_backend()
    except NoTreeError as error:
        if budget.explain:
            raise
        if budget.minutes is None:
            raise NoTreeError(f"{error}. With --minutes M, it gets a lower bound.") from None
    label, hosts = host_entrant(agent, game, None if in_process else Limits(), budget.kernels)
    try:
        with hosts, contained_side_effects():
            if (backend := backend_or_none(game)) and hosts[label].is_policy():
                return measure_exactly(backend, hosts[label].strategy(backend), budget)
            return estimate(hosts, label, budget)
    except Fault as fault:
        raise ArenaError(f"{label}: {fault.cause}") from fault.__cause__


def measure_exactly(backend: ExactBackend, strategy: FloatArray, budget: Budget) -> Measurement:
    kernels, tree = load_kernels(budget.kernels), backend.histories
    leaks = find_leaks(tree, strategy, kernels) if tree and budget.explain else ()
    return Measurement(backend.exploitability(strategy, kernels), leaks)


def estimate(hosts: Hosts, label: str, budget: Budget) -> Measurement:
    """Raises the entrant's first `Fault`."""
    if (backend := backend_or_none(hosts.game)) and backend.histories:
        return _sample(backend.histories, hosts[label], budget)

    from arena.evaluation.lower_bound import lower_bound  # it imports scipy

    return lower_bound(hosts, label, budget.amount_for(hosts.game), budget.seed)


def _sample(tree: Tree, host: Host, budget: Budget) -> Measurement:
    kernels = load_kernels(budget.kernels)
    with closing(PolicyEstimator(tree, host, budget.seed)) as estimator:
        counts = estimator.counts(budget.questions)
    rng = np.random.default_rng(stream("splits", budget.seed))
    figures = sampled_figures(tree, counts, estimator.varied, kernels, rng)
    strategy = tree.normalised(counts.sum(axis=0).astype(float))
    leaks = find_leaks(tree, strategy, kernels) if budget.explain else ()
    return Measurement(figures, leaks, budget=budget.questions)
