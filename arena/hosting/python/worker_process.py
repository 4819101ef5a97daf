"""Start, call and end the processes of `fork_server.py`, under limits on time and memory."""

import contextlib
import marshal
import os
import select
import signal
import socket
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

from arena.core.observation import Observation
from arena.games.game import Game
from arena.hosting.connections.contract import STATUSES, Fault
from arena.hosting.processes.child import Child
from arena.hosting.processes.descendants import children_of
from arena.hosting.processes.logs import Log
from arena.hosting.processes.supervision import ProcessTree
from arena.hosting.processes.system_limits import LIMITS, naming_the_limit
from arena.hosting.python.channel import Channel, Kind
from arena.hosting.python.wire import pack
from arena.hosting.sandbox.bubblewrap import EmptySandbox, View
from arena.support.platforms import IS_LINUX
from arena.support.text import printable
from arena_kernels.errors import ArenaError
from arena_kernels.exchange import Asker

SERVICE_SECONDS = 60  # for a fork or a kill, which run none of an entrant's code
STACK_SECONDS = 1  # for a process that is out of time to print where it is
STACK_SIGNAL = signal.SIGUSR2  # makes it do so, and then ends it


class Parent(Protocol):
    def fork(self, arguments: tuple[Any, ...], files: Sequence[int]) -> int: ...
    def end_child(self, pid: int) -> int | None:
        """Returns how it ended, or None if this parent no longer has it."""


class Process(Child):
    """A child that a fork server makes for an entrant, and ends if the referee dies.

    It is the entrant's own fork server if it `forks`, and else an agent worker. A call that
    breaches a limit ends it, and is a fatal Fault.
    """

    _shown: Sequence[Observation] = ()

    def __init__(
        self,
        parent: Parent,
        arguments: tuple[Any, ...],
        log: Log,
        memory: int,
        forks: bool = False,
        view: View | None = None,
    ) -> None:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs, naming_the_limit():
            self.sandbox = sandbox = EmptySandbox(view) if view else None
            if sandbox:
                ours.callback(sandbox.close)
            if forks:
                near, far = (end.detach() for end in socket.socketpair())
                ours.callback(os.close, near)
                theirs.callback(os.close, far)
                self._channel, files = Channel(near, near), [far, far]
            else:
                requests = os.pipe()
                ours.callback(os.close, requests[1])
                theirs.callback(os.close, requests[0])
                replies = os.pipe()
                ours.callback(os.close, replies[0])
                theirs.callback(os.close, replies[1])
                self._channel, files = Channel(replies[0], requests[1]), [requests[0], replies[1]]
            pid = parent.fork(
                (arguments, sandbox.inner_pid if sandbox else 0), [*files, log.writer]
            )
            if pid < 0:
                raise OSError(-pid, os.strerror(-pid))
            ours.pop_all()
        os.set_blocking(self._channel.reader, False)
        os.set_blocking(self._channel.writer, False)
        self._parent, self._log, self._lock = parent, log, threading.Lock()
        super().__init__(pid, ProcessTree([pid, sandbox.pid] if sandbox else [pid], memory))
        if sandbox:
            self.tree.reaper, self.tree.further = sandbox.pid, sandbox.breach

    def call(
        self,
        kind: int | None,
        request: Any,
        seconds: float,
        files: Sequence[int] = (),
        start: bytes = b"",
    ) -> bytes:
        """Send a request, if there is one, and wait for the reply, of which `start` is here."""
        self.begin(seconds)
        channel, wait = self._channel, partial(self.wait, log=self._log, quick_ms=1)
        room = partial(wait, channel.writer, select.POLLOUT)
        try:
            try:
                if kind in (Kind.FORK, Kind.END):
                    channel.send_with_files(kind, marshal.dumps(request), files)
                elif kind is not None:
                    channel.send(kind, marshal.dumps(request), room)
                readable = partial(wait, channel.reader, select.POLLIN)
                outcome, reply = channel.receive(start, readable)
                while outcome == Kind.NAMES:
                    channel.send(Kind.NAMES, marshal.dumps(self._names(reply)), room)
                    outcome, reply = channel.receive(b"", readable)
            except (EOFError, OSError) as error:
                if getattr(error, "errno", None) in LIMITS:
                    raise
                if self.sandbox:  # the process outside it passes on how the inner one ended
                    self.wait_for_exit(STACK_SECONDS)
                raise Fault("crash", self.end()) from None
            self.finish()
            if outcome == Kind.DONE:
                return reply
            if outcome == Kind.MISTAKE:  # a sandboxed entrant cannot stop a run by claiming one
                text = printable(" ".join(reply.decode(errors="replace")[:1_000].split()))
                raise Fault("error", text) if self.sandbox else ArenaError(text)
            line, _, traceback = reply.partition(b"\n")
            self._log.add_traceback(traceback)
            status, _, cause = line.decode(errors="replace")[:1_000].partition(" ")
            raise Fault(status, cause) if status in STATUSES else garbled()
        except Fault as fault:
            if fault.status == "timeout":
                self._ask_for_stacks()
            if fault.fatal:
                self.end()
                if kind not in (Kind.FORK, Kind.END):
                    self._log.add_ending(fault.cause)
            raise

    def show(self, *observations: Observation) -> list[Any]:
        """Pack a request's observations. Until the next, it may ask for their actions' names."""
        self._shown = observations
        return list(map(pack, observations))

    def _names(self, row: bytes) -> tuple[str, ...]:
        shown = {str(number).encode(): each for number, each in enumerate(self._shown)}
        if row not in shown or not callable(names := getattr(shown[row]._source, "names", None)):
            raise garbled()
        return tuple(names())

    def _ask_for_stacks(self) -> None:
        with contextlib.suppress(OSError, Fault):
            os.kill(self.pid, STACK_SIGNAL)
            self.begin(STACK_SECONDS)
            self.wait(self._channel.reader, select.POLLIN, self._log)

    def asker(self, seconds: float, game: Game) -> Asker:
        """A quicker `call` for moves. It must not be used once the process has ended."""

        def slowly(request: Any, start: bytes) -> bytes:
            self.release_core()
            return self.call(None if request is None else Kind.ACT, request, seconds, (), start)

        files = self._channel.reader, self._channel.writer
        kinds = Kind.COMPACT_ACT if game.source_from_bytes else 0, Kind.ACT, Kind.DONE
        return Asker(*files, *kinds, lambda seen: self.show(seen)[0], slowly)

    def fork(self, arguments: tuple[Any, ...], files: Sequence[int]) -> int:
        with self._lock:
            return int(self.call(Kind.FORK, arguments, SERVICE_SECONDS, files))

    def end_child(self, pid: int) -> int | None:
        with self._lock, contextlib.suppress(Fault):
            if self.alive:
                return int(self.call(Kind.END, pid, SERVICE_SECONDS))
        return None

    def has_children(self) -> bool:
        return bool(children_of(self.pid))

    def has_exited(self) -> bool:
        poll = select.poll()
        poll.register(self._channel.reader, select.POLLHUP)
        return bool(poll.poll(0))

    def playing_pids(self) -> list[int]:
        return children_of(self.pid) if self.sandbox else [self.pid]

    def _kill_and_reap(self) -> int:
        if not IS_LINUX:  # only on Linux does its fork server adopt the orphans, and end them
            self.tree.kill()
        try:
            if (code := self._parent.end_child(self.pid)) is None:
                with contextlib.suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            return code or 0
        finally:
            self._channel.close()
            if self.sandbox:
                self.sandbox.close()


def garbled() -> Fault:
    return Fault("crash", "wrote on its channel to the referee")
