"""Read TOML files, and check settings against a model, with errors of one line."""

import io
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import pydantic

from arena.support.errors import did_you_mean, refuse_a_newer_format
from arena.support.text import MAX_DIGITS, has_too_many_digits, shortened
from arena_kernels.errors import ArenaError

MAX_FILE_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_QUOTED = 100  # characters of a key or a value in a message
# tomllib's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""
)


class SettingsError(ArenaError):
    """An error in a setting. `key` names it, and is empty if a combination is wrong."""

    key = ""


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


Model = TypeVar("Model", bound=Settings)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ArenaError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ArenaError(f"{path} is past the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ArenaError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    too_deep = ArenaError(f"{path}: keys and values may be nested {MAX_DEPTH} deep at most")
    too_long = ArenaError(f"{path}: a number may have {MAX_DIGITS} digits at most")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ArenaError(f"{path}: this is not valid TOML: {shortened(str(error), 200)}") from None
    except RecursionError:
        raise too_deep from None
    except ValueError:  # from int()
        raise too_long from None
    level: list[Any] = [values]
    for _ in range(MAX_DEPTH + 1):
        if any(map(has_too_many_digits, level)):
            raise too_long
        groups = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        level = [child for group in groups for child in group]
    if level:
        raise too_deep
    return values


def read_versioned_toml(path: Path, newest: int) -> dict[str, Any]:
    """A file's values under tidy keys, unless its `format` is past the `newest`."""
    values = tidy_keys(read_toml(path), str(path))
    if isinstance(found := values.get("format"), int):
        refuse_a_newer_format(path, found, newest)
    return values


def tidy_keys(values: Mapping[str, Any], place: str) -> dict[str, Any]:
    """Put keys in lower case with `_` for `-`, and turn NumPy's numbers into Python's."""
    tidy: dict[str, Any] = {}
    for key, value in values.items():
        name = str(key).strip().casefold().replace("-", "_")
        if name in tidy:
            raise ArenaError(f'{place}: "{shortened(name, MAX_QUOTED)}" is set twice')
        tidy[name] = value.item() if isinstance(value, np.generic) else value
    return tidy


def validate(model: type[Model], values: Mapping[str, Any], place: str) -> Model:
    values = tidy_keys(values, place)
    for key, field in model.model_fields.items():
        if get_origin(field.annotation) is Literal and isinstance(values.get(key), str):
            choices = {str(choice).casefold(): choice for choice in get_args(field.annotation)}
            values[key] = choices.get(values[key].strip().casefold(), values[key])
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        # A misspelt key also leaves the right one missing. Name the misspelling.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = shortened(".".join(map(str, first["loc"])), MAX_QUOTED)
    if first["type"] == "extra_forbidden":
        hint = did_you_mean(key, model.model_fields)
        cause = f'unknown key "{key}".{hint or " The keys are: " + ", ".join(model.model_fields)}'
    elif first["type"] == "missing":
        cause = f'"{key}" is missing'
    elif _fits_without_quotes(model, values, key):
        text = shortened(values[key], MAX_QUOTED)
        cause = f'{key} = "{text}" is text. Leave out the quotes: {key} = {text.strip()}'
    elif first["type"] == "value_error":
        cause = (f"{key}: " if key else "") + str(first["ctx"]["error"])
    else:
        value = shortened(repr(first["input"]), MAX_QUOTED)
        cause = f"{key} = {value}: {first['msg'][0].lower()}{first['msg'][1:]}"
    failure = SettingsError(f"{place}: {cause}")
    failure.key = key.partition(".")[0]
    raise failure


def _fits_without_quotes(model: type[Settings], values: dict[str, Any], key: str) -> bool:
    if not isinstance(text := values.get(key), str) or len(text) > MAX_QUOTED:
        return False
    try:
        model.model_validate(values | {key: tomllib.loads(f"v = {text.casefold()}")["v"]})
    except pydantic.ValidationError as error:
        return all(each["loc"][:1] != (key,) for each in error.errors())
    except (tomllib.TOMLDecodeError, ArenaError):
        return False
    return True
