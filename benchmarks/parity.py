"""Deep CFR as the paper has it, beside OpenSpiel's, at equal iterations. It needs dm-tree."""

import argparse
from statistics import median

import arena

GAME = "openspiel:leduc_poker"
MARKS = (4, 16, 48)  # iterations
HIDDEN, TRAVERSALS, STEPS, BATCH, RATE, CAPACITY = [64, 64], 150, 60, 256, 0.005, 1_000_000
POLICY_STEPS = 20  # an iteration


def ours(seed: int) -> list[float]:
    config = {"warm_start": False, "use_tree": False, "memory_capacity": CAPACITY}
    config |= {"hidden": HIDDEN, "traversals": TRAVERSALS, "return_scale": 1, "layer_norm": True}
    config |= {"advantage_steps": STEPS, "policy_steps": POLICY_STEPS}
    for network in ("advantage", "policy"):
        config |= {f"{network}_batch_size": BATCH, f"{network}_learning_rate": RATE}
    game, curve = arena.load_game(GAME), []
    learner = arena.load_trainer(
        "deep_cfr", game, preset="open_spiel_like", config=config, seed=seed
    )
    for mark in MARKS:
        learner.advance(mark - learner.iterations)
        curve.append(arena.exploitability(game, learner.policy()).exploitability)
    return curve


def open_spiels(seed: int) -> list[float]:
    """Its one policy network is trained afresh at each mark, for as many steps as each of ours."""
    import numpy as np
    import pyspiel
    import torch
    from open_spiel.python.algorithms.exploitability import exploitability
    from open_spiel.python.policy import tabular_policy_from_callable
    from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver

    torch.set_num_threads(1)
    np.random.seed(seed)  # noqa: NPY002
    game, curve, done = pyspiel.load_game("leduc_poker"), [], 0
    solver = DeepCFRSolver(
        *(game, HIDDEN, HIDDEN, 1, TRAVERSALS, RATE, BATCH, BATCH, CAPACITY),
        advantage_network_train_steps=STEPS,
        seed=seed,
    )
    for mark in MARKS:
        solver._num_iterations, done = mark - done, mark
        solver._policy_network_train_steps = POLICY_STEPS * mark
        solver._reinitialize_policy_network()
        solver.solve()
        table = tabular_policy_from_callable(game, solver.action_probabilities)
        rows = table.action_probability_array
        rows /= rows.sum(axis=1, keepdims=True)  # its softmax takes in the illegal actions
        curve.append(exploitability(game, table))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    seeds = parser.parse_args().seeds
    print("| Iterations |", " | ".join(map(str, MARKS)), "|")
    for name, run in (("Ours", ours), ("OpenSpiel", open_spiels)):
        by_mark = zip(*map(run, seeds), strict=True)
        cells = (f"{median(each):.2f} ({min(each):.2f} to {max(each):.2f})" for each in by_mark)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
