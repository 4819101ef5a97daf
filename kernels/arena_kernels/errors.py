"""The errors that a user can fix. They live here so that every layer can raise them."""

import math
import numbers


class ArenaError(ValueError):
    """A mistake in what the user gave us. The message names the cause and the way out."""


class NoTreeError(ArenaError):
    """The game has no compiled tree: it is too large, is a black box, or has imperfect recall."""


class InconsistentKeysError(NoTreeError):
    """Two histories have one key, but differ in the seat's own past or in its legal actions."""


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number <= high:
            return number
    raise ArenaError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def positive_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ArenaError(f"{name} must be a positive number, not {value!r}")
    return value
