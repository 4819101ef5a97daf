"""A study's tables as text, for the terminal, the page and LaTeX."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from arena.studies.tables import EXACT, Tables, interval_columns

MEASURES = {
    "exploitability": "exploitability",
    "nash_conv": "NashConv",
    "cross_play_return": "cross-play return",
    "baseline_return": "return against baselines",
}
Grid = tuple[list[str], list[list[str]]]  # headings and rows


def with_interval(mean: float, low: float, high: float, sign: str = "") -> str:
    """To two figures of the interval's width, or three for a small mean; else to three figures."""
    if pd.isna(mean):
        return ""
    has_width = high - low > 1e-12
    if not has_width and abs(mean) < 1e-12:
        return "0"
    places = 1 + (not has_width) - math.floor(math.log10(high - low if has_width else abs(mean)))
    places += has_width and abs(mean) < 10 ** (1 - places)
    form = f"{sign}z.{max(places, 0)}f" if places <= 6 else f"{sign}z.2e"
    return f"{mean:{form}}" + f" ({low:{form}} to {high:{form}})" * bool(has_width)


def _cell(row: Mapping[Any, Any], seeds: int) -> str:
    sign = "" if row["measure"] in EXACT else "+"
    mean, low, high = (row[name] for name in interval_columns(row["measure"]))
    if not row["seeds"]:
        return "failed"
    return with_interval(mean, low, high, sign) + f" [{row['seeds']} of {seeds} seeds]" * bool(
        row["failed"]
    )


def summary_grid(tables: Tables) -> Grid:
    """A row for each method, best first, and a column for each game."""
    cells = {
        (row["trainer"], row["game"]): _cell(row, len(tables.seeds))
        for row in tables.summary.to_dict("records")
    }
    games = [f"{game}: {MEASURES[tables.measure(game)]}" for game in tables.games]
    return ["trainer", *games, "mean rank"], [
        [trainer, *(cells[trainer, game] for game in tables.games), f"{rank:.2f}"]
        for trainer, rank in zip(
            tables.ranking["trainer"], tables.ranking["mean_rank"], strict=True
        )
    ]


def remarks(tables: Tables) -> list[str]:
    count, summary = len(tables.seeds), tables.summary
    found = ["There is one seed, so there are no intervals."]
    if count > 1:
        found = [f"Means of the final figures over {count} seeds, with 95% intervals."]
    if len(tables.trainers) > 1:
        gap = tables.ranking["critical_difference"].iloc[0]
        verdict = f"Mean ranks that are over {gap:.2f} apart differ across games"
        if not gap < len(tables.trainers) - 1:
            verdict = "There are too few games for any gap in mean rank to be significant"
        found.append(f"{verdict} (Nemenyi's test, 95%).")
    steps, budget = summary["steps"], tables.budget_in_steps or math.inf
    doubts = {
        "Every seed gave the same policy for": summary["note"] != "",
        "No steps were counted for": steps.isna() & (summary["seeds"] > 0),
        "These took over a quarter more steps than the study's budget": steps > 1.25 * budget,
    }
    for text, rows in doubts.items():
        if rows.any():
            found.append(f"{text}: {', '.join(summary['trainer'][rows].unique())}.")
    if failed := int(summary["failed"].sum()):
        found.append(f"Failed runs, which are left out: {failed:,}. failures.csv has the causes.")
    if (tables.failures["trainer"] == "").any():
        found.append("Some cross-play failed and is left out. failures.csv has the causes.")
    return found
