"""How results show themselves in a notebook. The fragment has no style, script or live text."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def show(title: str, table: pd.DataFrame, remarks: Iterable[str], plot: Figure) -> str:
    from arena.report.plots import to_bytes

    picture = base64.b64encode(to_bytes(plot, "png", dpi=100)).decode()
    with pd.option_context("display.max_colwidth", None):
        rows = table.to_html(index=False, border=0)
    return "".join(
        [
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><b>{html.escape(title)}</b></p>" * bool(title),
            rows,
            *(f"<p>{html.escape(remark)}</p>" for remark in remarks),
            f'<img alt="plot" style="max-width:100%" src="data:image/png;base64,{picture}"></div>',
        ]
    )
