"""Whose file a name says it is, and which of several copies is the latest."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from arena_kernels.errors import ArenaError

# A roster may have the `id`. A `key` only tells namesakes apart. A higher `order` is later.
PLATFORMS = {
    "moodle": r"(?P<label>.+?)_(?P<key>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)",
    "blackboard": r".+?_(?P<label>[^_]+)_attempt_(?P<order>\d{4}(?:-\d\d){5})_?(?P<file>.*)",
    "canvas": r"(?P<label>.+?)(?:_(?:LATE|late))?_(?P<id>\d+)_(?P<order>\d+)_(?P<file>.+)",
}
FIELDS = {"{label}": "(?P<label>.+?)", "{id}": "(?P<id>.+?)", "{file}": "(?P<file>.+)", "*": ".*?"}
MAX_FIELDS = 6
COPY = re.compile(r"(.+?)(?:-(\d{1,2})| ?\((\d{1,2})\))")  # bot-1 and bot (1)


class Name(NamedTuple):
    label: str
    id: str
    key: str
    order: tuple[int, ...]
    file: str  # as its author named it, if the name says


def read_pattern(text: str) -> re.Pattern[str]:
    """A platform's name, or a template such as "hw3_{label}_*"."""
    if platform := PLATFORMS.get(text.strip().casefold()):
        return re.compile(platform)
    parts = re.split(r"(\{\w*\}|\*)", text)
    fields = [part for part in parts[1::2] if part != "*"]
    wrong = set(fields) - FIELDS.keys() or len(set(fields)) < len(fields)
    if wrong or "{label}" not in fields or len(parts[1::2]) > MAX_FIELDS:
        raise ArenaError(
            f"label_pattern is one of {', '.join(PLATFORMS)}, or a name with {{label}} in it, as "
            f'"hw3_{{label}}_*", not "{text[:100]}". It may also have {{id}}, {{file}} and *, '
            f"{MAX_FIELDS} in all."
        )
    return re.compile("".join(FIELDS.get(part) or re.escape(part) for part in parts), re.IGNORECASE)


def platform_of(names: Sequence[str]) -> str | None:
    """The one that wrote most of these names."""
    for platform, pattern in PLATFORMS.items():
        if 2 * sum(bool(re.fullmatch(pattern, name)) for name in names) > len(names):
            return platform
    return None


def read_name(name: str, pattern: re.Pattern[str] | None, is_folder: bool) -> Name | None:
    """With no pattern, the label is the name without its ending."""
    name = unicodedata.normalize("NFC", name)
    stem = name if is_folder else PurePath(name).stem
    if pattern is None:
        return Name(stem, "", "", (), "")
    tried = [name, stem] if "file" in pattern.groupindex else [stem, name]
    if not (found := next(filter(None, map(pattern.fullmatch, tried)), None)):
        return None
    fields = found.groupdict("")
    # A number that the pattern passes over is taken to grow with each resubmission.
    numbers = fields.get("order") or ("" if "key" in fields else stem)
    order = tuple(map(int, re.findall(r"\d{1,30}", numbers)))
    label, file = fields["label"].strip(), fields.get("file", "")
    return Name(label, fields.get("id", ""), fields.get("key", ""), order, file)


def original_of(name: str) -> tuple[str, int]:
    """The name that it is a copy of, and its number: bot-1.py is copy 1 of bot.py."""
    path = PurePath(name)
    if found := COPY.fullmatch(path.stem):
        return found[1] + path.suffix, int(found[2] or found[3])
    return name, 0
