"""The public errors, and the wording that error messages share."""

import difflib
import traceback
from collections.abc import Iterable

from arena_kernels.errors import ArenaError as ArenaError, NoTreeError as NoTreeError

# What somebody else's code may raise without stopping us. Ctrl-C still does.
FOREIGN_FAILURES = (Exception, SystemExit)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice, led by a space, or nothing."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), list(folded), n=1)
    return f' Did you mean "{folded[nearest[0]]}"?' if nearest else ""


def one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())[:500]
    if isinstance(error, ArenaError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def place_in_users_code(error: BaseException) -> str:
    """The last line of a game or trainer in a file that the error passed through, if any."""
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("arena_file_")
    ]
    return places[-1] if places else ""


def placed_line(error: BaseException) -> str:
    return ": ".join(filter(None, (place_in_users_code(error), one_line(error))))


def refuse_a_newer_format(place: object, found: int, newest: int) -> None:
    if found > newest:
        raise ArenaError(
            f"{place} has format {found}, and this agent-arena reads up to {newest}. "
            "Upgrade agent-arena."
        )
