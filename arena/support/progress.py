"""Progress bars and notices. Both go to standard error, so results can be piped."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta

from arena.support.text import printable

log = logging.getLogger("arena")
FIRST_LINE_SECONDS = 10
FIRST_HEARTBEAT_SECONDS = 30
MOST_SECONDS_BETWEEN_LINES = 60
_bars: list[str] = []  # the titles of those that are open


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Callable[[float, str], None]]:
    """Show progress through `show(done, remark)`: a bar, or plain lines without a terminal."""
    _bars.append(title)
    try:
        with (_drawn_bar if sys.stderr.isatty() else _progress_lines)(title, total) as show:
            yield show
    finally:
        _bars.remove(title)


@contextmanager
def _drawn_bar(title: str, total: float) -> Iterator[Callable[[float, str], None]]:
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
    latest = 0.0, ""

    def show(done: float, remark: str) -> None:
        nonlocal latest
        latest = done, remark

    def line(elapsed: timedelta) -> str:
        done, remark = latest
        share = min(done / total, 1) if total else 0
        text = f"{title}: {int(100 * share)}% after {elapsed}"
        return f"{text}, {remark.strip()}" if remark.strip() else text

    with _repeating(line, FIRST_LINE_SECONDS):
        yield show


def waiting(what: str) -> AbstractContextManager[None]:
    """A context that says what is being waited for, if the wait is long."""
    return _repeating(lambda elapsed: f"Waiting {elapsed} so far for {what}", FIRST_LINE_SECONDS)


def heartbeat(title: str) -> AbstractContextManager[None]:
    """A context that says a command is still working, whenever no progress bar is open."""

    def line(elapsed: timedelta) -> str:
        return "" if _bars else f"{title}: still working after {elapsed}"

    return _repeating(line, FIRST_HEARTBEAT_SECONDS)


@contextmanager
def _repeating(line: Callable[[timedelta], str], first_pause: float) -> Iterator[None]:
    """Print `line` at growing intervals, from a thread, so that a long step delays none."""
    started, ended = time.monotonic(), threading.Event()

    def write_lines() -> None:
        pause = first_pause
        while not ended.wait(pause):
            if text := line(timedelta(seconds=round(time.monotonic() - started))):
                with suppress(OSError):  # a log that cannot be written stops no work
                    print(printable(text), file=sys.stderr, flush=True)
            pause = min(2 * pause, MOST_SECONDS_BETWEEN_LINES)

    writer = threading.Thread(target=write_lines, daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()
