"""A process with all its descendants: list, pause and kill them, and limit their memory."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

import psutil

from arena.hosting.connections.contract import Fault
from arena.hosting.processes.descendants import children_of, scheduled_seconds, threads_of

CHECK_SECONDS = 0.05
CORES = os.cpu_count() or 1

_watched: set["ProcessTree"] = set()
_lock = threading.Lock()  # held during a check, so that no id is used after its process has gone
_watching = False


def over_memory(limit: int) -> Fault:
    return Fault("crash", f"used more than its {limit:,} MB of memory")


class ProcessTree:
    """Some processes and their descendants. With a limit on `memory`, a thread watches them.

    They are killed once they breach a limit, and `breach` then says which. `report` is given their
    ids whenever they have been listed.
    """

    uncharged = 0  # MB that do not count towards `memory`
    reaper = 0  # a root that is never killed: it reaps its child, and then exits
    further: Callable[[int], str] | None = None  # given the number of threads, any other breach

    def __init__(
        self,
        roots: list[int],
        memory: int | None,
        report: Callable[[list[int]], None] | None = None,
    ) -> None:
        global _watching
        self._roots, self._memory, self._report = roots, memory or 0, report
        self._paused: list[int] = []
        self._seen: dict[int, psutil.Process] = {}  # these check that an id is still theirs
        self.breach = ""
        if memory:
            with _lock:
                _watched.add(self)
                if not _watching:
                    _watching = True
                    threading.Thread(target=_watch, daemon=True).start()

    def _walk(self) -> Iterator[int]:
        """Yield their ids. A process's children are listed only after it has been yielded."""
        pids = list(self._roots)
        for pid in pids:
            yield pid
            pids += children_of(pid)

    def pause(self) -> None:
        for pid in self._walk():
            self._paused.append(pid)
            _send(pid, signal.SIGSTOP)
        if self._report:
            self._report(self._paused)

    def resume(self) -> None:
        while self._paused:
            _send(self._paused.pop(), signal.SIGCONT)

    def kill(self) -> None:
        """Kill them all. They are stopped first, so that none starts another."""
        stopped = []
        for pid in self._walk():
            stopped.append(pid)
            _send(pid, signal.SIGSTOP)
        for pid in stopped:
            _send(pid, signal.SIGCONT if pid == self.reaper else signal.SIGKILL)
        for orphan in list(self._seen.values()):
            with contextlib.suppress(psutil.Error):
                orphan.kill()

    def list_processes(self) -> list[int]:
        """Their ids. These are remembered, so that `kill` reaches those orphaned by then."""
        pids = list(self._walk())
        seen = {pid: each for pid, each in list(self._seen.items()) if each.is_running()}
        for pid in set(pids).difference(self._roots, seen):
            with contextlib.suppress(psutil.Error):
                seen[pid] = psutil.Process(pid)
        self._seen = seen
        if self._report:
            self._report([*self._roots, *seen])
        return pids

    def processor_times(self) -> dict[int, float]:
        """The seconds that each thread has computed for, by its id.

        Under 0 is the total for each of the machine's cores, which includes those that have ended.
        """
        times, total = dict[int, float](), 0.0
        for pid in self._walk():
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                total += sum(process.cpu_times()[:4])
                times |= {each.id: each.user_time + each.system_time for each in process.threads()}
        return times | {0: total / CORES}

    def scheduled_seconds(self) -> dict[int, tuple[float, float]]:
        """The seconds that each thread has run for, and has waited for a core, by its id."""
        return {k: times for pid in self._walk() for k, times in scheduled_seconds(pid).items()}

    def release(self) -> None:
        """Stop watching them. Call this before the roots are reaped."""
        with _lock:
            _watched.discard(self)

    def check(self) -> None:
        pids = self.list_processes()
        if self.further:
            self.breach = self.further(sum(len(threads_of(pid)) for pid in pids))
        if not self.breach and _exceeds(pids, (self._memory + self.uncharged) << 20):
            self.breach = over_memory(self._memory).cause
        if self.breach:
            _watched.discard(self)
            self.kill()


def _send(pid: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, number)


def _exceeds(pids: list[int], limit: int) -> bool:
    """Whether they use over `limit` bytes. Shared pages count once, and are slow to find."""
    resident = [_size(pid, "memory_info", "rss") for pid in pids]
    if sum(resident) <= limit or max(resident) > limit:
        return max(resident) > limit
    shares = (_size(pid, "memory_full_info", "pss") for pid in pids)
    # A process can hide its shares, and then all its pages count.
    return sum(share or whole for share, whole in zip(shares, resident, strict=True)) > limit


def _size(pid: int, method: str, field: str) -> int:
    try:
        return int(getattr(getattr(psutil.Process(pid), method)(), field, 0))
    except psutil.Error:
        return 0


def _watch() -> None:
    global _watching
    while True:
        time.sleep(CHECK_SECONDS)
        with _lock:
            for tree in list(_watched):
                tree.check()
            if not _watched:
                _watching = False
                return
