"""The neural trainers at their defaults, with no tree. All rows take some hours."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

import arena

TRAINERS = {
    "deep_cfr": "deep_cfr(use_tree=false)",
    "nfsp": "nfsp(use_tree=false)",
    "mmd": "mmd",
}
BATTLESHIP = (
    "openspiel:battleship(board_width={}, board_height={}, ship_sizes='[2]', ship_values='[1]', "
    "num_shots={}, allow_repeated_shots=false)"
)
NO_LIMIT = (
    "openspiel:universal_poker(betting=nolimit, numPlayers=2, numRounds=1, blind='1 2', "
    "numSuits=2, numRanks=5, numHoleCards=1, numBoardCards='0', stack='10 10', firstPlayer='1', "
    "bettingAbstraction=fullgame)"
)
SMALL = {
    "battleship": BATTLESHIP.format(2, 2, 3),
    "wide_battleship": BATTLESHIP.format(3, 2, 3),
    "goofspiel": "openspiel:goofspiel(num_cards=5, imp_info=true, points_order=descending)",
    "tic_tac_toe": "openspiel:tic_tac_toe",
    # These were kept out of the tuning.
    "long_battleship": BATTLESHIP.format(5, 1, 3),
    "no_limit": NO_LIMIT,
    "oshi_zumo": "openspiel:oshi_zumo(coins=7, size=2, horizon=7, min_bid=1)",
    "connect_three": "openspiel:connect_four(rows=3, columns=4, x_in_row=3)",
}
# A game and its budget.
GAMES = {
    "leduc": ("openspiel:leduc_poker", {"minutes": 5}),
    "liars_dice": ("liars_dice", {"minutes": 5}),
    "phantom": ("phantom_tic_tac_toe", {"steps": 10_000_000}),
    "dark_hex": ("dark_hex", {"steps": 10_000_000}),
    "flop": ("flop_holdem", {"minutes": 60}),
    "lost_cities": ("lost_cities", {"minutes": 30}),
    "limit": ("holdem(betting=limit)", {"minutes": 60}),
    **{name: (spec, {"minutes": 2}) for name, spec in SMALL.items()},
}
# A game with no exact figures has an opponent, and a number of duplicate deals against it.
OPPONENTS = {"lost_cities": ("lost_cities_heuristic", 2_000), "limit": ("holdem_heuristic", 20_000)}


def measure(name: str, trainer: str, out: Path, **options: float) -> dict[str, float]:
    """One run, which is evaluated at its end only."""
    game = GAMES[name][0]
    size = options.get("minutes") or options["steps"]
    policy = arena.train(trainer, game, out=out, evaluate_every=2 * size, **options)
    last = pd.read_csv(out / "metrics.csv").iloc[-1]
    found = {"million steps": last.get("game_steps", last.get("steps")) / 1e6}
    found["seconds"] = last.training_seconds
    if name not in OPPONENTS:
        return {"exploitability": last.exploitability} | found
    opponent, deals = OPPONENTS[name]
    entrants = {"trained": policy, "other": opponent}
    board = arena.round_robin(game, entrants, deals=deals, in_process=True).leaderboard()
    own = board.set_index("agent").loc["trained", ["win_rate", "mean_return", "ci_low"]]
    return own.to_dict() | found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", choices=GAMES)
    parser.add_argument("trainer", nargs="?", choices=TRAINERS)
    parser.add_argument("--minutes", type=float, help="in place of each game's own budget")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--out", type=Path, help="a folder in which to keep the checkpoints")
    options = parser.parse_args()
    for name in [options.game] if options.game else GAMES:
        budget = {"minutes": options.minutes} if options.minutes else GAMES[name][1]
        for trainer in [options.trainer] if options.trainer else TRAINERS:
            with tempfile.TemporaryDirectory() as scratch:
                runs = [
                    measure(
                        name,
                        TRAINERS[trainer],
                        (options.out or Path(scratch)) / f"{name}-{trainer}-{seed}",
                        **budget,
                        seed=seed,
                        threads=options.threads,
                    )
                    for seed in options.seeds
                ]
            print(f"{trainer} on {name}, {budget}, seeds {options.seeds}", flush=True)
            for figure in runs[0]:
                values = [run[figure] for run in runs]
                listed = ", ".join(f"{value:.4g}" for value in values)
                print(f"  {figure}: median {median(values):.4g} of {listed}", flush=True)


if __name__ == "__main__":
    main()
