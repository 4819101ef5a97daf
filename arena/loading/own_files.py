"""Which files are an entrant's own, and so may be shown to it in a sandbox."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from arena.loading.fingerprints import files_in, stamp_of
from arena.loading.named_files import names_in, namesakes
from arena.loading.sources import CodeSource, Source

MAX_SCRIPT_BYTES = 1_000_000
MAX_FILES = 2_000


def within(folder: Path) -> list[Path]:
    """The files of a folder, less hidden ones, runs' folders and links that lead outside it."""
    runs = {lock.parent for lock in folder.glob("*/**/.lock")}
    kept = (path for path in files_in(folder) if runs.isdisjoint(path.parents))
    return [path for path in kept if _is_plainly_in(folder, path)]


def less_private(paths: Iterable[Path], folder: Path, private: Collection[Path]) -> list[Path]:
    """An entrant's own folder may hold the tournament's file, or another entrant."""
    inside = {path for path in private if folder in path.parents}
    return [path for path in paths if inside.isdisjoint((path, *path.parents))]


def _is_plainly_in(folder: Path, path: Path) -> bool:
    if not (path.is_relative_to(folder) and path.resolve().is_relative_to(folder)):
        return False
    return not any(part.startswith(".") for part in path.relative_to(folder).parts)


def named_by(script: Path, private: Collection[Path] = ()) -> list[Path]:
    """A script, and the files beside or below it that it names, or that those name.

    One that is `private`, inside a private folder or named after a private file is left out.
    """
    folder, found = script.parent, [script]
    others = {path for path in private if path != script and not script.is_relative_to(path)}
    stems = {path.with_suffix("") for path in others}

    def is_allowed(path: Path) -> bool:
        real = path.resolve()
        taken = not others.isdisjoint((real, *real.parents)) or real.with_suffix("") in stems
        return bool(stamp_of(path)) and _is_plainly_in(folder, path) and not taken

    found += filter(is_allowed, set(namesakes(script)) - {script})
    for path in found:
        if len(found) < MAX_FILES and path.suffix == script.suffix:
            found += filter(is_allowed, sorted(set(_mentioned(path, folder)) - set(found)))
    return found


def _mentioned(path: Path, folder: Path) -> Iterable[Path]:
    stamp = stamp_of(path)
    if not (path.suffix and stamp and stamp[0] <= MAX_SCRIPT_BYTES):
        return
    text = path.read_text(encoding="utf-8", errors="replace")
    quoted = re.findall(r"""(?<=["'`])([^"'`\n\0/][^"'`\n\0]{0,200})(?=["'`])""", text)
    imports = names_in(path).imports if path.suffix == ".py" else ()
    bases = [folder, path.parent, *folder.glob("*/")]
    for name in {*quoted, *imports}:
        yield from (base / name for base in bases if "." in name)
        yield folder / f"{name}{path.suffix}"
        if name in imports:
            yield from folder.glob(f"{name}/**/*.py")


def own_files(source: CodeSource, private: Collection[Path]) -> list[Path]:
    """Those in the folder of its file."""
    path = source.location.path
    assert path is not None
    if source.owns_folder:
        return sorted({path, *less_private(within(path.parent), path.parent, private)})
    return named_by(path, private)


def working_folder(source: Source) -> Path | None:
    """Its file's folder, where relative paths would otherwise miss its data."""
    if not (isinstance(source, CodeSource) and source.lenient and (path := source.location.path)):
        return None
    names = [name for name in names_in(path).files if not Path(name).is_absolute()]
    if any(stamp_of(Path(name)) for name in names):
        return None
    beside = any(stamp_of(path.parent / name) for name in names)
    return path.parent if beside or source.owns_folder else None


def slow_libraries(source: Source) -> tuple[str, ...]:
    """Those of our own dependencies that it imports, and that take seconds to."""
    entries = source.files.entries() if source.files else []
    code = (entry.path for entry in entries if entry.path.suffix == ".py")
    return ("torch",) if any("torch" in names_in(path).imports for path in code) else ()
