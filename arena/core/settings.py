"""Read TOML files, and check settings against a model, with errors of one line."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import pydantic

from arena.core.errors import did_you_mean
from arena_kernels.errors import ArenaError


class SettingsError(ArenaError):
    """A setting is wrong. `key` is its name, or empty if it is their combination."""

    key = ""


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


Model = TypeVar("Model", bound=Settings)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ArenaError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ArenaError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ArenaError(f"{path}: this is not valid TOML: {error}") from None


def tidy_keys(values: Mapping[str, Any], place: str) -> dict[str, Any]:
    """Keys in lower case, with `-` as `_`, and NumPy's numbers as Python's."""
    tidy: dict[str, Any] = {}
    for key, value in values.items():
        name = str(key).strip().casefold().replace("-", "_")
        if name in tidy:
            raise ArenaError(f'{place}: "{name}" is set twice')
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
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        hint = did_you_mean(key, model.model_fields)
        cause = f'unknown key "{key}".{hint or " The keys are: " + ", ".join(model.model_fields)}'
    elif first["type"] == "missing":
        cause = f'"{key}" is missing'
    elif first["type"] == "value_error":
        cause = (f"{key}: " if key else "") + str(first["ctx"]["error"])
    else:
        cause = f"{key} = {first['input']!r}: {first['msg'][0].lower()}{first['msg'][1:]}"
    failure = SettingsError(f"{place}: {cause}")
    failure.key = key.partition(".")[0]
    raise failure
