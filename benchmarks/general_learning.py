"""The neural trainers at their defaults, with no tree, as studies. All rows take some hours."""

import argparse
import tempfile
from statistics import median

import arena

TRAINERS = {
    "deep_cfr": "deep_cfr(use_tree=false)",
    "nfsp": "nfsp(use_tree=false)",
    "mmd": "mmd",
}
BATTLESHIP = (
    'openspiel:battleship(board_width=2, board_height=2, ship_sizes="[2]", ship_values="[1]", '
    "num_shots=3, allow_repeated_shots=false)"
)
GOOFSPIEL = 'openspiel:goofspiel(num_cards=4, imp_info=true, points_order="descending")'
# A game and its budget. The last two were kept out of the tuning.
GAMES = {
    "leduc": ("openspiel:leduc_poker", {"minutes": 5}),
    "liars_dice": ("liars_dice", {"minutes": 5}),
    "phantom": ("phantom_tic_tac_toe", {"steps": 10_000_000}),
    "flop": ("flop_holdem", {"minutes": 30}),
    "battleship": (BATTLESHIP, {"minutes": 2}),
    "goofspiel": (GOOFSPIEL, {"minutes": 2}),
    "oshi_zumo": ("openspiel:oshi_zumo(coins=5, size=1, horizon=5, min_bid=1)", {"minutes": 2}),
}


def measure(game: str, trainer: str, budget: dict[str, float], seeds: list[int]) -> str:
    """One run at a time, which is evaluated at its end only."""
    (size,) = budget.values()
    options = {"evaluate_every": size, "deals": 0, "workers": 1}
    with tempfile.TemporaryDirectory() as folder:
        study = arena.study([game], [trainer], seeds=seeds, out=folder, **budget, **options)
        last = study.curves().groupby("seed").last()
    listed = ", ".join(f"{value:.4g}" for value in last.exploitability)
    return (
        f"median {median(last.exploitability):.4g} of {listed}; "
        f"{last.steps.median():,.0f} steps in {last.seconds.median():.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", choices=GAMES)
    parser.add_argument("trainer", nargs="?", choices=TRAINERS)
    parser.add_argument("--minutes", type=float, help="in place of each game's own budget")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    for name in [options.game] if options.game else GAMES:
        game, budget = GAMES[name]
        budget = {"minutes": options.minutes} if options.minutes else budget
        for trainer in [options.trainer] if options.trainer else TRAINERS:
            found = measure(game, TRAINERS[trainer], budget, options.seeds)
            print(f"{trainer} on {name}, {budget}: {found}", flush=True)


if __name__ == "__main__":
    main()
