"""The process that runs a notebook's cells, in a copy of its folder, and saves the bot."""

import ast
import json
import os
import signal
import sys
import time
import traceback
from dis import get_instructions
from importlib import import_module
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

from arena.core.agents import Agent, Policy
from arena.core.recurrent import RecurrentPolicy
from arena.hosting.notebooks.building import REPORT
from arena.hosting.notebooks.relevance import idle_cells
from arena.hosting.notebooks.shell import Shell
from arena.hosting.notebooks.state import save
from arena.loading.fingerprints import digest_of, files_in, stamp_of
from arena.loading.notebooks import WRITING_MAGICS, Cell, read_cells
from arena.loading.outlines import outline_of, parsed
from arena.loading.packages import import_root
from arena.support.errors import one_line
from arena.support.files import copy_files
from arena.support.global_generators import keeping_torch_and_c, seed_torch_and_c, seed_twisters
from arena.support.seeds import stream
from arena.support.text import shortened

USUAL_NAMES = ("bot", "agent")
# Plots go nowhere, and a pip that Python code starts installs nothing.
ENVIRONMENT = {"MPLBACKEND": "agg", "PIP_DRY_RUN": "1", "PIP_NO_INDEX": "1"}
IMPORTER = "<frozen importlib._bootstrap>"
LEAST_SECONDS = 1  # for a cell, however late it comes
IDLE_SECONDS = 5  # for a cell that cannot change the bot


class OutOfTime(KeyboardInterrupt):
    """Stops a cell, as Jupyter's stop button does."""


def main(descriptor: int) -> None:
    with os.fdopen(os.dup(descriptor)) as job:
        notebook, originals, game, seconds, later_seconds = json.load(job)
    os.environ.update(ENVIRONMENT)
    top, notebook = Path.cwd(), Path(notebook).absolute()
    os.chdir(notebook.parent)
    sys.path[:] = [str(Path.cwd()), *sys.path, *([str(import_root(Path(game)))] if game else [])]
    run = Run(top, Path(originals))
    with keeping_torch_and_c():
        seed_twisters(stream("import", 0))
        seed_torch_and_c(stream("import", 0))
        run.cells(read_cells(notebook), seconds, later_seconds)
        has_a_bot = run.save_the_bot()

    os._exit(0 if has_a_bot else 1)  # its threads are not waited for


class Run:
    """One run of a notebook. Its report says what differs from a run in Jupyter."""

    def __init__(self, folder: Path, originals: Path) -> None:
        self._folder, self._originals, self._place = folder, originals, ""
        self._home = Path.cwd()  # the notebook's own folder, which may be below `folder`
        self._handed_in = {path.relative_to(originals) for path in files_in(originals)}
        self._remarks: list[str] = []
        self._shell = Shell.start(self._remark)
        self._space: dict[str, Any] = self._shell.user_ns
        self._given = dict(self._space)
        self._since: dict[str, Any] = {}  # the bots and their classes, the latest last
        self._sources: list[str] = []

    def _remark(self, text: str) -> None:
        if (line := f"{self._place}{text.rstrip('.')}.") not in self._remarks:
            self._remarks.append(line)
        self._report()

    def _report(self, *last: str) -> None:
        text = "".join(f"{line}\n" for line in (*self._remarks, *last))
        (self._folder / REPORT).write_text(text, "utf-8", "replace")

    def cells(self, cells: list[Cell], seconds: float, later_seconds: float) -> None:
        """The cells share `seconds`. Those after that get `later_seconds` each, for a while."""
        end, idle = time.monotonic() + seconds, idle_cells(cells, self._handed_in)
        for cell in cells:
            self._place, left = f"In cell {cell.number}, ", end - time.monotonic()
            self._report(f"It got as far as cell {cell.number}.")
            late = min(later_seconds, left + seconds - later_seconds)
            self._cell(cell, max(left, late, LEAST_SECONDS), cell.number in idle)
        self._place = ""
        self._report()

    def _cell(self, cell: Cell, seconds: float, is_idle: bool) -> None:
        started, stops = time.monotonic(), []

        def stop(number: int, frame: FrameType | None) -> None:
            """A library that is stopped in its import may be broken for the later cells."""
            files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
            if time.monotonic() - started >= seconds or IMPORTER not in files:
                stops.append(time.monotonic() - started)
                raise OutOfTime

        stamps = {path: stamp_of(self._folder / path) for path in self._handed_in}
        signal.signal(signal.SIGALRM, stop)
        try:
            first = min(seconds, IDLE_SECONDS) if is_idle else seconds
            signal.setitimer(signal.ITIMER_REAL, first, 1)  # again, in case the cell catches it
            self._shell.run_cell(cell.source, store_history=True)
        except OutOfTime:
            pass
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if stops:
            why = "as the bot does not seem to need it" if is_idle else "with its work done in part"
            self._remark(f"the code was stopped after {stops[0]:.0f} s, {why}")
        elif self._shell.errors:
            too = ", as it did for its author" * cell.failed
            self._remark(f"the code failed{too}: {shortened(one_line(self._shell.errors[0]), 200)}")
        self._shell.errors.clear()
        self._sources.append(cell.source)
        changed = [k for k, stamp in stamps.items() if stamp_of(self._folder / k) != stamp]
        if cell.source.lstrip().startswith(WRITING_MAGICS):
            self._handed_in.difference_update(changed)
        else:
            self._put_back(changed)
        for name, value in list(self._space.items()):
            if _is_a_bot(value) and name[0] != "_" and self._since.get(name) is not value:
                self._since.pop(name, None)
                self._since[name] = value

    def _put_back(self, paths: list[Path]) -> None:
        """What its author saved and handed in wins over what training here would save."""
        for path in sorted(paths):
            if digest_of(self._folder / path) != digest_of(self._originals / path):
                copy_files([self._originals / path], self._originals, self._folder)
                self._remark(f"the code changed {path}, and the one that was handed in is kept")

    def save_the_bot(self) -> bool:
        if (bot := self._bot()) is None:
            self._remark("It defines no subclass of arena.Agent")
            return False
        own = {
            k: v for k, v in self._space.items() if k not in self._given or v is not self._given[k]
        }
        cells = (parsed(self._shell.transform_cell(source)) for source in self._sources)
        code = ast.Module([each for cell in cells if cell for each in cell.body], [])
        try:
            save(bot, self._space, own, code, self._folder, self._home, self._remark)
        except Exception as error:
            self._remark(f"Its bot cannot be saved: {one_line(error)}")
            return False
        return True

    def _bot(self) -> Any:
        """The latest class, or the instance of it that the notebook keeps, which may be trained."""
        kept = {k: v for k, v in self._since.items() if self._space.get(k) is v}
        found = [k if isinstance(k, type) else type(k) for k in kept.values()]
        defined = [k for k in kept.values() if isinstance(k, type) and k.__module__ == "__main__"]
        classes = defined or [k for k in found if self._is_written(k)] or self._in_written_files()
        if not (classes := list(dict.fromkeys(classes))):
            return None
        *others, latest = classes
        if others:
            names = ", ".join(each.__name__ for each in others)
            self._remark(f"The latest of its bots plays: {latest.__name__}, and not {names}")
        instances = [name for name, value in kept.items() if type(value) is latest]
        if not instances:
            if stale := [k for k, v in kept.items() if type(v).__name__ == latest.__name__]:
                self._remark(
                    f"A new {latest.__name__} plays, as `{stale[-1]}` is of an older class"
                )
            return latest
        name = sorted(instances, key=USUAL_NAMES.__contains__)[-1]
        self._remark(f"The {latest.__name__} that plays is the one in `{name}`")
        if reset := _set_up_anew(kept[name]):
            self._remark(f"Its `setup` runs again and sets {reset}, which may undo its training")
        return kept[name]

    def _is_written(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        return kind.__module__ == "__main__" or Path(file or "/").is_relative_to(self._folder)

    def _in_written_files(self) -> list[type]:
        """The bots of a file that `%%writefile` wrote, and that no cell imported."""
        paths = {*self._home.glob("*.py")} - {self._folder / each for each in self._handed_in}
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
            if outline_of(path).acts:
                values = vars(import_module(path.stem)).values()
                return [
                    k
                    for k in values
                    if isinstance(k, type) and _is_a_bot(k) and self._is_written(k)
                ]
        return []


def _set_up_anew(bot: Any) -> str:
    """The names of the attributes that it holds and that its `setup` assigns."""
    setups = (vars(kind).get("setup") for kind in type(bot).__mro__)
    steps = (k for each in setups if isinstance(each, FunctionType) for k in get_instructions(each))
    assigned = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    held = {name for name, value in vars(bot).items() if not isinstance(value, int | None)}
    return ", ".join(f"`{name}`" for name in sorted(assigned & held - {"game", "rng"}))


def _is_a_bot(value: Any) -> bool:
    """Whether it is an agent, or a class of agents, that has a way to choose its moves."""
    kind = value if isinstance(value, type) else type(value)
    methods = {RecurrentPolicy: "step", Policy: "probabilities", Agent: "act"}
    bases = [base for base in methods if issubclass(kind, base)]
    return any(getattr(kind, methods[k]) is not getattr(k, methods[k]) for k in bases[:1])
