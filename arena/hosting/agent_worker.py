"""The process that plays for an isolated entrant: it does what `ForkedConnection` asks."""

import contextlib
import marshal
import resource
import sys
import time
import traceback
from typing import Any

from arena.core.errors import FOREIGN_FAILURES
from arena.core.games import Game
from arena.core.observation import Observation, ObservationBatch
from arena.hosting.channel import Channel, Kind
from arena.hosting.contract import Fault, checked_action
from arena.hosting.in_process import InProcessAgent, InProcessHost
from arena.hosting.wire import unpack
from arena_kernels.errors import ArenaError
from arena_kernels.exchange import answer_moves

CHECK_SECONDS = 0.01
PEAK_UNITS_IN_A_MB = 2**20 if sys.platform == "darwin" else 2**10


def over_memory(limit: int) -> Fault:
    return Fault("crash", f"used more than its {limit:,} MB of memory")


class AgentWorker:
    _agent: InProcessAgent

    def __init__(self, host: InProcessHost, game: Game, memory: int) -> None:
        self._host, self._game, self._memory = host, game, memory
        self._check_at = 0.0
        if torch := sys.modules.get("torch"):  # it would wait for threads that the fork left behind
            torch.set_num_threads(1)

    def serve(self, channel: Channel) -> None:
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
                    if fault.__cause__:
                        with contextlib.suppress(Exception):  # it may have closed standard error
                            traceback.print_exception(fault.__cause__)
                    channel.send(
                        Kind.FAULT, f"{fault.status} {fault.cause}".encode(errors="replace")
                    )
                else:
                    channel.send(Kind.DONE, reply)

    def _answer_moves(self, channel: Channel) -> bytes:
        """Returns the start of the first request that the compiled loop leaves to us."""
        game = self._game
        if not (hasattr(self, "_agent") and game.source_from_bytes):
            return b""
        return answer_moves(
            channel.reader,
            channel.writer,
            Kind.ACT,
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
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > self._memory * PEAK_UNITS_IN_A_MB:
            raise over_memory(self._memory)

    def _answer(self, kind: int, request: Any) -> bytes:
        if kind == Kind.ACT or kind == Kind.FINISH:
            new_game, packed, returns = request
            if new_game is not None:
                self._agent.reset(new_game)
            observation = unpack(self._game, packed)
            if kind == Kind.ACT:
                legal = observation.legal_actions
                try:
                    answer = self._agent.act(observation)
                except FOREIGN_FAILURES as error:
                    raise Fault.of(error) from error
                return checked_action(answer, legal).to_bytes(4, "little")
            self._agent.finish(observation, returns)
        elif kind == Kind.RESET:
            self._agent.reset(request)
        elif kind == Kind.START:
            self._agent = self._host.spawn(*request)
            return bytes([self._agent.resets, self._agent.finishes])
        elif kind == Kind.PROBE:
            is_policy = self._host.is_policy()
            if self._host.failure:
                raise Fault("startup", self._host.failure) from self._host.error
            return bytes([is_policy])
        elif kind == Kind.ASK:
            batch = ObservationBatch.of([unpack(self._game, packed) for packed in request])
            return self._host.ask(batch).tobytes()
        elif kind == Kind.STRATEGY:
            return self._host.strategy(self._game.exact_backend()).tobytes()
        return b""
