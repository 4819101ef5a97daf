"""One Lost Cities agent against another, on duplicate deals, with ties as half a win."""

import argparse
import time

import numpy as np
from scipy import stats

import arena


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", help="a spec")
    parser.add_argument("opponent", help="a spec, such as a file that wraps an outside bot")
    parser.add_argument("--deals", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    agents = {"agent": options.agent, "opponent": options.opponent}
    started = time.process_time()
    results = arena.round_robin(
        "lost_cities", agents, deals=options.deals, seed=options.seed, workers=1, in_process=True
    )
    seconds = time.process_time() - started
    games = results.games().query("agent == 'agent'")
    by_deal = games.assign(won=(np.sign(games["return"]) + 1) / 2).groupby("deal")
    means = by_deal[["won", "return"]].mean()
    margins = stats.t.ppf(0.975, options.deals - 1) * means.sem()
    print(
        f"{options.agent} against {options.opponent}: wins {means['won'].mean():.1%} ± "
        f"{margins['won']:.1%} of {len(games):,} games, by {means['return'].mean():+.1f} ± "
        f"{margins['return']:.1f} points; {len(results.faults())} faults; "
        f"{seconds / len(games) * 1e3:.1f} ms of processor time a game"
    )


if __name__ == "__main__":
    main()
