"""The processes that an entrant starts. Only Linux lets us adopt and list them cheaply.

They are listed several times in each life of an entrant, so `pathlib`, which is slow, is not used.
"""

import contextlib
import ctypes
import io
import os
import signal
from collections.abc import Container

import psutil

from arena.support.platforms import IS_LINUX

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Then even a process that leaves its group and its parent stays our descendant."""
    if IS_LINUX:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def threads_of(pid: int) -> list[int]:
    """Their ids on Linux. Elsewhere they are only numbered."""
    with contextlib.suppress(OSError, psutil.Error):
        if not IS_LINUX:
            return list(range(psutil.Process(pid).num_threads()))
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208
    return []


def children_of(pid: int) -> list[int]:
    children: list[int] = []
    if not IS_LINUX:
        with contextlib.suppress(psutil.Error):
            children += (child.pid for child in psutil.Process(pid).children())
        return children
    for thread in threads_of(pid):
        place = f"/proc/{pid}/task/{thread}/children"
        with contextlib.suppress(OSError), io.FileIO(place) as file:
            children += map(int, file.readall().split())
    return children


def scheduled_seconds(pid: int) -> dict[int, tuple[float, float]]:
    """For how long each thread has run, and has waited for a core. Only Linux tells."""
    found = {}
    for thread in threads_of(pid) if IS_LINUX else ():
        place = f"/proc/{pid}/task/{thread}/schedstat"
        with contextlib.suppress(OSError, ValueError), io.FileIO(place) as file:
            ran, waited, _ = file.readall().split()
            found[thread] = int(ran) / 1e9, int(waited) / 1e9
    return found


def end_orphans(own: Container[int]) -> None:
    """Kill and reap the children that are not our `own`, and then those that they leave."""
    spared: set[int] = set()
    while orphans := [pid for pid in children_of(os.getpid()) if not (pid in own or pid in spared)]:
        for pid in orphans:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except OSError:
                spared.add(pid)


def reap_zombies() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
