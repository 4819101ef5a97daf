"""`report.html`: one file, with no script, that asks the network for nothing."""

import json
from functools import cache
from importlib import import_module
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from arena.report import summary
from arena.stats import frames
from arena.stats.analysis import Analysis
from arena.stats.record import Record

MAX_IN_MAP = 60
MAX_NUMBERED = 12  # a heat map of more entrants than this has no room for figures
MAX_FAULT_ROWS = 200
SHADES = 4


@cache
def template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("arena.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["number"] = lambda value, form: "" if pd.isna(value) else format(value, form)
    return templates.get_template(name)


def render_page(analysis: Analysis) -> str:
    record, board, faults = analysis.record, analysis.leaderboard, analysis.faults
    attachments, standing = analysis.store.attachments(), board[~board["disqualified"]]
    short = summary.short_columns(board)
    rows = board.assign(
        place=short["rank"], mean=short["return"], gain=summary.gain_cells(board), **_bars(board)
    )
    plotted, by_score = summary.plotted(analysis), summary.curves_by_score(analysis)
    # Importing matplotlib takes longer than a small run.
    plots: Any = import_module("arena.report.plots") if len(plotted) > 2 or by_score else None
    kinds = faults.groupby(["agent", "status"], sort=False)
    return template("report.html.jinja").render(
        info=record.info,
        form=f"z.{summary.places(board)}f",
        unfinished=record.unfinished,
        mixture=summary.mixture,
        margin_text=summary.margin_text,
        repeats=summary.repeats(analysis),
        games=sum(table.deals * len(table.seatings) for table in record.tables),
        rows=rows.to_dict("records"),
        has=board.notna().any().to_dict(),
        methods={*board["method"], *analysis.head_to_head["method"]},
        gain_name=summary.gain_column(board)[0],
        gain_share=summary.gain_column(board)[1],
        gain_methods=set(board["exploitability_method"]),
        ties=summary.ties(board),
        cycles=summary.cycles(analysis),
        map=_heat_map(analysis, list(standing["agent"][:MAX_IN_MAP])),
        strength=plots.to_svg(plots.strength_plot(plotted)) if len(plotted) > 2 else "",
        curves=[plots.to_svg(plots.curves_plot(*each)) for each in by_score.items()],
        seats=frames.seats(analysis.tally, analysis.margins).to_dict("records"),
        faults=kinds.agg(
            count=("game_id", "nunique"), cause=("cause", "first"), game=("game_id", "first")
        )
        .reset_index()[:MAX_FAULT_ROWS]
        .to_dict("records"),
        measurements=record.measurements,
        replays=attachments.get("replays", {}),
        entrants=record.entrants,
        tournament_file=_tournament_file(record),
    )


def _bars(board: pd.DataFrame) -> dict[str, Any]:
    """Places along a bar, in percent. The disqualified do not stretch the scale."""
    ends = board.loc[~board["disqualified"], ["mean_return", "ci_low", "ci_high"]]
    low, high = np.nanmin([0, *ends.min()]), np.nanmax([0, *ends.max()])

    def place(value: Any) -> Any:
        return 3 + 94 * (value - low) / (high - low) if high > low else value * 0 + 50

    at = {f"at_{name}": place(column) for name, column in ends.items()}
    return at | {"at_zero": place(0.0)}


def _heat_map(analysis: Analysis, labels: list[str]) -> dict[str, Any]:
    """A shade runs from −SHADES to SHADES, and is 0 if the interval includes even play."""
    info, pairs = analysis.record.info, analysis.head_to_head
    even = (info.constant_sum or 0) / info.num_players
    pairs = pairs[pairs["agent"].isin(labels) & pairs["opponent"].isin(labels)]
    leads = pairs["mean_return"] - even
    sure = (pairs["ci_low"] > even + 1e-9) | (pairs["ci_high"] < even - 1e-9)
    largest = leads.abs().max() if len(leads) else 0
    shades = np.sign(leads) * np.ceil(SHADES * np.sqrt(leads.abs() / (largest or 1))) * sure
    cells = pairs.assign(shade=shades.astype(int)).to_dict("records")
    return {
        "labels": labels,
        "cells": {(cell["agent"], cell["opponent"]): cell for cell in cells},
        "numbered": len(labels) <= MAX_NUMBERED,
        "even": even,
        "largest": largest,
    }


def _tournament_file(record: Record) -> str:
    def toml(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    info = record.info
    rules = {"game": info.address or info.game, "deals": info.deals, "seed": info.seed}
    rules |= {"until_decided": True, "margin": info.margin} if info.until_decided else {}
    rules |= {"raw": True} if info.raw else {}
    lines = [f"{name} = {toml(value)}" for name, value in (rules | info.others).items()]
    agents = [f"  {{label = {toml(e.label)}, spec = {toml(e.spec)}}}," for e in record.entrants]
    return "\n".join([*lines, "agents = [", *agents, "]"])
