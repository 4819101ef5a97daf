"""Keep the referee and a quick entrant on one core, where the system allows it.

They never run at the same time, and waking another core for each move costs more than the move.
"""

import contextlib
import ctypes
import os

from arena.hosting.processes.descendants import children_of, threads_of
from arena.support.platforms import IS_LINUX

if IS_LINUX:
    _ALLOWED = os.sched_getaffinity(0)
    _current_core = ctypes.CDLL(None).sched_getcpu


def share_core(*pids: int) -> None:
    if IS_LINUX:
        with contextlib.suppress(OSError, ValueError):
            core = {_current_core()}
            for each in (0, *pids):
                os.sched_setaffinity(each, core)


def release_core(*pids: int) -> None:
    """For this thread, and for those of an entrant and its descendants, which inherit it."""
    if IS_LINUX:
        processes, threads = list(pids), [0]
        for process in processes:
            processes += children_of(process)
            threads += threads_of(process)
        for thread in threads:
            with contextlib.suppress(OSError):
                os.sched_setaffinity(thread, _ALLOWED)
