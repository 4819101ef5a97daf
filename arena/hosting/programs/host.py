"""A program as an entrant. Each life is a new process."""

import contextlib
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from arena.core.exact_backend import ExactBackend
from arena.core.observation import ObservationBatch
from arena.hosting.connections.clock import ClockedAgent
from arena.hosting.connections.contract import Connection, Fault, Host, HostedAgent, Limits
from arena.hosting.connections.lineup import Finding, HostContext
from arena.hosting.processes.logs import Log
from arena.hosting.programs.builds import built
from arena.hosting.programs.gtp import GtpSpeaker
from arena.hosting.programs.line_protocol import LineSpeaker, Texts
from arena.hosting.programs.pipes import Pipes, start_program
from arena.hosting.programs.scratch import ScratchFolders
from arena.hosting.programs.speaker import Speaker, Terms
from arena.hosting.sandbox.bubblewrap import View
from arena.hosting.sandbox.views import command_view
from arena.loading.own_files import less_private
from arena.loading.programs import ProgramSource
from arena.support.arrays import FloatArray

HOME = Path("/bot")  # where a sandbox shows a built folder
NO_POLICY = "a program gives moves, and no probabilities"


class ProgramHost(Host):
    can_overlap = True

    def __init__(self, source: ProgramSource, label: str, hosts: HostContext) -> None:
        lineup, self._source, self._private = hosts.lineup, source, list(hosts.private)
        clock = lineup.control if lineup.has_clock else None
        told = lineup.control.most if lineup.control and not clock else None
        limits = lineup.limits or Limits(move_time=told)  # a process always has limits
        self.terms = Terms(hosts.game, source.program, limits, clock, self.with_second_try)
        self._examined = label in lineup.findings
        self.failure = lineup.findings.get(label, Finding()).failure
        self._log = Log()
        self._scratch: ScratchFolders | None = None
        self._texts: Texts = hosts.shared.setdefault(Texts, Texts())

    @cached_property
    def _built(self) -> Path:
        source = self._source
        if self.terms.limits.sandbox:
            own = less_private(source.own, source.folder, self._private)
            source = replace(
                source, own=tuple(own), executables=source.executables.intersection(own)
            )
        return built(source, self.terms.limits, self._log, self._private)

    @cached_property
    def _view(self) -> View | None:
        if not self.terms.limits.sandbox:
            return None
        if self._source.owns_folder:
            folder = self._source.folder
            for text in self._source.program.option_paths(folder):
                if Path(text).is_absolute() and not text.startswith("/usr/"):
                    cause = (
                        f"the sandbox does not show {text}. Name a file of its folder, from there."
                    )
                    raise Fault("startup", cause)
            return View({HOME: self._built}, self._private, HOME)
        return command_view(self._source, self._private)

    def speaker(self, seat: int, seed: int, stack: contextlib.ExitStack) -> Speaker:
        if self.failure:
            raise Fault("startup", self.failure)
        terms, folder = self.terms, self._source.folder
        if self._source.owns_folder and not self._view:
            self._scratch = self._scratch or ScratchFolders(self._built)
            folder = stack.enter_context(self._scratch.lend())
        run = partial(start_program, terms.program.run, folder, self._view, terms.limits.memory)
        start = partial(Pipes, run, self._log, pauses=terms.clock is not None)
        if terms.program.protocol == "uci":
            from arena.hosting.programs.uci import UciSpeaker  # it needs OpenSpiel

            return UciSpeaker(start, terms, seat, seed)
        if terms.program.protocol == "gtp":
            return GtpSpeaker(start, terms, seat, seed)
        return LineSpeaker(start, terms, seat, seed, self._texts)

    def is_policy(self) -> bool:
        if not self._examined:
            self._examined = True
            with contextlib.closing(self.connect()) as connection:
                try:
                    connection.spawn(0, 0)
                except Fault as fault:
                    self.failure = fault.cause
        return False

    def strategy(self, backend: ExactBackend) -> FloatArray:
        raise Fault("startup", NO_POLICY)

    def connect(self) -> Connection:
        return ProgramConnection(self)

    def take_printed(self) -> bytes:
        return self._log.take()

    def close(self) -> None:
        self._log.close()
        if self._scratch:
            self._scratch.close()


class ProgramConnection(Connection):
    def __init__(self, host: ProgramHost) -> None:
        self._host, self._cleanup = host, contextlib.ExitStack()

    def spawn(self, seat: int, seed: int) -> HostedAgent:
        self.close()
        speaker = self._host.speaker(seat, seed, self._cleanup)
        self._cleanup.callback(speaker.close)
        self._host.gets_second_try = True
        self._host.independent_games = speaker.independent_games
        clock = self._host.terms.clock
        return ClockedAgent(speaker, clock) if clock else speaker

    def ask(self, batch: ObservationBatch) -> FloatArray:
        raise Fault("startup", NO_POLICY)

    def close(self) -> None:
        self._cleanup.close()
