"""Lower bounds with the tree withheld, beside the exact figures."""

import argparse

import arena
from arena_plugins.games.leduc_poker import LeducPoker
from arena_plugins.games.lost_cities import LostCitiesMini

TARGETS = {
    LeducPoker: ["random", "cfr_plus(iterations=10)", "cfr_plus(iterations=20)"],
    LostCitiesMini: ["random", "cfr_plus(iterations=3)"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="the rows whose names hold this")
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Game | Policy | Exact NashConv | Lower bound | Share |\n|---|---|---|---|---|")
    for kind, targets in TARGETS.items():
        game, withheld = kind(), type("Withheld", (kind,), {"max_tree_nodes": 1})()
        for spec in (spec for spec in targets if options.only in f"{game.name} {spec}"):
            policy = arena.load_agent(spec, game)
            exact = arena.exploitability(game, policy).nash_conv
            found = arena.exploitability(
                withheld, policy, minutes=options.minutes, seed=options.seed
            )
            print(
                f"| `{game.name}` | `{spec}` | {exact:.3f} | {found.nash_conv:.3f} "
                f"({found.ci_low:.3f} to {found.ci_high:.3f}) | {found.nash_conv / exact:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
