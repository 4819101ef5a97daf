"""CSV in which users' text stays text."""

from typing import Any

import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@")


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, str) and (
        value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return "'" + value
    return value


def to_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    text = table.select_dtypes(exclude=["number", "bool"])
    # With this line ending, the writer quotes text that holds either of its characters.
    safe = table.assign(**text.map(inert))
    return safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()
