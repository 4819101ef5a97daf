"""Start, call and end the processes of `fork_server.py`, under limits on time and memory."""

import contextlib
import json
import marshal
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from arena.core.games import Origin
from arena.hosting import cpu_affinity
from arena.hosting.agent_worker import over_memory
from arena.hosting.channel import CHUNK, Channel, Kind
from arena.hosting.contract import STATUSES, Fault
from arena.hosting.wire import pack
from arena_kernels.errors import ArenaError
from arena_kernels.exchange import Asker

LOG_BYTES = 1_000_000
CHECK_SECONDS = 0.05  # how often the memory of a process that is slow to answer is looked at
SERVICE_SECONDS = 60  # for a fork or a kill, which run none of an entrant's code
BOOTSTRAP = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from arena.hosting.fork_server import main; main(int(sys.argv[2]))"
)


class Log:
    """What one entrant prints. Past the cap it is still read, so that printing never blocks."""

    def __init__(self, text: bytearray) -> None:
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self.text, self._room = text, LOG_BYTES

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            data = os.read(self.reader, CHUNK)[: self._room]
            self.text += data
            self._room -= len(data)

    def close(self) -> None:
        self.drain()
        os.close(self.reader)
        os.close(self.writer)


class Process:
    """One of an entrant's processes. A call that breaches a limit ends it, and is a fatal Fault.

    It is the entrant's fork server if its parent is the `ForkServer`, and else an agent worker.
    """

    def __init__(
        self, parent: "Process | ForkServer", argument: Any, log: Log, memory: int
    ) -> None:
        if isinstance(parent, ForkServer):
            near, far = (end.detach() for end in socket.socketpair())
            self._channel, theirs = Channel(near, near), Channel(far, far)
        else:
            requests, replies = os.pipe(), os.pipe()
            self._channel = Channel(replies[0], requests[1])
            theirs = Channel(requests[0], replies[1])
        with contextlib.closing(theirs):
            try:
                files = [theirs.reader, theirs.writer, log.writer]
                self._pid = parent.service(Kind.FORK, argument, files)
            except BaseException:
                self._channel.close()
                raise
        os.set_blocking(self._channel.reader, False)
        os.set_blocking(self._channel.writer, False)
        self._parent, self._log, self._memory = parent, log, memory
        self._sharing = False
        self.alive = True

    def call(
        self,
        kind: int | None,
        request: Any,
        seconds: float,
        files: Sequence[int] = (),
        start: bytes = b"",
    ) -> bytes:
        """Send a request, if there is one, and wait for the reply, of which `start` is here."""
        channel, wait = self._channel, partial(self._wait, time.monotonic(), seconds)
        try:
            try:
                if kind in (Kind.FORK, Kind.END):
                    channel.send_with_files(kind, marshal.dumps(request), files)
                elif kind is not None:
                    room = partial(wait, channel.writer, select.POLLOUT)
                    channel.send(kind, marshal.dumps(request), room)
                outcome, reply = channel.receive(
                    start, partial(wait, channel.reader, select.POLLIN)
                )
            except (EOFError, OSError):
                raise Fault("crash", _ending(self.end())) from None
            if outcome == Kind.DONE:
                return reply
            text = reply.decode(errors="replace")[:1_000]
            if outcome == Kind.MISTAKE:
                raise ArenaError(text)
            status, _, cause = text.partition(" ")
            raise Fault(status, cause) if status in STATUSES else garbled()
        except Fault as fault:
            if fault.fatal:
                self.end()
            raise

    def asker(self, seconds: float) -> Asker:
        """A quicker `call` for moves. It must not be used once the process has ended."""

        def slowly(request: Any, start: bytes) -> bytes:
            self._release_core()
            return self.call(None if request is None else Kind.ACT, request, seconds, (), start)

        return Asker(self._channel.reader, self._channel.writer, Kind.ACT, Kind.DONE, pack, slowly)

    def service(self, kind: int, request: Any, files: Sequence[int] = ()) -> int:
        return int(self.call(kind, request, SERVICE_SECONDS, files))

    def share_core(self) -> None:
        """Share a core until a reply is slow, so that sharing never costs an entrant its time."""
        self._sharing = True
        cpu_affinity.share_core(self._pid)

    def _release_core(self) -> None:
        if self._sharing:
            self._sharing = False
            cpu_affinity.release_core(self._pid)

    def _wait(self, since: float, seconds: float, descriptor: int, event: int) -> None:
        poll = select.poll()
        poll.register(descriptor, event)
        if poll.poll(1):
            return
        self._release_core()
        poll.register(self._log.reader, select.POLLIN)
        deadline, check_at = since + seconds, time.monotonic() + CHECK_SECONDS
        while True:
            left = min(deadline, check_at) - time.monotonic()
            for ready, _ in poll.poll(max(left, 0) * 1_000):
                if ready == descriptor:
                    return
                self._log.drain()
            now = time.monotonic()
            if now >= deadline:
                raise Fault("timeout", f"took more than its {seconds:g} s")
            if now >= check_at:
                check_at = now + CHECK_SECONDS
                with contextlib.suppress(psutil.Error):
                    if psutil.Process(self._pid).memory_info().rss > self._memory * 2**20:
                        raise over_memory(self._memory)

    def end(self) -> int:
        """Kill it with its process group, and return how it ended."""
        if not self.alive:
            return 0
        self.alive = False
        self._release_core()
        try:
            with contextlib.suppress(Fault):
                if self._parent.alive:
                    return self._parent.service(Kind.END, self._pid)
            with contextlib.suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
            return 0
        finally:
            self._channel.close()


def garbled() -> Fault:
    return Fault("crash", "wrote on its channel to the referee")


def _ending(code: int) -> str:
    if code < 0:
        return f"its process was ended by a signal: {signal.strsignal(-code)}"
    return f"its process exited with status {code}"


class ForkServer:
    """The first fork server, which all entrants' processes come from. It starts on first use."""

    def __init__(self, origin: Origin, folder: Path | None) -> None:
        self._origin, self._folder = origin, folder
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def alive(self) -> bool:
        return self._process is not None

    def service(self, kind: int, request: Any, files: Sequence[int] = ()) -> int:
        try:
            if self._process is None:
                self._start()
            self._channel.send_with_files(kind, marshal.dumps(request), files)
            return int(self._channel.receive()[1])
        except (EOFError, ConnectionError):
            self.close()
            raise OSError("the process that starts entrants has died") from None

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        path = json.dumps([str(Path(entry).absolute()) for entry in sys.path])
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", BOOTSTRAP, path, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd=self._folder,
                env={"OMP_NUM_THREADS": "1", **os.environ},
                start_new_session=True,
            )
        near = ours.detach()
        self._channel = Channel(near, near)
        assert self._process.stdin is not None
        with self._process.stdin as stdin:
            pickle.dump(self._origin, stdin)
        self._channel.receive()

    def close(self) -> None:
        if self._process:
            self._channel.close()
            self._process.wait()
            self._process = None
