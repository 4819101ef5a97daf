"""`arena report`."""

from typing import Annotated

import typer

from arena.cli import options


def report(
    folder: options.RunFolder,
    games: Annotated[
        bool, typer.Option("--games", help="Also write games.csv, a row for each game and seat.")
    ] = False,
) -> None:
    """Rebuild a run's report and CSV files, and export its leaderboard as Markdown and LaTeX."""
    from arena.core.files import claim_folder, write_atomically
    from arena.report import exports
    from arena.stats.analysis import Analysis
    from arena.store.sqlite import Store

    analysis = Analysis(Store.for_reading(folder))
    written = ["report.html", "leaderboard.csv", "head_to_head.csv", "faults.csv"]
    texts = {"leaderboard.md": exports.to_markdown, "leaderboard.tex": exports.to_latex}
    with claim_folder(folder, subfolders=()):
        exports.write_folder(analysis, folder)
        for name, convert in texts.items():
            write_atomically(folder / name, convert(analysis).encode())
        if games:
            exports.write_games(analysis, folder / "games.csv")
    for name in [*written, *texts, *["games.csv"] * games]:
        print(folder / name)
