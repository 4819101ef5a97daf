"""Exploitability for any entrant, by the best method that applies."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from arena.core.exact_backend import ExactBackend
from arena.core.exploitability import Exploitability, Measurement, outside_text
from arena.core.kernel_set import DEFAULT_KERNELS, load_kernels
from arena.core.steps import StepCounter
from arena.evaluation.leaks import TABLES, find_leaks, sampled_leaks
from arena.evaluation.pace import Pace
from arena.evaluation.policy_estimation import FEWEST_LIVES, PolicyEstimator
from arena.evaluation.remote import FEWEST_SAMPLES, RemoteQuestions, choices, planned_calls
from arena.exact.sequences import Sequences
from arena.exact.tree import Tree
from arena.games.game import Game, tree_or_none
from arena.hosting.connections.contract import Fault, Host, Limits
from arena.hosting.hosts import Hosts
from arena.hosting.python.in_process import contained_side_effects
from arena.hosting.services.remote import RemoteHost
from arena.loading.games import load_game
from arena.support.arrays import FloatArray
from arena.support.progress import log, progress_bar, waiting
from arena.support.seeds import BLOCK, MAX_SEED, stream
from arena.support.settings import validate
from arena.training.entrants import host_entrant
from arena_kernels.errors import ArenaError, NoTreeError, positive_number, whole_number

DEFAULT_QUESTIONS = 500_000
DEFAULT_MINUTES = 1.0  # for a response that is given
DEFAULT_CALLS = 1_000  # in place of the questions, for a remote agent
MAX_QUESTIONS, MAX_CONCURRENCY = 10**9, 256
WIDEST = 0.75  # an interval that spans more of all that NashConv could be gives no figure


def exploitability(
    game: Game | str,
    agent: Any,
    *,
    questions: int | None = None,
    minutes: float | None = None,
    response: Any = None,
    seed: int = 0,
    in_process: bool = False,
    kernels: str = DEFAULT_KERNELS,
    move_time: float | None = None,
    startup_time: float | None = None,
    memory: int | None = None,
    threads: int | None = None,
    concurrency: int = 1,
    out: str | os.PathLike[str] | None = None,
) -> Exploitability:
    """What best responses gain against `agent`, which is any spec, class or object.

    A `Policy` gets an exact figure. An `Agent` is asked what it would do, at most `questions`
    times, and gets a sampled one: by default 500,000, or 1,000 for a `RemoteAgent`. Where no tree
    fits, a response is sought for `minutes`, and what it gains is a lower bound. With a `response`
    of your own, the bound is what that gains, in any game, and `minutes` is 1 by default.
    `move_time`, `startup_time` and `memory` are a tournament's limits. A large game's exact figures
    use `threads`, or every core. A `RemoteAgent` has `concurrency` calls waiting at once, and its
    answers are kept in the folder `out`.
    """
    questions, calls = questions_and_calls(questions)
    budget = Budget(questions, minutes, seed, kernels, threads=threads, calls=calls)
    limits = given_limits(move_time, startup_time, memory)
    folder = None if out is None else Path(out)
    limited = None if in_process else limits
    with StepCounter().counting():  # a trainer that measures itself takes no steps by that
        found = measure(load_game(game), agent, budget, limited, concurrency, folder, response)
    if found.outside_mass:
        log.warning("%s", outside_text(found.outside_mass))
    assert found.figures is not None
    return found.figures


def questions_and_calls(given: int | None) -> tuple[int, int]:
    """The budgets for an agent and for a remote one, which differ only by default."""
    return (DEFAULT_QUESTIONS, DEFAULT_CALLS) if given is None else (given, given)


def given_limits(
    move_time: float | None, startup_time: float | None, memory: int | None, **others: Any
) -> Limits:
    """None stands for the default."""
    values = {"move_time": move_time, "startup_time": startup_time, "memory": memory} | others
    given = {name: value for name, value in values.items() if value is not None}
    return validate(Limits, given, "the limits") if given else Limits()


@dataclass(frozen=True)
class Budget:
    """How to measure. `explain` asks for the leaks too."""

    questions: int
    minutes: float | None
    seed: int
    kernels: str
    explain: bool = False
    threads: int | None = None
    # Ends the notice that an agent's questions will take long. Without it, there is no notice.
    advice: str = "A lower --questions is quicker, and gives a wider interval."
    calls: int = DEFAULT_CALLS
    journal: Path | None = None  # below the run's folder: keeps an agent's answers over a kill

    def amount_for(self, game: Game) -> float:
        """The part that applies to an entrant that gets no exact figure."""
        return self.questions if tree_or_none(game) else self.minutes or 0


def measure(
    game: Game,
    agent: Any,
    budget: Budget,
    limits: Limits | None,
    concurrency: int = 1,
    out: Path | None = None,
    response: Any = None,
) -> Measurement:
    """Without `limits`, the entrant stays in this process. Where there is no figure, it raises."""
    whole_number("questions", budget.questions, 1, MAX_QUESTIONS)
    whole_number("seed", budget.seed, 0, MAX_SEED)
    if budget.minutes is not None:
        positive_number("minutes", budget.minutes)
    if budget.threads is not None:
        whole_number("threads", budget.threads, 1, 1_024)
    if response is not None and budget.explain:
        raise ArenaError("--explain needs a best response, so it cannot go with --response")
    backend = _backend_for(game, budget) if response is None else None
    label, hosts = host_entrant(agent, game, limits, budget.kernels, budget.seed)
    concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
    hosts.lineup = replace(hosts.lineup, concurrency=concurrency, out=out)
    try:
        with hosts, contained_side_effects():
            if response is not None:
                from arena.evaluation.lower_bound import bound_from  # it imports scipy

                minutes = budget.minutes or DEFAULT_MINUTES
                return bound_from(hosts, label, response, minutes, budget.seed)
            if backend and hosts[label].has_strategy():
                return measure_exactly(backend, hosts[label].strategy(backend), budget)
            if not backend:
                return estimate(hosts, label, budget)
            if not backend.histories:
                reason = hosts[label].failure or too_large_to_sample(backend, "--minutes M")
                raise NoTreeError(f"{label}: {reason}")
            if hosts[label].is_remote:
                log.info("%s expects %s.", label, calls_text(backend.histories, budget.calls))
                found = estimate(hosts, label, budget)
            else:
                with progress_bar("Asking", 1) as show:
                    found = estimate(hosts, label, budget, show)
            if found.failure:
                raise ArenaError(f"{label}: {found.failure}")
    except Fault as fault:
        raise ArenaError(f"{label}: {fault.cause}") from fault.__cause__
    return found


def _backend_for(game: Game, budget: Budget) -> ExactBackend | None:
    """None if a lower bound is wanted, as it is with `minutes` wherever no tree fits."""
    try:
        game.require_listed_actions("exploitability")
    except NoTreeError as error:
        raise NoTreeError(f"{error}. With --response SPEC, it gets a lower bound.") from None
    if budget.minutes is not None and not budget.explain:
        return tree_or_none(game)
    try:
        backend = game.exact_backend()
    except NoTreeError as error:
        if budget.explain:
            raise
        raise NoTreeError(f"{error}. With --minutes M, it gets a lower bound.") from None
    if budget.explain:
        backend.require_tables(TABLES, f"explaining a figure for {game.spec}")
    return backend


def too_large_to_sample(backend: ExactBackend, option: str) -> str:
    return (
        f"{backend.num_infosets:,} information sets are too many for a sampled figure. An "
        f"arena.Policy gets an exact one, and {option} gives a lower bound."
    )


def measure_exactly(backend: ExactBackend, strategy: FloatArray, budget: Budget) -> Measurement:
    kernels, leaks = load_kernels(budget.kernels), []
    if budget.explain:
        with waiting("a solver's play, to explain the figure"):
            leaks = find_leaks(backend, strategy, kernels, budget.threads)
    return Measurement(backend.exploitability(strategy, kernels, budget.threads), leaks)


def estimate(
    hosts: Hosts, label: str, budget: Budget, show: Callable[[float, str], None] | None = None
) -> Measurement:
    """Raises the entrant's first `Fault`. `show` is told what share of the questions is done."""
    host = hosts[label]
    if tree := tree_or_none(hosts.game):
        if isinstance(host, RemoteHost):
            return _ask_remote(tree, host, hosts.threads(label), budget)
        out = hosts.lineup.out
        journal = out / budget.journal if out and budget.journal else None
        return _sample(tree, host, budget, Pace(label, budget.advice, show), journal)

    from arena.evaluation.lower_bound import lower_bound  # it imports scipy

    return lower_bound(hosts, label, budget.amount_for(hosts.game), budget.seed)


def calls_text(tree: Tree, calls: int) -> str:
    if not any(planned_calls(tree, calls)):
        return "no calls for exploitability, which needs a higher --questions"
    return f"up to about {calls:,} calls for exploitability"


def _ask_remote(tree: Tree, host: RemoteHost, threads: Executor, budget: Budget) -> Measurement:
    kernels = load_kernels(budget.kernels)
    questions = RemoteQuestions(tree, host, threads, budget.seed)
    count, (for_exact, for_samples) = len(choices(tree)), planned_calls(tree, budget.calls)
    if exact := questions.exact(for_exact):
        found = measure_exactly(tree, exact[0], budget)
        return replace(found, outside_mass=float(exact[1].mean()), budget=budget.calls)
    if not for_samples:
        failure = (
            f"{budget.calls:,} questions are too few. They gave no exact figure, and a sampled one "
            f"needs at least {FEWEST_SAMPLES * count:,}. Raise --questions."
        )
        return Measurement(failure=failure, budget=budget.calls)
    found, counts = questions.sampled(budget.calls, kernels)
    leaks = sampled_leaks(tree, counts, kernels) if budget.explain and found.figures else ()
    return replace(found, leaks=leaks, budget=budget.calls)


def _sample(
    tree: Tree, host: Host, budget: Budget, pace: Pace, journal: Path | None
) -> Measurement:
    from arena.evaluation.sampled import largest_nash_conv, sampled_figures  # it imports scipy

    kernels, sequences, questions = load_kernels(budget.kernels), Sequences(tree), budget.questions
    estimator = PolicyEstimator(sequences, host, budget.seed, questions, pace, journal)
    with closing(estimator):
        answers = estimator.answers()

    def too_few(reason: str) -> Measurement:
        failure = f"{questions:,} questions are too few {reason}. Raise --questions."
        return Measurement(failure=failure, budget=questions)

    if answers is None:
        return too_few(
            f"for a figure, which takes up to {FEWEST_LIVES} lives of {BLOCK} games in each seat"
        )
    rng = np.random.default_rng(stream("splits", budget.seed))
    figures = sampled_figures(sequences, answers, kernels, rng)
    largest = largest_nash_conv(sequences)
    assert figures.ci_low is not None
    assert figures.ci_high is not None
    high = max(min(figures.ci_high, largest), figures.nash_conv)
    if high - figures.ci_low > WIDEST * largest + 1e-9:
        return too_few(f"to say more than that NashConv is from {figures.ci_low:.3g} to {high:.3g}")
    leaks = sampled_leaks(tree, answers.counts, kernels) if budget.explain else ()
    return Measurement(replace(figures, ci_high=high), leaks, budget=questions)
