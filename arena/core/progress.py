"""Progress bars and notices. Both go to standard error, so results can be piped."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from arena.core.text import printable

log = logging.getLogger("arena")
FIRST_LINE_SECONDS = 10
MOST_SECONDS_BETWEEN_LINES = 60


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Callable[[float, str], None]]:
    """Yields `show(done, remark)`. Outside a terminal or a notebook, it is plain lines."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        with _progress_lines(title, total) as show:
            yield show
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("{task.fields[remark]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(printable(title), total=total, remark="")
        yield lambda done, remark: bar.update(task, completed=done, remark=printable(remark))


@contextmanager
def _progress_lines(title: str, total: float) -> Iterator[Callable[[float, str], None]]:
    """A thread writes them, so that they also come while one step takes long."""
    started, ended = time.monotonic(), threading.Event()
    latest = 0.0, ""

    def show(done: float, remark: str) -> None:
        nonlocal latest
        latest = done, remark

    def write_lines() -> None:
        pause = FIRST_LINE_SECONDS
        while not ended.wait(pause):
            done, remark = latest
            share = min(done / total, 1) if total else 0
            elapsed = timedelta(seconds=round(time.monotonic() - started))
            line = f"{title}: {int(100 * share)}% after {elapsed}"
            line += f", {remark.strip()}" if remark.strip() else ""
            with suppress(OSError):  # a log that cannot be written stops no work
                print(printable(line), file=sys.stderr, flush=True)
            pause = min(2 * pause, MOST_SECONDS_BETWEEN_LINES)

    writer = threading.Thread(target=write_lines, daemon=True)
    writer.start()
    try:
        yield show
    finally:
        ended.set()
        writer.join()
