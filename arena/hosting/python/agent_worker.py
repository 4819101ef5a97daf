"""The process that plays for an isolated entrant: it does what `ForkedConnection` asks."""

import contextlib
import marshal
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from functools import cache, partial
from itertools import starmap
from typing import Any

import psutil

from arena.core.agents import Policy
from arena.core.observation import Observation, ObservationBatch
from arena.games.game import Game
from arena.hosting.connections.contract import Fault, checked_action
from arena.hosting.processes.descendants import reap_zombies
from arena.hosting.processes.supervision import over_memory
from arena.hosting.python.channel import Channel, Kind
from arena.hosting.python.in_process import STATELESS, InProcessAgent, InProcessHost
from arena.hosting.python.wire import unpack
from arena.support.arrays import FloatArray
from arena.support.errors import FOREIGN_FAILURES
from arena_kernels.errors import ArenaError
from arena_kernels.exchange import answer_moves

CHECK_SECONDS = 0.01
PEAK_UNITS_IN_A_MB = 2**20 if sys.platform == "darwin" else 2**10


def peak_memory() -> int:
    """In MB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // PEAK_UNITS_IN_A_MB


def build_tree(game: Game) -> int:
    """Returns the MB that it took. Whatever is wrong with the game, the referee reports."""
    process = psutil.Process()
    resident, peak = process.memory_info().rss, peak_memory()
    with contextlib.suppress(Exception):
        game.exact_backend().prepare()
    # An earlier peak can hide the growth, and a new interpreter starts with its parent's peak.
    return max(peak_memory() - peak, (process.memory_info().rss - resident) >> 20)


def send_fault(channel: Channel, fault: Fault, error: BaseException | None) -> None:
    """The traceback goes with it, where no amount of printing can crowd it out."""
    lines = traceback.format_exception(error) if error else []
    text = f"{fault.status} {fault.cause}\n{''.join(lines)}"
    channel.send(Kind.FAULT, text.encode(errors="backslashreplace"))


class AgentWorker:
    """`memory` is the entrant's limit, and `uncharged` the MB that the game's tree adds to it."""

    _agent: InProcessAgent
    _answers: Iterator[FloatArray] | None = None

    def __init__(self, host: InProcessHost, game: Game, memory: int, uncharged: int) -> None:
        self._host, self._game, self._memory, self._uncharged = host, game, memory, uncharged
        self._check_at, self._requests = 0.0, 0

    def serve(self, channel: Channel) -> None:
        self._channel = channel
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                try:
                    kind, payload = channel.receive(self._answer_moves(channel))
                    reply = self._answer(kind, marshal.loads(payload))
                    if time.monotonic() > self._check_at:
                        self._check_memory()
                except ArenaError as error:  # the game's failure, and not the entrant's
                    channel.send(Kind.MISTAKE, str(error).encode(errors="replace"))
                except Fault as fault:
                    send_fault(channel, fault, fault.__cause__)
                else:
                    channel.send(Kind.DONE, reply)

    def _answer_moves(self, channel: Channel) -> bytes:
        """Returns the start of the first request that the compiled loop leaves to us."""
        game = self._game
        if not (hasattr(self, "_agent") and game.source_from_bytes) or game.has_open_actions:
            return b""
        return answer_moves(
            channel.reader,
            channel.writer,
            Kind.COMPACT_ACT,
            Kind.DONE,
            self._agent,
            Observation,
            game.num_actions,
            game.source_from_bytes,
            checked_action,
            self._check_memory,
            CHECK_SECONDS,
        )

    def _check_memory(self) -> None:
        self._check_at = time.monotonic() + CHECK_SECONDS
        if peak_memory() > self._memory + self._uncharged:
            raise over_memory(self._memory)

    def _unpack(self, row: int, packed: Any) -> Observation:
        request = self._requests

        @cache
        def names() -> tuple[str, ...]:
            if request != self._requests:
                raise RuntimeError("ask for the names of so many actions during their own move")
            self._channel.send(Kind.NAMES, str(row).encode())
            return tuple(marshal.loads(self._channel.receive()[1]))

        return unpack(self._game, packed, names)

    def _answer(self, kind: int, request: Any) -> bytes:
        self._requests += 1
        if kind in (Kind.ACT, Kind.TIMED_ACT, Kind.FINISH):
            new_game, packed, extra = request
            if new_game is not None:
                self._agent.reset(new_game)
            observation = self._unpack(0, packed)
            if kind == Kind.TIMED_ACT:
                observation.time_left = extra
            if kind != Kind.FINISH:
                legal, number_of = (
                    observation.legal_actions,
                    partial(self._game.number_of, packed[0]),
                )
                try:
                    answer = self._agent.act(observation)
                except FOREIGN_FAILURES as error:
                    raise Fault.of(error) from error
                action = checked_action(answer, legal, number_of)
                return bytes(action if legal is None else action.to_bytes(4, "little"))
            self._agent.finish(observation, extra)
        elif kind == Kind.RESET:
            self._agent.reset(request)
        elif kind == Kind.START:
            reap_zombies()
            *life, Observation.time_left = request
            self._agent = self._host.new_agent(*life)
            return bytes([self._agent.resets, self._agent.finishes])
        elif kind == Kind.PROBE:
            if self._host.probe() is None:
                raise Fault("startup", self._host.failure) from self._host.error
            kinds = self._host.is_a(Policy), self._host.is_a(STATELESS)
            return bytes([*kinds, self._host.independent_games, self._host.responds])
        elif kind == Kind.GENERATORS:
            return self._host.examine_generators().encode()
        elif kind == Kind.STATE:
            return self._agent.state_digest(request) or b""
        elif kind == Kind.ASK:
            batch = ObservationBatch.of(list(starmap(self._unpack, enumerate(request))))
            return self._host.ask(batch).tobytes()
        elif kind == Kind.TREE:
            self._uncharged += build_tree(self._game)
            return str(self._uncharged).encode()
        elif kind == Kind.STRATEGY:
            self._answers = self._answers or self._host.answers(self._game.exact_backend())
            return next(self._answers).tobytes()
        return b""
