"""The fork servers that isolated entrants' processes come from. None of them ever holds a deal.

The first is a fresh interpreter with the game loaded. It forks a second fork server for each
entrant, which imports that entrant's code and forks an agent worker for each connection. Each
process leads a process group of its own, and ends its children when its channel closes.
"""

import contextlib
import ctypes
import gc
import marshal
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import psutil

from arena.core.errors import one_line
from arena.core.games import Game
from arena.hosting.agent_worker import AgentWorker
from arena.hosting.channel import Channel, Kind
from arena.hosting.in_process import InProcessHost
from arena.loading.games import load_again
from arena.loading.sources import CodeSource
from arena.loading.user_code import share_neighbours
from arena_kernels.errors import ArenaError

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 0.5


def main(
    descriptor: int,
) -> None:
    if sys.platform == "linux":  # then even a process that leaves its group stays our descendant
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    channel = Channel(descriptor, descriptor)
    game = load_again(pickle.load(sys.stdin.buffer))
    gc.freeze()  # or collections would make each fork copy all its pages
    _serve_forks(channel, partial(_serve_entrant, game))
    # The entrants' fork servers have lost their channels too, and are ending their workers.
    deadline = time.monotonic() + GRACE_SECONDS
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()
    os._exit(0)


def _serve_entrant(game: Game, channel: Channel, pickled: bytes) -> None:
    source = pickle.loads(pickled)
    try:
        host = InProcessHost(source, game)
    except ArenaError as error:
        channel.send(Kind.MISTAKE, one_line(error).encode(errors="replace"))
        return
    if host.error:
        traceback.print_exception(host.error)
        channel.send(Kind.FAULT, f"startup {host.failure}".encode(errors="replace"))
        return
    if isinstance(source, CodeSource) and source.location.path:
        share_neighbours(source.location.path)
    gc.freeze()
    workers = _serve_forks(channel, lambda own, memory: AgentWorker(host, game, memory).serve(own))
    for pid in workers:
        _end(pid)


def _serve_forks(channel: Channel, serve: Callable[[Channel, Any], None]) -> set[int]:
    """Report ready, then fork and end children until the channel closes. Returns those left."""
    children = set()
    with contextlib.suppress(EOFError, ConnectionError):
        channel.send(Kind.DONE)
        while True:
            kind, payload, files = channel.receive_with_files()
            if kind == Kind.FORK:
                answer = _fork(channel, files, serve, marshal.loads(payload))
                children.add(answer)
            else:
                children.remove(pid := marshal.loads(payload))
                answer = _end(pid)
            channel.send(Kind.DONE, str(answer).encode())
    return children


def _fork(
    parents: Channel, files: list[int], serve: Callable[[Channel, Any], None], argument: Any
) -> int:
    """`files` are the two ends of the child's channel, and a pipe for all that it prints."""
    reader, writer, log = files
    pid = os.fork()
    if pid:
        with contextlib.suppress(OSError):  # it has done so itself, or died
            os.setpgid(pid, pid)
        for file in files:
            os.close(file)
        return pid
    try:
        os.setpgid(0, 0)
        parents.close()
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        serve(Channel(reader, writer), argument)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end(pid: int) -> int:
    """Kill a child's process group. Returns its exit code, or minus the signal that ended it."""
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)  # in case it left its group
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return 0
