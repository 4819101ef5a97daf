"""`bots/` and `bots/*.py`: many entrants at once."""

import ast
import glob
from pathlib import Path

from arena.core.progress import log
from arena.core.registry import plugins
from arena.core.text import printable
from arena.loading.checkpoints import MANIFEST
from arena.loading.fingerprints import mentioned_files
from arena.loading.specs import exists
from arena.loading.user_code import find_path
from arena_kernels.errors import ArenaError

HIDDEN = ("_*", ".*")
TOOLING = ("test_*.py", "conftest.py", "setup.py")


def find_entrants(text: str, folder: Path) -> list[tuple[str, Path]] | None:
    """Labels, with their files or checkpoint folders. None if `text` is no folder or pattern."""
    path = find_path(text, folder)
    if not text or plugins().find(("agent", "trainer"), text):
        return None
    if exists(path) and path.is_dir() and not (path / MANIFEST).exists():
        matches = sorted(path.iterdir())
    elif "*" in text and "(" not in text and "=" not in text:
        pattern = str(find_path(text, Path(glob.escape(str(folder)))))
        matches = sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    else:
        return None
    visible = [each for each in matches if not any(map(each.match, HIDDEN))]
    matches = [each for each in visible if not any(map(each.match, TOOLING))]
    code = [each for each in matches if each.suffix.casefold() == ".py" and each.is_file()]
    imported = {
        other for each in code for other in mentioned_files(each, each.parent) if other != each
    }
    found = [each for each in code if each not in imported or _defines_an_agent(each)]
    found += [each for each in matches if (each / MANIFEST).is_file()]
    if not found:
        raise ArenaError(f"{path} has no agent files or checkpoints")
    used = {part for each in imported for part in (each, *each.parents)}
    if skipped := [each.name for each in visible if each not in found and each not in used]:
        log.info("Not entered from %s: %s", printable(text), printable(", ".join(skipped)))
    names = [each.stem if each.is_file() else each.name for each in found]
    if len(set(names)) < len(names):  # as with submissions/*/bot.py
        folders = [each.parent.name for each in found]
        both = [f"{parent}/{name}" for parent, name in zip(folders, names, strict=True)]
        names = folders if len(set(folders)) == len(folders) else both
    return list(zip(names, found, strict=True))


def _defines_an_agent(path: Path) -> bool:
    """Read, not run. A file that others import is a helper unless it has such a class."""
    try:
        classes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ClassDef)]
    except (SyntaxError, ValueError, RecursionError):
        return False
    methods = {getattr(member, "name", "") for each in classes for member in each.body}
    return bool(methods & {"act", "probabilities"})
