"""Start, question and end the processes of `nursery.py`, under limits on time and memory."""

import contextlib
import json
import marshal
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil

from arena.hosting.channel import CHUNK, Channel, Kind
from arena.hosting.contract import STATUSES, Fault
from arena.hosting.cores import release_core, share_core
from arena.hosting.sitter import over_memory
from arena_kernels.errors import ArenaError

LOG_BYTES = 1_000_000
CHECK_SECONDS = 0.05  # how often the memory of a process that is slow to answer is looked at
SERVICE_SECONDS = 60  # for a fork or a kill, which run none of an entrant's code
BOOTSTRAP = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from arena.hosting.nursery import main; main(int(sys.argv[2]), sys.argv[3])"
)


class Log:
    """What one entrant prints. Past the cap it is still read, so that printing never blocks."""

    def __init__(self) -> None:
        self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self.text = bytearray()
        self._room = LOG_BYTES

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
    """One of an entrant's processes. A call that breaches a limit ends it, and is a fatal Fault."""

    def __init__(
        self, parent: "Process | Nursery", argument: Any, log: Log, memory: int, *, own_log: bool
    ) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                files = [theirs.fileno(), log.writer] if own_log else [theirs.fileno()]
                self._pid = parent.service(Kind.FORK, argument, files)
            except BaseException:
                ours.close()
                raise
        # Most replies come at once, and a plain read is the cheapest way to wait for those.
        for option, time_value in (
            (socket.SO_RCVTIMEO, (0, 1_000)),
            (socket.SO_SNDTIMEO, (SERVICE_SECONDS, 0)),
        ):
            ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", *time_value))
        self._parent, self._log, self._memory = parent, log, memory
        self._channel = Channel(ours)
        self._poll = select.poll()
        self._poll.register(ours, select.POLLIN)
        self._poll.register(log.reader, select.POLLIN)
        self._descriptor = ours.fileno()
        self._sharing = False
        self.alive = True

    def call(self, kind: int | None, request: Any, seconds: float, files: Any = ()) -> bytes:
        """Send a request, if there is one, and wait for the reply."""
        self._seconds, self._asked_at = seconds, time.monotonic()
        try:
            try:
                if kind is not None:
                    self._channel.send(kind, marshal.dumps(request), files)
                outcome, reply = self._channel.receive(self._wait)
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

    def service(self, kind: int, request: Any, files: Any = ()) -> int:
        return int(self.call(kind, request, SERVICE_SECONDS, files))

    def keep_close(self) -> None:
        """Share a core until a reply is slow, so that sharing never costs an entrant its time."""
        self._sharing = True
        share_core(self._pid)

    def _let_go(self) -> None:
        if self._sharing:
            self._sharing = False
            release_core(self._pid)

    def _wait(self) -> None:
        self._let_go()
        deadline, check_at = self._asked_at + self._seconds, time.monotonic() + CHECK_SECONDS
        while True:
            left = min(deadline, check_at) - time.monotonic()
            for descriptor, _ in self._poll.poll(max(left, 0) * 1_000):
                if descriptor == self._descriptor:
                    return
                self._log.drain()
            now = time.monotonic()
            if now >= deadline:
                raise Fault("timeout", f"took more than its {self._seconds:g} s")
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
        self._let_go()
        try:
            with contextlib.suppress(Fault):
                if self._parent.alive:
                    return self._parent.service(Kind.END, self._pid)
            with contextlib.suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
            return 0
        finally:
            self._channel.socket.close()


def garbled() -> Fault:
    return Fault("crash", "wrote on its channel to the referee")


def _ending(code: int) -> str:
    if code < 0:
        return f"its process was ended by a signal: {signal.strsignal(-code)}"
    return f"its process exited with status {code}"


class Nursery:
    """The process that all entrants' processes are forked from. It starts when first needed."""

    def __init__(self, address: str, folder: Path | None) -> None:
        self._address, self._folder = address, folder
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def alive(self) -> bool:
        return self._process is not None

    def service(self, kind: int, request: Any, files: Any = ()) -> int:
        try:
            if self._process is None:
                self._start()
            self._channel.send(kind, marshal.dumps(request), files)
            return int(self._channel.receive()[1])
        except (EOFError, ConnectionError):
            self.close()
            raise OSError("the process that starts entrants has died") from None

    def _start(self) -> None:
        if os.name != "posix":
            raise ArenaError("isolating entrants needs Linux or macOS. Use --in-process.")
        ours, theirs = socket.socketpair()
        path = json.dumps([str(Path(entry).absolute()) for entry in sys.path])
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", BOOTSTRAP, path, str(theirs.fileno()), self._address],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd=self._folder,
                env={"OMP_NUM_THREADS": "1", **os.environ},
                start_new_session=True,
            )
        self._channel = Channel(ours)
        self._channel.receive()

    def close(self) -> None:
        if self._process:
            self._channel.socket.close()
            self._process.wait()
            self._process = None
