"""`bots/` and `bots/*.py`: many entrants at once."""

import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from arena.loading.archives import MAX_BYTES, is_archive, is_code, listed, stem_of
from arena.loading.checkpoints import MANIFEST
from arena.loading.notebooks import notebook_code, written_files
from arena.loading.outlines import Outline, outline, outline_of
from arena.loading.packages import imported_from_package
from arena.loading.programs import BOT_FILE
from arena.loading.user_code import find_path
from arena.support.progress import log
from arena.support.registry import plugins
from arena.support.text import printable
from arena_kernels.errors import ArenaError

HIDDEN = ("_*", ".*")
TOOLING = ("test_*.py", "conftest.py", "setup.py")

# Unlike Path's methods, these never raise.
_is_file, _is_folder = os.path.isfile, os.path.isdir


def find_entrants(
    text: str, folder: Path, submissions: Sequence[str] = ()
) -> list[tuple[str, Path]] | None:
    """Labels, with their files or folders. None if `text` is no folder or pattern.

    `submissions` are the game's `submission_files`.
    """
    path = find_path(text, folder)
    if not text or plugins().find(("agent", "trainer"), text):
        return None
    for problem in plugins().problems:
        if problem.plugin == text and _is_file(path / "pyproject.toml"):
            raise ArenaError(f'the plugin "{text}" is broken: {problem.cause}')
    if _is_folder(path) and not (is_one_entrant(path) or submission_in(path, submissions)):
        matches, unmatched = sorted(path.iterdir()), []
    elif "*" in text and "(" not in text and "=" not in text:
        pattern = find_path(text, Path(glob.escape(str(folder))))
        matches = _glob(pattern)
        unmatched = _unmatched(pattern, matches)
    else:
        return None
    code = [each for each in matches if each.suffix.casefold() == ".py" and _is_file(each)]
    outlines = _outlines(code)
    used = {each for path in outlines for each in _neighbours(path)}
    agents = {each for each in outlines if _may_be_an_agent(each) or not outlines[each].is_readable}
    visible = [each for each in matches if not _named(each, HIDDEN)]
    found = [each for each in visible if each in outlines and (each in agents or each not in used)]
    found += [each for each in visible if is_one_entrant(each) or submission_in(each, submissions)]
    stems = {each.with_suffix("") for each in found}
    found += [
        k
        for k in visible
        if k.parent / stem_of(k.name) not in stems and _is_packed_entrant(k, submissions)
    ]
    if not found and matches and path == matches[0].parent:  # as with runs/method/seed
        matches = visible = found = [each.parent for each in _glob(_below(path))]
    if not found:
        raise ArenaError(f"{path} has no agent files or checkpoints, and no {BOT_FILE}")
    rest = sorted({*visible, *agents, *unmatched} - set(found))
    if skipped := [each for each in rest if each not in used]:
        log.warning("Not entered from %s: %s", printable(text), _listed(skipped, found))
    if helpers := [each for each in rest if each in used]:
        log.info("Taken as helper modules in %s: %s", printable(text), _listed(helpers, found))
    return list(zip(_labels(found), found, strict=True))


def agent_files(code: list[Path]) -> list[Path]:
    """Of one hand-in's Python files, those that seem to define an agent that no other builds on."""
    outlines = _outlines(code)
    agents = [*filter(_may_be_an_agent, outlines)] or [
        k for k in outlines if not outlines[k].is_readable
    ]
    used = {other for each in agents for other in _neighbours(each)}
    return [each for each in agents if each not in used] or agents


def _outlines(code: list[Path]) -> dict[Path, Outline]:
    """Less the tooling. `test_*.py` is somebody's bot if it has an agent and no test."""
    outlines = {each: outline_of(each) for each in code}
    return {
        each: found
        for each, found in outlines.items()
        if not _named(each, TOOLING) or (found.subclasses and found.acts and not found.tests)
    }


def _is_packed_entrant(path: Path, submissions: Sequence[str]) -> bool:
    """A notebook that defines an agent, or an archive with code in it. A broken one counts too."""
    if not _is_file(path):
        return False
    if path.suffix.casefold() == ".ipynb":
        try:
            found = outline(notebook_code(path))
            writes = not set(submissions).isdisjoint(written_files(path))
            return found.acts or writes or not found.is_readable
        except (ArenaError, OSError):
            return True
    try:
        with ExitStack() as stack:
            files = listed(path, stack, MAX_BYTES) if is_archive(path.name) else []
    except ArenaError:
        return True
    return any(is_code(each.parts[-1]) for each in files)


def is_one_entrant(folder: Path) -> bool:
    return _is_file(folder / MANIFEST) or _is_file(folder / BOT_FILE)


def submission_in(folder: Path, submissions: Sequence[str]) -> Path | None:
    """The file that plays, if the folder is one submission."""
    return next((folder / name for name in submissions[:1] if _is_file(folder / name)), None)


def _glob(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _below(folder: Path) -> Path:
    return Path(glob.escape(str(folder)), "*", "*", MANIFEST)


def _named(path: Path, patterns: Iterable[str]) -> bool:
    return any(map(path.match, patterns))


def _unmatched(pattern: Path, matches: list[Path]) -> list[Path]:
    """What a pattern's folders hold that gave no match, such as `in/s3` for `in/*/bot.py`."""
    levels = [each for each in reversed(pattern.parents) if "*" in each.name]
    if not levels and pattern.name == "*.py":
        levels = [pattern.with_name("*")]
    used = {part for each in matches for part in (each, *each.parents)}
    unmatched: list[Path] = []
    for level in levels:
        if level.name == "**":
            level = level.with_name("*")
        unmatched += [
            each
            for each in _glob(level)
            if each not in used and each.parent in used and not _named(each, HIDDEN)
        ]
    return unmatched


def _listed(paths: list[Path], found: list[Path]) -> str:
    """Each one's path from the folder that holds them all and the entrants."""
    top = os.path.commonpath([each.absolute().parent for each in (*paths, *found)])
    return printable(", ".join(str(each.absolute().relative_to(top)) for each in paths))


def _labels(found: list[Path]) -> list[str]:
    names = [stem_of(each.name) if _is_file(each) else each.name for each in found]
    folders = [each.parent.name for each in found]
    if len(set(names)) == len(names) or len(set(folders)) == 1:
        return names
    if len(set(folders)) == len(folders):  # as with submissions/*/bot.py
        return folders
    return distinct_tails([each.with_name(name) for each, name in zip(found, names, strict=True)])


def distinct_tails(paths: list[Path]) -> list[str]:
    """The fewest last parts that tell these apart, as `method/seed`."""
    parts = [Path(os.path.abspath(each)).parts[1:] for each in paths]  # noqa: PTH100
    for count in range(2, max(2, *map(len, parts)) + 1):
        tails = ["/".join(each[-count:]) for each in parts]
        if len(set(tails)) == len(set(parts)):
            break
    return tails


def _neighbours(path: Path) -> set[Path]:
    """The modules and packages beside a file that it imports."""
    beside = (
        path.parent / (k + suffix) for k in outline_of(path).imports for suffix in ("", ".py")
    )
    return {k for k in beside if k != path and os.path.lexists(k)} | imported_from_package(path)


def _may_be_an_agent(path: Path) -> bool:
    """Whether it has a class that acts, or inherits that. The others are named when left out."""
    found, neighbours = outline_of(path), _neighbours(path)
    if found.acts and ("arena" in found.imports or neighbours):
        return found.subclasses
    inherits = any(outline_of(each).acts for each in neighbours)
    return found.subclasses and (inherits or "arena_plugins" in found.imports)
