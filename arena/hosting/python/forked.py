"""An entrant in processes of its own, which are shown its observations and nothing else."""

import contextlib
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arena.core.actions import JsonAction
from arena.core.exact_backend import ExactBackend
from arena.core.observation import Observation, ObservationBatch
from arena.games.game import Game
from arena.hosting.connections.clock import ClockedAgent
from arena.hosting.connections.contract import A_DAY, Connection, Fault, Host, HostedAgent
from arena.hosting.connections.lineup import Finding, HostContext
from arena.hosting.processes.logs import Log
from arena.hosting.processes.system_limits import naming_the_limit
from arena.hosting.python.channel import Kind
from arena.hosting.python.first_server import ForkServer
from arena.hosting.python.worker_process import Process, garbled
from arena.hosting.sandbox.views import python_view
from arena.loading.outlines import outline_of
from arena.loading.own_files import named_by, working_folder
from arena.loading.recording import Use, read_uses
from arena.loading.sources import CodeSource, IsATrainer, Source
from arena.support.arrays import BoolArray, FloatArray
from arena.support.files import temporary_root
from arena_kernels.errors import ArenaError
from arena_kernels.sampling.distributions import legal_probabilities

DIGEST_SECONDS = 60  # an agent may hold large tables


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise Fault("startup", fault.cause) from None


def _working_folder(source: Source) -> Path | None:
    if isinstance(source, CodeSource) and source.lenient and source.location.path:
        return working_folder(source.location.path, source.owns_folder)
    return None


def _slow_libraries(source: Source) -> tuple[str, ...]:
    """Those of our own dependencies that it imports, and that take seconds to."""
    code = (*source.files.code, *source.files.own) if source.files else ()
    code += tuple(named_by(code[0])) if code else ()
    uses_torch = any("torch" in outline_of(path).imports for path in code if path.suffix == ".py")
    return ("torch",) if uses_torch else ()


def _new_record() -> str:
    descriptor, name = tempfile.mkstemp(dir=temporary_root())
    os.close(descriptor)
    return name


class ForkedHost(Host):
    _is_policy: bool | None
    can_overlap = True

    def __init__(self, source: Source, label: str, hosts: HostContext) -> None:
        assert hosts.lineup.limits is not None
        self._source, self.limits = source, hosts.lineup.limits
        self.game = hosts.game
        control, sandboxed = hosts.lineup.control, self.limits.sandbox
        self.control = control if control and control.has_clock else None
        self._pauses = bool(self.limits.clock)  # between moves; a game's own rules do not ask it
        self._view = python_view(source, hosts.game, hosts.private) if sandboxed else None
        self._folder = "" if sandboxed else str(_working_folder(source) or "")
        self._entropy, self._record_read = hosts.lineup.import_entropy, 0
        # A sandbox shows only files that are known already, and nothing from it is trusted.
        self._record = "" if sandboxed else _new_record()
        libraries = _slow_libraries(source) if sandboxed else ()
        server = ForkServer(hosts.game.loaded_from, sandboxed, libraries)
        self._game_server = hosts.shared.setdefault((ForkServer, libraries), server)
        # Another process may have started it already.
        finding = hosts.lineup.findings.get(label, Finding())
        self._is_policy, self.failure, self.gives_strategy, _, self.unseeded = finding
        self._server: Process | None = None
        self._log = Log()
        # Whether its import leaves nothing that a fork would break. In a sandbox, no process with
        # its code may outlive a seating.
        self._forkable = not sandboxed
        self.tree_memory: int | None = None  # MB, if its workers are born with the game's tree
        with contextlib.suppress(Fault):
            self._load()

    def _load(self) -> None:
        """Start the entrant's own fork server, with its code imported."""
        if not self.failure and self._forkable and not (self._server and self._server.alive):
            try:
                self._server = self.with_second_try(partial(self._imported, forks=True))
            except Fault as fault:
                self.failure = fault.cause
                self.close()
        if self.failure:
            raise Fault("startup", self.failure)

    def _imported(self, *, forks: bool) -> Process:
        """A new process that has imported the entrant's code."""
        with naming_the_limit():
            self.tree_memory = self._game_server.prepare()
        memory, uncharged = self.limits.memory, self.tree_memory or 0
        arguments = (None if forks else (memory, uncharged),)
        process = Process(self._game_server, arguments, self._log, memory, forks, self._view)
        process.tree.uncharged, process.pauses = uncharged, self._pauses and not forks
        request = pickle.dumps(self._source), self._folder, self._entropy, self._record
        try:
            remark = process.call(Kind.LOAD, request, self.limits.startup_time)
            if remark == b"trainer":
                cause = (
                    "it is a trainer, which would run outside the sandbox. Enter its checkpoint."
                )
                raise Fault("startup", cause) if self._view else IsATrainer("it is a trainer")
            if forks:
                process.tree.release()  # its workers are watched one by one
                if remark == b"unforkable" or (self._pauses and process.has_children()):
                    self._forkable = False
                    process.end()
        except (Fault, ArenaError) as error:
            process.end()
            if isinstance(error, Fault) and error.status == "timeout":
                raise Fault("startup", f"{error.cause} to import") from None
            raise
        return process

    def new_worker(self) -> Process:
        try:
            return self._new_worker()
        except Fault as fault:
            if not fault.fatal:
                raise
        return self._new_worker()  # its fork server may have been killed while it was idle

    def _new_worker(self) -> Process:
        self._load()
        if not self._forkable:
            return self._imported(forks=False)
        assert self._server is not None
        memory, uncharged = self.limits.memory, self._server.tree.uncharged
        worker = Process(self._server, (memory, uncharged), self._log, memory)
        worker.tree.uncharged, worker.pauses = uncharged, self._pauses
        return worker

    def is_policy(self) -> bool:
        if self._is_policy is None:
            with contextlib.closing(self.connect()) as connection:
                try:
                    self._is_policy = connection.probe()
                except Fault as fault:
                    self._is_policy, self.failure = False, fault.cause
                if not (self.failure or self.gives_strategy):
                    with contextlib.suppress(Fault):  # a second import is not the entrant's doing
                        reply = connection.call(Kind.GENERATORS, None, self.limits.startup_time)
                        self.unseeded = reply.decode(errors="replace")
            self._game_server.wants_tree |= self._is_policy or self.gives_strategy
        return self._is_policy

    def has_strategy(self) -> bool:
        return self.is_policy() or self.gives_strategy

    def strategy(self, backend: ExactBackend) -> FloatArray:
        with contextlib.closing(self.connect()) as connection:
            connection.build_tree()
            strategy = backend.collect(self._answers(connection, backend.num_slots - 1))
        if not backend.is_strategy(strategy):
            raise garbled()
        return strategy

    def _answers(self, connection: "ForkedConnection", slots: int) -> Iterator[FloatArray]:
        """Each chunk has the time of a start and a move."""
        seconds = self.limits.startup_time + self.limits.call_time
        while slots:
            reply = connection.call(Kind.STRATEGY, None, seconds)
            if len(reply) % 8 or not 0 < len(reply) <= 8 * slots:
                raise garbled()
            slots -= len(reply) // 8
            yield np.frombuffer(reply)

    def connect(self) -> "ForkedConnection":
        return ForkedConnection(self)

    def take_printed(self) -> bytes:
        return self._log.take()

    def take_uses(self) -> list[Use]:
        if not self._record:
            return []
        with Path(self._record).open("rb") as file:
            file.seek(self._record_read)
            lines = b"".join(file.read().rpartition(b"\n")[:2])
        self._record_read += len(lines)
        return read_uses(lines)

    def close(self) -> None:
        if self._server:
            self._server.end()
        self._log.close()
        self._server = None


class ForkedConnection(Connection):
    """One process, which is replaced if it dies."""

    def __init__(self, host: ForkedHost) -> None:
        self._host = host
        self._process: Process | None = None
        self._probed = self._has_lived = False

    def _worker(self) -> Process:
        if not (self._process and self._process.alive):
            self._process = self._host.new_worker()
        return self._process

    def call(self, kind: int, request: Any, seconds: float) -> bytes:
        return self._worker().call(kind, request, seconds)

    def _drop_a_dead_worker(self) -> None:
        """Between lives. One that was killed while it was idle has lost no game.

        A sandbox that has files in it is replaced too.
        """
        if (process := self._process) and process.alive:
            used = self._has_lived and process.sandbox and not process.sandbox.is_untouched()
            if used or process.has_exited():
                process.end()
        self._has_lived = True

    def build_tree(self) -> None:
        """Under none of the entrant's limits, unless the worker was born with it."""
        worker = self._worker()
        if self._host.tree_memory is None and not worker.sandbox:
            worker.tree.uncharged = sys.maxsize
            reply = worker.call(Kind.TREE, None, A_DAY)
            if not reply.isdigit():
                raise garbled()
            worker.tree.uncharged = int(reply)

    def _start(self, kind: int, request: Any, count: int) -> bytes:
        """Have the entrant constructed. The reply is `count` flags."""

        def start() -> bytes:
            worker = self._worker()
            worker.release_core()  # a constructor may count the cores, or start a pool
            return worker.call(kind, request, self._host.limits.startup_time)

        with _starting():
            if len(flags := self._host.with_second_try(start)) != count:
                raise garbled()
        self._host.gets_second_try = True
        return flags

    def probe(self) -> bool:
        host, flags = self._host, map(bool, self._start(Kind.PROBE, None, 4))
        self._probed, host.gives_strategy, host.independent_games, host.responds = flags
        return self._probed

    def spawn(self, seat: int, seed: int) -> HostedAgent:
        self._drop_a_dead_worker()
        host, limits, control = self._host, self._host.limits, self._host.control
        life = seat, seed, host.has_strategy() and not host.is_inconsistent, host.unseeded
        flags, worker = self._start(Kind.START, (*life, limits.call_time), 2), self._worker()
        agent = ForkedAgent(worker, limits.call_time, host.game, *map(bool, flags))
        if control:
            return ClockedAgent(agent, control)
        worker.share_core()
        return agent

    def ask(self, batch: ObservationBatch) -> FloatArray:
        """A batch has the time of one move. The referee asks one by one if that is too little."""
        process = self._process
        if process and process.alive and process.has_exited():  # it was killed while it was idle
            process.end()
        if not (self._probed and process and process.alive):
            self.probe()
        reply = self.call(Kind.ASK, self._worker().show(*batch), self._host.limits.call_time)
        return _probabilities(reply, batch.legal)

    def close(self) -> None:
        if self._process:
            self._process.end()


def _probabilities(reply: bytes, legal: BoolArray) -> FloatArray:
    """The worker has checked these, but the entrant's code could have changed its reply."""
    if len(reply) != 8 * np.count_nonzero(legal):
        raise garbled()
    rows = np.zeros(legal.shape)
    rows[legal] = probabilities = np.frombuffer(reply)
    if legal_probabilities(rows, legal)[1] >= 0:
        raise garbled()
    return probabilities


class ForkedAgent(HostedAgent):
    def __init__(
        self, process: Process, seconds: float, game: Game, resets: bool, finishes: bool
    ) -> None:
        self._process, self._call = process, process.call
        self._seconds, self._resets = seconds, resets
        self._asker = process.asker(seconds, game)
        self.act = self._open_act if game.has_open_actions else self._asker
        self.finishes = finishes

    def reset(self, game: int) -> None:
        if self._resets:
            self._call(Kind.RESET, game, self._seconds)
        else:  # nothing of the entrant's runs, so the reset goes out with the next request
            self._asker.new_game = game

    def _request(self, observation: Observation, extra: object) -> tuple[object, ...]:
        new_game, self._asker.new_game = self._asker.new_game, None
        return new_game, *self._process.show(observation), extra

    def _open_act(self, observation: Observation) -> JsonAction:
        return JsonAction(self._call(Kind.ACT, self._request(observation, None), self._seconds))

    def timed_act(self, observation: Observation, seconds: float) -> tuple[Any, float]:
        reply = self._call(Kind.TIMED_ACT, self._request(observation, seconds), seconds)
        is_open = observation._legal is None
        action = JsonAction(reply) if is_open else int.from_bytes(reply[:4], "little")
        return action, self._process.seconds

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        request = self._request(observation, tuple(map(float, returns)))
        self._call(Kind.FINISH, request, self._seconds)

    def state_digest(self, after_reset: bool) -> bytes | None:
        return self._call(Kind.STATE, after_reset, max(self._seconds, DIGEST_SECONDS)) or None
