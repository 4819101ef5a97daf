"""The report's plots, as SVG to put in a page."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arena.core.text import printable
from arena.report.summary import gain_column, shown_gains
from arena.training.curve import STYLES, plain_ticks

MAX_NAMED = 8
SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "text.parse_math": False,
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
}


@contextmanager
def _drawing() -> Iterator[Axes]:
    """The browser draws the text, so glyphs that matplotlib's font lacks are no loss."""
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings(action="ignore"):
        yield Figure(figsize=(5.4, 3.7), layout="constrained").add_subplot()


def _svg(axes: Axes) -> str:
    text = io.StringIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.savefig(text, format="svg", metadata=blank)  # type: ignore[union-attr]
    return "<svg" + text.getvalue().partition("<svg")[2]


def _short(label: str) -> str:
    return printable(label if len(label) <= 20 else label[:19] + "…")


def strength_plot(board: pd.DataFrame) -> str:
    """`board` has the entrants with both figures."""
    name, share = gain_column(board)
    gains = shown_gains(board)
    with _drawing() as axes:
        axes.hlines(
            board["mean_return"],
            board["nash_conv_ci_low"] * share,
            board["nash_conv_ci_high"] * share,
            color="#999",
        )
        axes.vlines(gains, board["ci_low"], board["ci_high"], color="#999")
        axes.plot(gains, board["mean_return"], "o", color=STYLES[0][0])
        for number, (gain, row) in enumerate(zip(gains, board.to_dict("records"), strict=True)):
            left = gain > (gains.min() + gains.max()) / 2
            axes.annotate(
                _short(row["agent"]) if len(board) <= MAX_NAMED else str(row["rank"]),
                (gain, row["mean_return"]),
                xytext=(-6 if left else 6, -11 if number % 2 else 4),
                textcoords="offset points",
                ha="right" if left else "left",
                fontsize=10,
            )
        axes.margins(0.1)
        bounds = "lower_bound" in set(board["exploitability_method"])
        axes.set(xlabel=f"lower bound on {name}" if bounds else name, ylabel="mean return")
        return _svg(axes)


def curves_plot(name: str, curves: Mapping[str, Any]) -> str:
    """`curves` all have the score `name`."""
    with _drawing() as axes:
        dashes = (dash for dash in ("-", "--", ":") for _ in STYLES)
        for curve, (colour, marker), dash in zip(curves.values(), cycle(STYLES), dashes):
            points = curve["iterations"], curve["values"]
            axes.plot(*points, dash, color=colour, marker=marker, markersize=4)
        axes.set(xlabel="iteration", ylabel=name.replace("_", " "), xscale="log")
        plain_ticks(axes.xaxis, max(max(curve["iterations"]) for curve in curves.values()) * 10)
        values = [value for curve in curves.values() for value in curve["values"]]
        if name in ("exploitability", "nash_conv") and min(values) > 0:
            axes.set_yscale("log")
            plain_ticks(axes.yaxis, max(values) / min(values))
        axes.legend(axes.lines, map(_short, curves), frameon=False, fontsize=10)
        return _svg(axes)
