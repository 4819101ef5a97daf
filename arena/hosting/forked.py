"""An entrant in processes of its own, which are shown its observations and nothing else."""

import contextlib
import pickle
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.core.arrays import BoolArray, FloatArray
from arena.core.exact_backend import ExactBackend
from arena.core.observation import Observation, ObservationBatch
from arena.hosting.channel import Kind
from arena.hosting.contract import Connection, Fault, Host, HostedAgent
from arena.hosting.processes import ForkServer, Log, Process, garbled
from arena.hosting.wire import pack
from arena.loading.sources import Source
from arena_kernels.sampling.distributions import legal_probabilities

if TYPE_CHECKING:
    from arena.hosting.hosts import Hosts


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise Fault("startup", fault.cause) from None


class ForkedHost(Host):
    _is_policy: bool | None

    def __init__(self, source: Source, label: str, hosts: "Hosts") -> None:
        assert hosts.lineup.limits is not None
        self._source, self.limits = source, hosts.lineup.limits
        server = ForkServer(hosts.game.loaded_from, hosts.folder)
        self._game_server = hosts.shared.setdefault(ForkServer, server)
        # Another process may have started it already.
        self._is_policy, self.failure = hosts.lineup.findings.get(label, (None, ""))
        self._server: Process | None = None
        self._log: Log | None = None
        self._printed = bytearray()
        with contextlib.suppress(Fault):
            self.load()

    def load(self) -> Process:
        """The entrant's own fork server, with its code imported."""
        if not self.failure and not (self._server and self._server.alive):
            self._log = self._log or Log(self._printed)
            source, memory = pickle.dumps(self._source), self.limits.memory
            self._server = Process(self._game_server, source, self._log, memory)
            try:
                self._server.call(None, None, self.limits.startup_time)
            except Fault as fault:
                self.failure = fault.cause + " to import" * (fault.status == "timeout")
                self.close()
        if self.failure or self._server is None:
            raise Fault("startup", self.failure)
        return self._server

    def new_worker(self) -> Process:
        server, memory = self.load(), self.limits.memory
        assert self._log is not None
        return Process(server, memory, self._log, memory)

    def is_policy(self) -> bool:
        if self._is_policy is None:
            with contextlib.closing(self.connect()) as connection:
                try:
                    self._is_policy = connection.probe()
                except Fault as fault:
                    self._is_policy, self.failure = False, fault.cause
        return self._is_policy

    def strategy(self, backend: ExactBackend) -> FloatArray:
        seconds = self.limits.startup_time + self.limits.move_time
        with contextlib.closing(self.connect()) as connection:
            reply = connection.call(Kind.STRATEGY, None, seconds)
        strategy = np.frombuffer(reply) if len(reply) == 8 * backend.num_slots else None
        if strategy is None or not backend.is_strategy(strategy):
            raise garbled()
        return strategy

    def connect(self) -> "ForkedConnection":
        return ForkedConnection(self)

    def take_printed(self) -> bytes:
        if self._log:
            self._log.drain()
        printed = bytes(self._printed)
        self._printed.clear()
        return printed

    def close(self) -> None:
        if self._server:
            self._server.end()
        if self._log:
            self._log.close()
        self._server = self._log = None


class ForkedConnection(Connection):
    """One process, which is replaced if it dies."""

    def __init__(self, host: ForkedHost) -> None:
        self._host = host
        self._process: Process | None = None
        self._probed = False

    def call(self, kind: int, request: Any, seconds: float) -> bytes:
        if not (self._process and self._process.alive):
            self._process = self._host.new_worker()
        return self._process.call(kind, request, seconds)

    def probe(self) -> bool:
        with _starting():
            self._probed = self.call(Kind.PROBE, None, self._host.limits.startup_time) == b"\1"
        return self._probed

    def spawn(self, seat: int, seed: int) -> HostedAgent:
        with _starting():
            flags = self.call(Kind.START, (seat, seed), self._host.limits.startup_time)
            if len(flags) != 2:
                raise garbled()
        assert self._process is not None
        self._process.share_core()
        return ForkedAgent(self._process, self._host.limits.move_time, *map(bool, flags))

    def ask(self, batch: ObservationBatch) -> FloatArray:
        """A batch has the time of one move. The referee asks one by one if that is too little."""
        if not (self._probed and self._process and self._process.alive):
            self.probe()
        reply = self.call(Kind.ASK, list(map(pack, batch)), self._host.limits.move_time)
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
    def __init__(self, process: Process, seconds: float, resets: bool, finishes: bool) -> None:
        self._call, self._seconds, self._resets = process.call, seconds, resets
        self.act = self._asker = process.asker(seconds)
        self.finishes = finishes

    def reset(self, game: int) -> None:
        if self._resets:
            self._call(Kind.RESET, game, self._seconds)
        else:  # nothing of the entrant's runs, so the reset goes out with the next request
            self._asker.new_game = game

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        request = self._asker.new_game, pack(observation), tuple(map(float, returns))
        self._asker.new_game = None
        self._call(Kind.FINISH, request, self._seconds)
