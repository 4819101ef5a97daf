"""A tournament's plots, and the style and formats that a study's share."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from arena.report.summary import gain_column, shown_gains
from arena.support.text import printable
from arena.training.curve import STYLES, plain_ticks

MAX_NAMED = 12
MAX_ROWS = 40
SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
}


class Plot(Figure):
    """A notebook shows it even if pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        return to_bytes(self, "png", dpi=110)


class Plots(dict[str, Figure]):
    """Figures by name. A notebook shows them all."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(*self.values())


@contextmanager
def plot_style(font_size: int = 11) -> Iterator[None]:
    """Glyphs that matplotlib's font lacks give no warning, since a browser draws a page's text."""
    settings = SETTINGS | {"font.size": font_size}
    with matplotlib.rc_context(settings), warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def _drawing(height: float = 3.7) -> Iterator[tuple[Plot, Axes]]:
    with plot_style():
        plot = Plot(figsize=(5.4, height), layout="constrained")
        yield plot, plot.add_subplot()


def to_bytes(plot: Figure, form: str, dpi: int = 200) -> bytes:
    """Without a date, so that equal figures give equal files."""
    blanks = {"svg": ["Creator", "Date", "Format", "Type"], "pdf": ["CreationDate"]}
    data = io.BytesIO()
    with plot_style():
        plot.savefig(data, format=form, dpi=dpi, metadata=dict.fromkeys(blanks.get(form, ())))
    return data.getvalue()


def to_svg(plot: Figure) -> str:
    """To put in a page."""
    return "<svg" + to_bytes(plot, "svg").decode().partition("<svg")[2]


def _short(label: str) -> str:
    return printable(label if len(label) <= 20 else label[:19] + "…")


def returns_plot(board: pd.DataFrame) -> Plot:
    """The top of the leaderboard, with its intervals."""
    board = board[~board["disqualified"]][:MAX_ROWS]
    places = range(len(board))
    with _drawing(height=1 + 0.28 * len(board)) as (plot, axes):
        axes.hlines(places, board["ci_low"], board["ci_high"], color="#8fc3e3", linewidth=4)
        axes.plot(board["mean_return"], places, "o", color=STYLES[0][0])
        axes.set_yticks(places, [_short(label) for label in board["agent"]], parse_math=False)
        axes.set(xlabel="mean return", ylim=(len(board) - 0.5, -0.5))
    return plot


def strength_plot(board: pd.DataFrame) -> Plot:
    """`board` has the entrants with both figures."""
    name, share = gain_column(board)
    gains = shown_gains(board)
    with _drawing() as (plot, axes):
        axes.hlines(
            board["mean_return"],
            board["nash_conv_ci_low"] * share,
            board["nash_conv_ci_high"] * share,
            color="#999",
        )
        axes.vlines(gains, board["ci_low"], board["ci_high"], color="#999")
        axes.plot(gains, board["mean_return"], "o", color=STYLES[0][0])
        if gains.min() > 0 and gains.max() > 30 * gains.min():
            axes.set_xscale("log")
            plain_ticks(axes.xaxis, gains.max() / gains.min())
        axes.margins(0.1)
        named = list(zip(board["agent"], gains, board["mean_return"], strict=True))[:MAX_NAMED]
        _label_points(axes, named)
        bounds = "lower_bound" in set(board["exploitability_method"])
        axes.set(xlabel=f"lower bound on {name}" if bounds else name, ylabel="mean return")
    return plot


def _label_points(axes: Axes, points: list[tuple[str, float, float]]) -> None:
    """The names are spread down a column beside the axes, each joined to its point."""
    axes.autoscale_view()
    spots = (axes.transScale + axes.transLimits).transform([point[1:] for point in points])
    places = [(1.03, (k + 0.5) / len(points)) for k in range(len(points))]
    # The lines with the least total length never cross.
    _, chosen = linear_sum_assignment(cdist(np.nan_to_num(spots).clip(0, 1), places))
    line = {"arrowstyle": "-", "color": "#bbb", "linewidth": 0.7, "relpos": (0, 0.5), "shrinkB": 4}
    for (label, x, y), row in zip(points, chosen, strict=True):
        axes.annotate(
            _short(label),
            (x, y),
            places[row],
            textcoords="axes fraction",
            va="center",
            fontsize=10,
            arrowprops=line,
        )


def curves_plot(name: str, curves: Mapping[str, Any]) -> Plot:
    """`curves` all have the score `name`. Those for which no style is left are grey."""
    styles: list[dict[str, Any]] = [
        {"linestyle": dash, "color": colour, "marker": marker, "markersize": 4}
        for dash in ("-", "--", ":")
        for colour, marker in STYLES
    ]
    grey: dict[str, Any] = {"color": "#bbb", "marker": ".", "linewidth": 1, "zorder": 1.8}
    names = [_short(label) for label in curves]
    if others := names[len(styles) :]:
        names[len(styles) :] = [f"{len(others):,} others"] if others[1:] else others
    with _drawing() as (plot, axes):
        for curve, style in zip(curves.values(), chain(styles, repeat(grey)), strict=False):
            axes.plot(curve["iterations"], curve["values"], **style)
        axes.set(xlabel="iteration", ylabel=name.replace("_", " "), xscale="log")
        plain_ticks(axes.xaxis, max(max(curve["iterations"]) for curve in curves.values()) * 10)
        values = [value for curve in curves.values() for value in curve["values"]]
        if name in ("exploitability", "nash_conv") and min(values) > 0:
            axes.set_yscale("log")
            plain_ticks(axes.yaxis, max(values) / min(values))
        axes.legend(axes.lines[: len(names)], names, frameon=False, fontsize=10)
    return plot
