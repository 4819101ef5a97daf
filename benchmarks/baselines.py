"""How good the tabular trainers are at their defaults."""

from statistics import median

import arena


def main() -> None:
    game = arena.load_game("leduc_poker")
    print("| Trainer | Exploitability on Leduc |\n|---|---|")
    for trainer in ("cfr_plus", "dcfr", "mccfr", "rtcfr", "rtcfr(gamma_init=0)"):
        policies = (arena.train(trainer, game, seed=seed) for seed in range(3))
        found = median(arena.exploitability(game, policy).nash_conv / 2 for policy in policies)
        print(f"| `{trainer}` | {found:.2g} |")
    equilibrium = arena.train("dcfr", game, iterations=10_000)
    floored = arena.perturb_uniform(equilibrium, 0.03 / 16)
    before, after = (arena.exploitability(game, p).nash_conv / 2 for p in (equilibrium, floored))
    print(f"\nrtcfr's default floor takes a near-equilibrium from {before:.2g} to {after:.2g}.")


if __name__ == "__main__":
    main()
