"""Keep the referee and a quick entrant on one core, where the system allows it.

They never run at the same time, and waking another core for each move costs more than the move.
"""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

if sys.platform == "linux":
    _ALLOWED = os.sched_getaffinity(0)
    _current_core = ctypes.CDLL(None).sched_getcpu


def share_core(pid: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):
            core = {_current_core()}
            for each in (0, pid):
                os.sched_setaffinity(each, core)


def release_core(pid: int) -> None:
    """For this thread, and for all of the entrant's."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, _ALLOWED)
            for thread in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), _ALLOWED)
