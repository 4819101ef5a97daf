"""The one spelling of games and agents: `label=target(argument=literal, ...)`."""

import ast
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arena.support.errors import did_you_mean
from arena.support.text import MAX_DIGITS, has_too_many_digits, shortened
from arena_kernels.errors import ArenaError

MAX_LENGTH = 4_000
MAX_NESTING = 10
WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Spec:
    target: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


def split_label(text: str, folder: Path) -> tuple[str | None, str]:
    """`alice=bots/mine.py` -> ("alice", "bots/mine.py"). A path such as `runs/lr=3` stays whole."""
    label, equals, rest = text.partition("=")
    if not equals or "(" in label or exists(folder / text.strip()):
        return None, text.strip()
    return label.strip(), rest.strip()


def exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):  # a long spec is no valid file name
        return False


def parse_spec(text: str, folder: Path = Path()) -> Spec:
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ArenaError(f"a spec may have {MAX_LENGTH:,} characters, not {len(text):,}")
    if not text:
        raise ArenaError("a spec is empty")
    if "\0" in text:
        raise ArenaError(f"the spec {text[:200]!r} has a null character")
    # Brackets in a file's name, as in `bot (1).py`, come before the arguments.
    path_end = max(
        (end for end in range(len(text) + 1) if _ends_a_path(text, end, folder)), default=0
    )
    opening = text.find("(", path_end)
    if opening < 0:
        return Spec(text)
    try:
        call = _expression("f" + text[opening:])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise ArenaError(f'cannot read "{text[:200]}": write arguments as name(key=value, ...)')
    names = [keyword.arg for keyword in call.keywords]
    if call.args or None in names or len(set(names)) < len(names):
        raise ArenaError(f'in "{text[:200]}", name each argument once: name(key=value, ...)')
    arguments = {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
    return Spec(text[:opening].strip(), arguments)


def _ends_a_path(text: str, end: int, folder: Path) -> bool:
    return text[end : end + 1] in ("", ":", "(") and exists(folder / text[:end])


def parse_value(text: str) -> Any:
    """A literal, or else the text itself: `--set mode=external` needs no quotes."""
    if len(text) > MAX_LENGTH:
        raise ArenaError(f"a value may have {MAX_LENGTH:,} characters, not {len(text):,}")
    try:
        return _literal(_expression(text.strip()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text.strip()


def _expression(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):  # such as of the backslashes in a path
        return ast.parse(text, mode="eval").body


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return WORDS.get(node.id.casefold(), node.id)
    level: list[ast.AST] = [node]
    for _ in range(MAX_NESTING + 1):
        level = [child for parent in level for child in ast.iter_child_nodes(parent)]
    if level:
        raise ArenaError(f"a spec's values may be nested {MAX_NESTING} deep at most")
    if any(has_too_many_digits(getattr(each, "value", None)) for each in ast.walk(node)):
        raise ArenaError(f"a spec's numbers may have {MAX_DIGITS} digits at most")
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise ArenaError(
            f"{shortened(ast.unparse(node), 200)} is not a literal: values are numbers, strings, "
            "lists and the like, and are never run as code"
        ) from None


def fit_arguments(
    name: str, factory: Callable[..., Any], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments, in the factory's own letter case.

    Those that do not fit are refused here, so that a typo is not taken for the factory's fault.
    """
    try:
        signature = inspect.signature(factory)
    except ValueError:
        return dict(arguments)
    spelt = {key.casefold(): key for key in signature.parameters if key not in arguments}
    arguments = {spelt.pop(key.casefold(), key): value for key, value in arguments.items()}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        known = signature.parameters
        unknown = next((key for key in arguments if key not in known), None)
        if unknown is None:
            raise ArenaError(f"{name}: {error}") from None
        hint = did_you_mean(unknown, known) or f" It takes: {', '.join(known) or 'none'}."
        raise ArenaError(f'{name} has no argument "{unknown}".{hint}') from None
    return arguments
