"""Text that is safe to print, and the canonical spelling of a spec."""

from collections.abc import Mapping
from typing import Any


def printable(text: str) -> str:
    """Control characters are spelt out, so that a name cannot act on a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def call_text(name: str, arguments: Mapping[str, Any]) -> str:
    """The canonical spelling."""
    listed = ", ".join(f"{key}={_spelling(value)}" for key, value in sorted(arguments.items()))
    return f"{name}({listed})" if listed else name


def _spelling(value: Any) -> str:
    if isinstance(value, set) and value:  # a set's own order changes from process to process
        return "{" + ", ".join(sorted(map(repr, value))) + "}"
    return repr(value)
