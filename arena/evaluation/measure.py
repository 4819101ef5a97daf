"""Exploitability for any player, by the best method that applies."""

import random
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from arena.arrays import FloatArray
from arena.evaluation.exact import exact_figures
from arena.evaluation.figures import Exploitability, Measurement
from arena.evaluation.interview import Interview
from arena.evaluation.leaks import find_leaks
from arena.evaluation.sampled import sampled_figures
from arena.games import Game
from arena.hosting.contract import Fault, Host, Limits, Player
from arena.hosting.hosts import Hosts, Lineup
from arena.hosting.local import guest_conditions
from arena.kernel_set import DEFAULT_KERNELS, KernelSet, load_kernels
from arena.loading.agents import read_candidate
from arena.loading.games import load_game
from arena.seeds import MAX_SEED, stream
from arena.tree import Tree
from arena_kernels.errors import ArenaError, whole_number

DEFAULT_QUESTIONS = 500_000
MAX_QUESTIONS = 10**9


def exploitability(
    game: Game | str,
    agent: Any,
    *,
    questions: int = DEFAULT_QUESTIONS,
    seed: int = 0,
    in_process: bool = False,
    kernels: str = DEFAULT_KERNELS,
) -> Exploitability:
    """What best responses gain against `agent`, which is any spec, class or object.

    A `Policy` gets an exact figure. An `Agent` is asked what it would do, about `questions` times
    if it plays at random, and gets a sampled one.
    """
    options = questions, seed, in_process, kernels
    figures = measure(load_game(game), agent, *options, explain=False).figures
    assert figures is not None
    return figures


def measure(
    game: Game, agent: Any, questions: int, seed: int, in_process: bool, kernels: str, explain: bool
) -> Measurement:
    questions = whole_number("questions", questions, 1, MAX_QUESTIONS)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    kernel_set = load_kernels(kernels)
    candidate = read_candidate(agent, game)
    tree, label = game.tree(), candidate.label
    lineup = Lineup(
        None if in_process else Limits(), {label: candidate.source(game, kernels=kernels)}
    )
    with Hosts(game, lineup) as hosts, guest_conditions():
        try:
            if hosts[label].is_policy():
                return measure_exactly(tree, hosts[label].strategy(tree), kernel_set, explain)
            return sample(tree, hosts[label], questions, seed, kernel_set, explain)
        except Fault as fault:
            raise ArenaError(f"{label}: {fault.cause}") from fault.__cause__


def measure_exactly(
    tree: Tree, strategy: FloatArray, kernels: KernelSet, explain: bool
) -> Measurement:
    leaks = find_leaks(tree, strategy, kernels) if explain else ()
    return Measurement(exact_figures(tree, strategy, kernels), leaks)


def sample(
    tree: Tree, host: Host, questions: int, seed: int, kernels: KernelSet, explain: bool
) -> Measurement:
    """Raises the agent's first `Fault`."""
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
    leaks = find_leaks(tree, strategy, kernels) if explain else ()
    return Measurement(figures, leaks, budget=questions)
