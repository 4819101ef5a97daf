"""Whether the intervals cover, and how many games taking the luck out saves. Leduc, in process."""

import copy
import random

import numpy as np

import arena
from benchmarks.timing import name_filter

GAME = arena.load_game("leduc_poker")
TREE = GAME.tree()
RUNS = 1_000


class Hidden(arena.Agent):
    """A policy behind `act`."""

    def __init__(self, policy: arena.Policy) -> None:
        rows = np.split(TREE.strategy(policy)[1:], TREE.starts[1:-1] - 1)
        self.table = dict(zip(TREE.infosets, (row.cumsum().tolist() for row in rows), strict=True))

    def act(self, obs):
        return random.choices(obs.legal_actions, cum_weights=self.table[obs.seat, obs.key])[0]

    def __deepcopy__(self, memo):
        return copy.copy(self)


def duel(a: arena.Agent, b: arena.Agent, **options):
    results = arena.round_robin(GAME, {"a": a, "b": b}, questions=0, workers=1, **options)
    return results, results.head_to_head().set_index("agent").loc["a"]


def main() -> None:
    wanted = name_filter(__doc__)
    cfr = arena.train("cfr_plus", GAME)
    near = arena.train("mccfr", GAME)
    loose = TREE.policy(TREE.normalised((TREE.actions > 0).astype(float)))
    pairs = {
        "CFR+ against a hidden MCCFR": (cfr, near, False),
        "CFR+ against a hidden rtcfr": (cfr, arena.train("rtcfr", GAME), False),
        "CFR+ against a hidden call-or-raise": (cfr, loose, False),
        "hidden CFR+ against a hidden MCCFR": (cfr, near, True),
        "hidden CFR+ against a hidden call-or-raise": (cfr, loose, True),
    }
    for name, (a, b, both) in pairs.items():
        agents = Hidden(a) if both else a, Hidden(b)
        if wanted("savings"):
            (results, row), (_, raw) = (
                duel(*agents, deals=50_000, raw=raw) for raw in (False, True)
            )
            games = results.games().query("agent == 'a'")
            plain = 2 * 1.96 * np.sqrt(games.groupby("seat")["return"].var().mean() / len(games))
            factors = [(plain / (each.ci_high - each.ci_low)) ** 2 for each in (raw, row)]
            print(
                "{}: {:.1f} times fewer games by duplicates, {:.1f} in all".format(name, *factors)
            )
        if wanted("coverage"):
            exact = duel(a, b, deals=1)[1].exact_return
            rows = (duel(*agents, deals=1_000, seed=seed)[1] for seed in range(RUNS))
            covered = sum(row.ci_low <= exact <= row.ci_high for row in rows)
            print(f"{name}: {covered} of {RUNS} intervals cover", flush=True)
    if wanted("stopping"):
        rows = (
            duel(Hidden(near), Hidden(near), deals=2_000, seed=seed, until_decided=True)[1]
            for seed in range(RUNS)
        )
        winners = sum(not row.ci_low <= 0 <= row.ci_high for row in rows)
        print(f"Equal entrants, until decided: a winner in {winners} of {RUNS} runs")


if __name__ == "__main__":
    main()
