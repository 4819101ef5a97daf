"""An entrant in processes of its own, which are shown its observations and nothing else."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arena.arrays import BoolArray, FloatArray
from arena.hosting.channel import Kind
from arena.hosting.contract import Chair, Fault, Host, Limits, Player
from arena.hosting.processes import Log, Nursery, Process, garbled
from arena.hosting.wire import pack
from arena.loading.sources import Source
from arena.observation import Observation, ObservationBatch
from arena.tree import Tree
from arena_kernels.distributions import legal_probabilities


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise Fault("startup", fault.cause) from None


class IsolatedHost(Host):
    """`is_policy` and `failure` may be what another process has already found out."""

    def __init__(
        self,
        source: Source,
        nursery: Nursery,
        limits: Limits,
        is_policy: bool | None = None,
        failure: str = "",
    ) -> None:
        self._source, self._nursery, self.limits = source, nursery, limits
        self._is_policy, self.failure = is_policy, failure
        self._template: Process | None = None
        self._log: Log | None = None
        self._printed = bytearray()

    def load(self) -> Process:
        """The template process, with the entrant's code imported."""
        if not self.failure and not (self._template and self._template.alive):
            self._log = self._log or Log()
            description, memory = self._source.description(), self.limits.memory
            self._template = Process(self._nursery, description, self._log, memory)
            try:
                self._template.call(None, None, self.limits.startup_time)
            except Fault as fault:
                self.failure = fault.cause + " to import" * (fault.status == "timeout")
                self.close()
        if self.failure or self._template is None:
            raise Fault("startup", self.failure)
        return self._template

    def new_sitter(self) -> Process:
        template, memory = self.load(), self.limits.memory
        assert self._log is not None
        return Process(template, memory, self._log, memory)

    def is_policy(self) -> bool:
        if self._is_policy is None:
            with contextlib.closing(self.chair()) as chair:
                try:
                    self._is_policy = chair.probe()
                except Fault as fault:
                    self._is_policy, self.failure = False, fault.cause
        return self._is_policy

    def strategy(self, tree: Tree) -> FloatArray:
        seconds = self.limits.startup_time + self.limits.move_time
        with contextlib.closing(self.chair()) as chair:
            reply = chair.call(Kind.STRATEGY, None, seconds)
        return np.concatenate(([1.0], _probabilities(reply, tree.legal)))

    def chair(self) -> "IsolatedChair":
        return IsolatedChair(self)

    def take_printed(self) -> bytes:
        """What it has printed since the last call."""
        if self._log:
            self._log.drain()
            self._printed += self._log.text
            self._log.text.clear()
        printed, self._printed = bytes(self._printed), bytearray()
        return printed

    def close(self) -> None:
        if self._template:
            self._template.end()
        if self._log:
            self._log.close()
            self._printed += self._log.text
        self._template = self._log = None


class IsolatedChair(Chair):
    """One process, which is replaced if it dies."""

    def __init__(self, host: IsolatedHost) -> None:
        self._host = host
        self._process: Process | None = None
        self._probed = False

    def call(self, kind: int, request: Any, seconds: float) -> bytes:
        if not (self._process and self._process.alive):
            self._process = self._host.new_sitter()
        return self._process.call(kind, request, seconds)

    def probe(self) -> bool:
        with _starting():
            self._probed = self.call(Kind.PROBE, None, self._host.limits.startup_time) == b"\1"
        return self._probed

    def player(self, seat: int, seed: int) -> Player:
        with _starting():
            flags = self.call(Kind.START, (seat, seed), self._host.limits.startup_time)
            if len(flags) != 2:
                raise garbled()
        assert self._process is not None
        self._process.keep_close()
        return IsolatedPlayer(self._process, self._host.limits.move_time, *map(bool, flags))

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
    """The other side has checked these, but the entrant's code runs there."""
    if len(reply) != 8 * np.count_nonzero(legal):
        raise garbled()
    rows = np.zeros(legal.shape)
    rows[legal] = probabilities = np.frombuffer(reply)
    if legal_probabilities(rows, legal)[1] >= 0:
        raise garbled()
    return probabilities


class IsolatedPlayer(Player):
    def __init__(self, process: Process, seconds: float, resets: bool, finishes: bool) -> None:
        self._call, self._seconds, self._resets = process.call, seconds, resets
        self.act = self._asker = process.asker(seconds)
        self.finishes = finishes

    def reset(self, game: int) -> None:
        if self._resets:
            self._call(Kind.RESET, game, self._seconds)
        else:  # nothing of the entrant's runs, so the news can wait for the next message
            self._asker.new_game = game

    def checked_act(self, observation: Observation) -> int:
        action = self._asker(observation)
        if action not in observation.legal_actions:
            raise Fault.illegal(action, observation.legal_actions)
        return action

    def finish(self, observation: Observation, returns: Sequence[float]) -> None:
        request = self._asker.new_game, pack(observation), tuple(map(float, returns))
        self._asker.new_game = None
        self._call(Kind.FINISH, request, self._seconds)

    def blame(self, error: BaseException) -> Fault:
        if isinstance(error, Fault):
            return error
        raise error
