"""Whether sampled exploitability's intervals cover, over agents whose NashConv is known."""

import argparse
import random
from contextlib import suppress
from functools import cache
from statistics import median

import numpy as np
import torch

import arena

RPS, KUHN, LEDUC = "rock_paper_scissors", "kuhn_poker", "leduc_poker"
load_game = cache(arena.load_game)


class TorchSampler(arena.Agent):
    def setup(self, game):
        self.generator = torch.Generator().manual_seed(int(self.rng.integers(2**62)))

    def act(self, obs):
        choice = torch.randint(len(obs.legal_actions), (), generator=self.generator)
        return obs.legal_actions[int(choice)]


class Uniform(arena.Agent):
    def act(self, obs):
        return obs.legal_actions[int(self.rng.random() * len(obs.legal_actions))]


class Blunderer(arena.Agent):
    """Takes its last action, but at this rate its first."""

    def __init__(self, rate):
        self.rate = rate

    def act(self, obs):
        return obs.legal_actions[0 if self.rng.random() < self.rate else -1]


class Chooser(Blunderer):
    """The same choice, made once for its life."""

    def setup(self, game):
        self.rate = float(self.rng.random() < self.rate)


class Learner(arena.Agent):
    """Throws rock until it has met paper 10 times, and scissors from then on."""

    papers = 0

    def act(self, obs):
        return 0 if self.papers < 10 else 2

    def finish(self, obs, returns):
        self.papers += obs.view.history[-1][1 - self.seat] == 1


class Hedge(arena.Agent):
    """Exponential weights. By symmetry, its mean strategy against random throws is uniform."""

    def setup(self, game):
        self.weights = [1.0] * 3

    def act(self, obs):
        return random.choices(range(3), self.weights)[0]

    def finish(self, obs, returns):
        other = obs.view.history[-1][1 - self.seat]
        self.weights[(other + 1) % 3] *= 1.16
        self.weights[(other + 2) % 3] /= 1.16


def of_mixture(spec: str, rate: float) -> float:
    """The exact NashConv of taking the first action at this rate, and otherwise the last."""
    tree = load_game(spec).tree()
    weights = np.zeros(tree.num_slots)
    weights[tree.starts[:-1]] += rate
    weights[tree.starts[1:] - 1] += 1 - rate
    return arena.exploitability(tree.game, tree.policy(tree.normalised(weights))).nash_conv


def zoo() -> list[tuple[str, str, object, float, tuple[int, ...]]]:
    def uniform(spec: str) -> float:
        return arena.exploitability(load_game(spec), "random").nash_conv

    small, large = (1_200, 4_000, 12_000), (3_000, 12_000)
    # A tenth paper comes in game 30 on average, and after game 100 in under 1 life in 10^8.
    return [
        ("torch sampler", KUHN, TorchSampler, uniform(KUHN), (1_500, 4_000)),
        ("uniform", LEDUC, Uniform, uniform(LEDUC), large),
        ("deterministic", LEDUC, Blunderer(0), of_mixture(LEDUC, 0), (1_000, 50_000)),
        ("learner", RPS, Learner, of_mixture(RPS, 0.3), (1_500, 4_000)),
        ("Hedge", RPS, Hedge, 0, (1_500, 4_000)),
        ("blunders 1 in 200", KUHN, Blunderer(0.005), of_mixture(KUHN, 0.005), (500, 4_000)),
        ("blunders 1 in 2,000", LEDUC, Blunderer(0.0005), of_mixture(LEDUC, 0.0005), large),
        ("picks once a life, 1 in 2", RPS, Chooser(0.5), of_mixture(RPS, 0.5), small),
        ("picks once a life, 1 in 20", RPS, Chooser(0.05), of_mixture(RPS, 0.05), small),
        ("uniform", f"{RPS}(rounds=3)", Uniform, 0, (4_000, 12_000)),
        ("uniform", f"{RPS}(rounds=4)", Uniform, 0, (6_000,)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1_000)
    options = parser.parse_args()
    print("| Agent | Game | NashConv | Questions | Runs with a figure | Cover | Median width |")
    print("|---|---|---|---|---|---|---|")
    for name, spec, agent, truth, budgets in zoo():
        for questions in budgets:
            runs = []
            for seed in range(options.first_seed, options.first_seed + options.runs):
                with suppress(arena.ArenaError):  # too few questions
                    found = arena.exploitability(
                        load_game(spec), agent, questions=questions, seed=seed
                    )
                    runs.append((found.ci_low, found.ci_high))
            covered = sum(low - 1e-9 <= truth <= high + 1e-9 for low, high in runs)
            width = f"{median(high - low for low, high in runs):.3f}" if runs else ""
            cells = name, spec, f"{truth:.3f}", f"{questions:,}", len(runs), covered, width
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
