"""Compare a run of examples/roshambo/tournament.toml with the published cross table."""

import argparse
import ast
from pathlib import Path

import pandas as pd

import arena


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the run's folder")
    parser.add_argument("table", type=Path, help="one (bot, opponent, mean return) a line")
    arguments = parser.parse_args()
    cells = map(ast.literal_eval, arguments.table.read_text().splitlines())
    table = pd.DataFrame(cells, columns=["bot", "opponent", "mean"]).query("bot != opponent")
    board = arena.load_results(arguments.run).leaderboard()
    ours = board["mean_return"].set_axis(board["agent"].str.removeprefix("roshambo_"))
    both = pd.DataFrame({"ours": ours, "published": table.groupby("bot")["mean"].mean()})
    print(both.sort_values("ours", ascending=False).head().round(1))
    print(f"Rank correlation: {both['ours'].corr(both['published'], method='spearman'):.4f}")


if __name__ == "__main__":
    main()
