"""Build a folder with `bot.toml` once for each version, in the user's cache."""

import contextlib
import hashlib
import os
import re
import select
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import filelock

from arena.hosting.connections.contract import Fault, Limits
from arena.hosting.processes.logs import Log
from arena.hosting.programs.pipes import quoted, start_program
from arena.hosting.sandbox.bubblewrap import Sandboxed, View
from arena.loading.fingerprints import digest_of, stamp_of
from arena.loading.programs import MAX_BYTES, MAX_FILES, ProgramSource
from arena.support.files import copy_files

BUILD_STARTS = 5  # a build has this many times `startup_time`
KEPT_SECONDS = 30 * 86_400  # since a build was last used


def built(source: ProgramSource, limits: Limits, log: Log, private: list[Path]) -> Path:
    """The folder of this version. A build that fails is a `Fault`, and is not kept."""
    files = [
        (path.relative_to(source.folder), digest_of(path), path in source.executables)
        for path in source.own
    ]

    def build(folder: Path) -> None:
        _copy(source, folder)
        _build(source, folder, limits, log, private)

    return built_once((limits.sandbox, os.uname().machine, files), build)


def built_once(version: object, build: Callable[[Path], None]) -> Path:
    """The cache's folder for a version, which `build` fills unless that has been done."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "agent-arena/builds")
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache.resolve() / hashlib.sha256(repr(version).encode()).hexdigest()[:32]
    done = folder.with_suffix(".done")
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not (done.exists() and folder.exists()):
            _remove_old(cache)
            shutil.rmtree(folder, ignore_errors=True)
            try:
                build(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
        done.touch()
    return folder


def _copy(source: ProgramSource, folder: Path) -> None:
    """An archive keeps no modes, so the files that the commands start with are made executable."""
    copy_files(source.own, source.folder, folder)
    commands = filter(None, (source.program.run, source.program.build))
    firsts = {source.folder / words[0] for words in commands}
    for path in source.executables | firsts.intersection(source.own):
        (folder / path.relative_to(source.folder)).chmod(0o755)


def _remove_old(cache: Path) -> None:
    for done in cache.glob("*.done"):
        with contextlib.suppress(OSError):
            if done.stat().st_mtime < time.time() - KEPT_SECONDS:
                done.unlink()
                done.with_suffix(".log").unlink(missing_ok=True)
                shutil.rmtree(done.with_suffix(""))


def _too_large(folder: Path) -> str:
    count = size = 0
    for parent, folders, names in os.walk(folder):
        count += len(folders) + len(names)
        size += sum((stamp_of(Path(parent, name)) or (0,))[0] for name in names[:MAX_FILES])
        if count > 2 * MAX_FILES or size > 2 * MAX_BYTES:
            return f"wrote more than {2 * MAX_FILES:,} files or {2 * MAX_BYTES:,} bytes"
    return ""


def _build(
    source: ProgramSource, folder: Path, limits: Limits, log: Log, private: list[Path]
) -> None:
    if not (command := source.program.build):
        return
    view = View(private=private, built=folder) if limits.sandbox else None
    seconds = BUILD_STARTS * limits.startup_time
    cause, output = run_build(command, folder, view, limits.memory, seconds, log)
    if not cause:
        return
    log.add_traceback(output)
    found = re.search(rb".*\berror\b.*", output, re.IGNORECASE)
    line = found[0] if found else output.strip().rpartition(b"\n")[2]
    raise Fault("startup", f"its build failed: {cause}" + f"; {quoted(line)}" * bool(line))


def run_build(
    command: Sequence[str],
    folder: Path,
    view: View | None,
    memory: int,
    seconds: float,
    log: Log,
    stdin: Any = subprocess.DEVNULL,
) -> tuple[str, bytes]:
    """Returns why the command failed, if it did, and the start of what it printed."""
    streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    child, output = start_program(command, folder, view, memory, **streams), b""
    if isinstance(child, Sandboxed):
        child.other_breach = lambda: _too_large(folder)
    child.begin(seconds)
    assert child.process.stdout is not None
    with child.process.stdout as pipe:
        try:
            while True:
                child.wait(pipe.fileno(), select.POLLIN, log)
                if not (data := os.read(pipe.fileno(), 65_536)):
                    break
                output = (output + data)[:65_536]
            cause = child.end(child.time_left)
            cause = cause if child.code else child.tree.breach
        except Fault as fault:
            cause = fault.cause
        finally:
            child.end()
    return cause or (_too_large(folder) if view else ""), output
