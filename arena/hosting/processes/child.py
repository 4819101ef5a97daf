"""A supervised child process: it is timed, paused and ended, and it dies with its parent."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from arena.hosting.connections.contract import Fault
from arena.hosting.processes import cpu_affinity
from arena.hosting.processes.guardian import guardian
from arena.hosting.processes.logs import Log
from arena.hosting.processes.stopwatch import LOOK_SECONDS, STALL_SECONDS, Stopwatch
from arena.hosting.processes.supervision import ProcessTree
from arena.hosting.processes.system_limits import naming_the_limit
from arena.support.platforms import IS_LINUX

FIXED_HASHES = {"PYTHONHASHSEED": "0"}  # or a set of strings would have a new order in each run


def python_command(module: str, descriptor: int) -> list[str]:
    """The command that calls `module.main(descriptor)` in a new interpreter with our `sys.path`."""
    program = (
        "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
        "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); "
        f"from {module} import main; main({descriptor})"
    )
    return [sys.executable, "-u", "-c", program, *(str(Path(k).absolute()) for k in sys.path)]


class Child(ABC):
    """A process with its descendants. An exchange with it lasts from `begin` to `finish`."""

    pauses = False  # whether it is stopped between exchanges
    seconds = 0.0  # that the last exchange took
    code: int | None = None  # once it has been ended: its exit status, or minus the signal

    def __init__(self, pid: int, tree: ProcessTree) -> None:
        self.pid, self.tree, self.alive = pid, tree, True
        self._stopwatch = Stopwatch(tree.processor_times, tree.scheduled_seconds)
        self._allowed = 0.0
        self._sharing: list[int] = []

    def begin(self, seconds: float) -> None:
        """Start an exchange, which may take this long."""
        self.tree.resume()
        self._allowed = seconds
        self._stopwatch.start()

    def finish(self) -> float:
        """End the exchange, and return the seconds that it took."""
        self.seconds = self._stopwatch.read()
        if self.pauses and self.alive:
            self.tree.pause()
        return self.seconds

    @property
    def time_left(self) -> float:
        return self._allowed - self._stopwatch.read()

    def wait(self, descriptor: int, event: int, log: Log, quick_ms: int = 0) -> None:
        """Wait until the descriptor is ready, or raise a timeout. The log is kept from filling.

        A shared core is given up after `quick_ms`, so that sharing never costs an entrant its time.
        """
        poll = select.poll()
        poll.register(descriptor, event)
        if quick_ms and poll.poll(quick_ms) and self.time_left > 0:
            return
        self.release_core()
        poll.register(log.reader, select.POLLIN)
        while (left := self.time_left) > 0:
            if ready := [each for each, _ in poll.poll(min(left, LOOK_SECONDS) * 1_000)]:
                if descriptor not in ready:
                    log.drain()
                elif self.time_left > -STALL_SECONDS:  # we may have woken a little late
                    return
        raise Fault.timeout(self._allowed)

    def playing_pids(self) -> list[int]:
        """The process that answers, without those that only wrap it."""
        return [self.pid]

    def share_core(self) -> None:
        self._sharing = self.playing_pids()
        cpu_affinity.share_core(*self._sharing)

    def release_core(self) -> None:
        if self._sharing:
            cpu_affinity.release_core(*self._sharing)
            self._sharing = []

    def wait_for_exit(self, seconds: float) -> None:
        """Wait at most this long for it to exit. It is not reaped, so its id stays its own."""
        deadline, pause = time.monotonic() + seconds, 0.0001
        with contextlib.suppress(psutil.Error, ChildProcessError):
            while time.monotonic() < deadline and not self._is_zombie():
                time.sleep(pause := min(1.5 * pause, 0.01))

    def _is_zombie(self) -> bool:
        return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE

    def end(self, seconds: float = 0) -> str:
        """Give it `seconds` to exit, kill what is left, and say how it ended."""
        if self.alive:
            self.alive = False
            self.release_core()
            try:
                if seconds:
                    self.tree.resume()
                    self.wait_for_exit(seconds)
            finally:
                self.tree.release()
                self.code = self._kill_and_reap()
        if (code := self.code or 0) < 0:
            cause = f"its process was ended by signal {-code} ({signal.strsignal(-code)})"
            return self.tree.breach or cause
        return self.tree.breach or f"its process exited with status {code}"

    @abstractmethod
    def _kill_and_reap(self) -> int:
        """Returns the value for `code`."""


class Command(Child):
    """A child that runs a command, in a session of its own. `memory` is its limit in MB."""

    def __init__(self, words: Sequence[str], memory: int | None = None, **options: Any) -> None:
        """The `options` are those of `subprocess.Popen`."""
        cpu_affinity.release_core()  # it would inherit a shared core, and may count its cores
        options["env"] = {**options.get("env", os.environ), **FIXED_HASHES}
        with naming_the_limit():
            guardian.guard(self, [])  # so that a lack of processes shows before the child exists
            try:
                self.process = subprocess.Popen(words, start_new_session=True, **options)
            except BaseException:
                guardian.forget(self)
                raise
        super().__init__(self.process.pid, ProcessTree([self.process.pid], memory, self._guard))
        self._guard([])

    def _guard(self, pids: Sequence[int]) -> None:
        """Its descendants are named one by one, since they may have left its process group."""
        guardian.guard(self, [-self.process.pid, *(k for k in pids if k != self.process.pid)])

    if IS_LINUX:  # a program ends after every life, and this is the quicker

        def _is_zombie(self) -> bool:
            return bool(os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def kill(self) -> None:
        """Kill it with its descendants. Any thread may call this, and one must still call `end`."""
        if self.process.returncode is None:
            self.tree.kill()
            if not self.tree.reaper:
                with contextlib.suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)

    def _kill_and_reap(self) -> int:
        self.kill()
        guardian.forget(self)
        return self.process.wait()
