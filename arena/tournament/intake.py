"""Turn archives, notebooks and platforms' exports into entries, unpacked in the run's folder."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from arena.loading.archives import File, is_archive, is_code, listed, on_disk, stem_of
from arena.loading.folders import is_one_entrant
from arena.loading.hand_ins.platforms import CANVAS, Export, plain, platform_of, reader_for
from arena.loading.hand_ins.unpacking import HandIn, is_sparring, unpack_export, unpack_one
from arena.loading.outlines import outline
from arena.loading.user_code import find_path
from arena.support.files import claim_folder, fresh_folder
from arena.support.platforms import IS_POSIX
from arena.support.registry import plugins
from arena_kernels.errors import ArenaError

FOLDER = "unpacked"
OF_A_PROJECT = {"bot.py", "agent.py", "main.py", "bot.ipynb", "bot.toml", "__init__.py", "src"}


def is_packed(path: Path) -> bool:
    is_named_so = is_archive(path.name) or path.suffix.casefold() == ".ipynb"
    return is_named_so and os.path.isfile(path)  # noqa: PTH113 (it never raises)


class Intake:
    """A folder is an export if a platform named its files, or if there is a pattern.

    With a roster, so is a folder of folders.
    """

    def __init__(
        self,
        stack: ExitStack,
        out: Path | None,
        pattern: str | None = None,
        roster: bool = False,
        submissions: Sequence[str] = (),
    ) -> None:
        self.submissions = submissions  # the game's `submission_files`
        self._stack, self._out, self._pattern, self._roster = stack, out, pattern, roster
        self.unpacked: set[Path] = set()
        self.has_export = False
        if pattern is not None:
            reader_for(pattern)

    @cached_property
    def _folder(self) -> Path:
        if self._out is None:
            return Path(
                self._stack.enter_context(tempfile.TemporaryDirectory(prefix="agent-arena-"))
            )
        with claim_folder(self._out):
            return fresh_folder(self._out / FOLDER)

    def one(self, path: Path, label: str) -> HandIn:
        self.unpacked.add(path)
        files = [on_disk(path.resolve(), (path.name,))]
        return unpack_one(label, files, self._folder, self.submissions)

    def many(self, text: str, folder: Path) -> list[HandIn] | None:
        """None unless `text` names an export, or one archive or notebook."""
        path = find_path(text, folder)
        if not text or plugins().find(("agent", "trainer"), text):
            return None
        if not (is_packed(path) or self._is_export(path)):
            return None
        if path.is_file() and not is_archive(path.name):
            return [self.one(path, path.stem)]
        self.unpacked.add(path)
        with ExitStack() as stack:
            name = stem_of(path.name) if path.is_file() else path.resolve().name
            export = self._unwrapped(Export.of(name, listed(path, stack)))
            pattern = self._pattern or platform_of(export.name, export.tops)
            is_submission = not export.tops.keys().isdisjoint(self.submissions)
            if path.is_file() and not pattern and (is_submission or _is_one_hand_in(export)):
                return [self.one(path, name)]
            reader = reader_for(pattern) if pattern else plain
            found = unpack_export(export, reader, self._folder, self.submissions)
        if not found:
            fitting = f' whose names fit "{self._pattern}"' if self._pattern else ""
            raise ArenaError(f"{path} has no hand-ins{fitting}")
        self.has_export = True
        return found

    def _unwrapped(self, export: Export) -> Export:
        """Without the folders that hold it all and are nobody's own."""
        if len(export.tops) != 1 or not export.is_folder(top := next(iter(export.tops))):
            return export
        inner = Export.of(top, export.files(top))
        if self._pattern:
            reader = reader_for(self._pattern)
            is_own = any(reader(export)) and not any(reader(inner))
        else:
            is_own = bool(platform_of(export.name, [top])) and not platform_of(top, inner.tops)
        return export if is_own else self._unwrapped(inner)

    def _is_export(self, path: Path) -> bool:
        if not os.path.isdir(path) or is_one_entrant(path):  # noqa: PTH112 (it never raises)
            return False
        visible = [each for each in path.iterdir() if not each.name.startswith((".", "_"))]
        names = [each.name for each in visible]
        platform = platform_of(path.resolve().name, names)
        if self._pattern or (platform and (self._roster or not _may_be_a_sweep(platform, names))):
            return True
        folders = [each for each in visible if each.is_dir() and not is_one_entrant(each)]
        return self._roster and 2 * len(folders) > len(visible)


def require_sandbox_for_export() -> None:
    """Refuse a machine without the sandbox, and say how to go on without it."""
    try:
        if not IS_POSIX:
            raise ArenaError("the sandbox needs Linux")
        from arena.hosting.sandbox.bubblewrap import require_sandbox

        require_sandbox()
    except ArenaError as error:
        raise ArenaError(
            f"an export's hand-ins are sandboxed, and {error}. Or give --no-sandbox, and their "
            "code runs as you."
        ) from None


def _may_be_a_sweep(platform: str, names: list[str]) -> bool:
    """`dqn_64_128_a.py` fits Canvas's names too. Its files' ids are long, and all differ."""
    ids = [found["upload"] for found in map(CANVAS.fullmatch, names) if found and found["upload"]]
    return platform == "canvas" and len({k for k in ids if len(k) > 3}) < len(ids)


def _is_one_hand_in(export: Export) -> bool:
    """An export has bots under several names at its top, and no name that only a project has."""
    holders = set[str]()
    for top, files in export.tops.items():
        if len(holders) < 2 and not is_sparring(top) and any(map(_may_be_a_bot, files)):
            holders.add(stem_of(top))
    return len(holders) < 2 or not OF_A_PROJECT.isdisjoint(export.tops)


def _may_be_a_bot(file: File) -> bool:
    if not file.parts[-1].casefold().endswith(".py"):
        return is_code(file.parts[-1])
    found = outline(file.text())
    is_ours = not found.imports.isdisjoint(("arena", "arena_plugins"))
    return (found.subclasses and is_ours and not found.tests) or not found.is_readable
