"""Run a notebook once for each version, and enter what it leaves as an ordinary Python file.

The referee only copies files here. What the notebook saved is loaded by the entrant's own process.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from arena.games.game import Game
from arena.hosting.connections.contract import Fault, Limits
from arena.hosting.connections.lineup import Lineup
from arena.hosting.processes.logs import MARK, Log
from arena.loading.distributions import library_versions
from arena.loading.fingerprints import digest_of, hash_files
from arena.loading.notebooks import notebook_behind
from arena.loading.outlines import outline_of
from arena.loading.own_files import less_private, within
from arena.loading.sources import BrokenSource, CodeSource, Source
from arena.loading.user_code import CodeLocation
from arena.support.errors import one_line
from arena.support.files import copy_files, temporary_root
from arena.support.platforms import IS_POSIX
from arena.support.progress import log
from arena.support.registry import DISTRIBUTION
from arena.support.text import printable, shortened
from arena_kernels.errors import ArenaError

SCRIPT, REPORT = "_notebook_bot.py", "_notebook_report.txt"
MAX_REPORT = 20_000  # bytes
# The imports that never run tell the harness which libraries belong to the entrant's version.
LOADER = """from arena.hosting.notebooks.state import restore

if False:
    import {imports}

__bot__ = restore(globals())
"""


def with_notebook_run(label: str, source: Source, game: Game, lineup: Lineup) -> Source:
    """For a notebook, the bot that its cells leave. Any other source is returned as it is."""
    if not (isinstance(source, CodeSource) and source.owns_folder):
        return source
    script = source.location.path
    if not (script and source.files and (notebook := notebook_behind(script))):
        return source
    own = [k for k in less_private(source.files.own, script.parent, lineup.private) if k != script]
    top = Path(os.path.commonpath([path.parent for path in (notebook, *own)]))
    code = [script, *(path for path in own if path.suffix == ".py")]
    imports = {"arena", *(name for path in code for name in outline_of(path).imports)}
    name = f"{label}'s notebook" if label else notebook.name
    try:
        built = _built(name, top, notebook.relative_to(top), own, imports, game, lineup)
        return _entered(name, source, top, script.relative_to(top), built, imports)
    except Fault as fault:
        return BrokenSource(fault.cause)
    except PermissionError as error:
        return BrokenSource(f"its notebook's files cannot be copied: {one_line(error)}")


def _entered(
    name: str, source: CodeSource, top: Path, script: Path, built: Path, imports: set[str]
) -> Source:
    """Lives may write in their folder, so they get a copy of the `built` one."""
    folder, files = top / f".{script.stem}", within(built)
    shutil.rmtree(folder, ignore_errors=True)
    (loader := folder / script.with_name(SCRIPT)).parent.mkdir(parents=True)
    copy_files((k for k in files if SCRIPT not in k.parts), built, folder)
    loader.write_text(LOADER.format(imports=", ".join(sorted(imports))), "utf-8")
    remarks = _lines(built / REPORT) if built / REPORT in files else []
    if remarks:
        log.warning("%s", printable(shortened(f"{name}: {' '.join(remarks)}", 1_000)))
    printed = built.with_suffix(".log").read_bytes()
    location = CodeLocation(loader, "", "__bot__")
    return replace(
        source,
        location=location,
        depth=len(script.parts) - 1,
        remarks=tuple(remarks),
        printed=printed,
    )


def notebook_log(source: Source) -> bytes:
    """What its notebook printed, and the remarks on that run."""
    if not isinstance(source, CodeSource):
        return b""
    remarks = "".join(f"[{line}]\n" for line in source.remarks)
    return source.printed.replace(MARK, b"") + remarks.encode()


def _lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        return list(map(printable, file.read(MAX_REPORT).decode(errors="replace").splitlines()))


def _built(
    name: str,
    top: Path,
    notebook: Path,
    own: list[Path],
    imports: set[str],
    game: Game,
    lineup: Lineup,
) -> Path:
    if not IS_POSIX:
        raise ArenaError("a notebook as an entrant needs Linux or macOS. On Windows, use WSL.")

    from arena.hosting.processes.child import python_command
    from arena.hosting.programs.builds import BUILD_STARTS, built_once, run_build
    from arena.hosting.sandbox.bubblewrap import View

    limits, origin = lineup.limits or Limits(), game.loaded_from
    games = origin.files.paths() if origin.files else []
    seconds = BUILD_STARTS * limits.startup_time

    def build(folder: Path) -> None:
        log.info("Running %s, once, for up to %g s.", printable(name), seconds)
        with (
            tempfile.TemporaryDirectory(dir=temporary_root()) as temporary,
            tempfile.TemporaryFile("w+") as job,
        ):
            originals, output = Path(temporary), Log()
            for each in (originals, folder):
                copy_files(own, top, each)
            terms = [str(notebook), temporary, str(origin.path or ""), seconds, limits.startup_time]
            json.dump(terms, job)
            job.seek(0)
            view = View({k: k for k in (originals, *games)}, lineup.private, built=folder)
            command = python_command("arena.hosting.notebooks.cells", 0)
            cause, printed = run_build(
                command,
                folder,
                view if limits.sandbox else None,
                limits.memory,
                2 * seconds + limits.startup_time,  # later cells get as long again
                output,
                stdin=job,
            )
            output.close()
        if cause:
            last = _lines(folder / REPORT) if folder / REPORT in within(folder) else []
            raise Fault(
                "startup", shortened(" ".join([f"its notebook failed: {cause}.", *last]), 900)
            )
        folder.with_suffix(".log").write_bytes(printed)

    files = [(path.relative_to(top), digest_of(path)) for path in own]
    software = sys.version, version(DISTRIBUTION), library_versions({*imports, "cloudpickle"})
    conditions = limits.sandbox, limits.startup_time, hash_files(games)
    return built_once((notebook, files, software, conditions), build)
