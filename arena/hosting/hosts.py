"""The hosts of a run's entrants, in one process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, cached_property, singledispatch
from typing import Self

from arena.games.game import Game
from arena.hosting.connections.contract import Host
from arena.hosting.connections.lineup import Finding, HostContext, Lineup
from arena.hosting.python.in_process import InProcessHost
from arena.hosting.services.remote import RemoteHost
from arena.loading.programs import ProgramSource
from arena.loading.recording import Use
from arena.loading.sources import LiveSource, RemoteSource, Source
from arena.support.notices import notice
from arena.support.platforms import IS_POSIX
from arena_kernels.errors import ArenaError

MAX_LOADED = 100  # isolated entrants at a time; the least recently used one is closed

_say_once = cache(notice)


@singledispatch
def make_host(source: Source, label: str, hosts: Hosts) -> Host:
    """A new kind of host registers its kind of source here. This one is for Python entrants."""
    if not hosts.isolates(label):
        limits, game = hosts.lineup.limits, hosts.game
        if limits and limits.sandbox and (source.foreign or isinstance(source, LiveSource)):
            what = "a game" if source.foreign else "an entrant"
            raise ArenaError(f"{what} that was made in Python cannot be sandboxed. Give a spec.")
        if source.foreign and not IS_POSIX:
            _say_once("On Windows, entrants run in this process, with no limit on time or memory.")
        return InProcessHost(source, game, hosts.lineup.control, hosts.lineup.import_entropy)

    from arena.hosting.python.forked import ForkedHost

    return ForkedHost(source, label, hosts)


@make_host.register(ProgramSource)
def _program_host(source: ProgramSource, label: str, hosts: Hosts) -> Host:
    if not IS_POSIX:
        raise ArenaError("programs as entrants need Linux or macOS. On Windows, use WSL.")

    from arena.hosting.programs.host import ProgramHost

    return ProgramHost(source, label, hosts)


make_host.register(RemoteSource, RemoteHost)


class Hosts(HostContext):
    """Makes each entrant's host on first use."""

    def __init__(self, game: Game, lineup: Lineup) -> None:
        super().__init__(game, lineup)
        if lineup.limits and lineup.limits.sandbox:
            from arena.hosting.sandbox.bubblewrap import require_sandbox  # it needs POSIX

            require_sandbox()
        self._hosts: dict[str, Host] = {}
        self._recent: dict[str, Host] = {}
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self.on_game: Callable[[], None] = lambda: None  # for games that are played move by move

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.close()
        for host in () if failure else self._hosts.values():
            if isinstance(host, RemoteHost):
                host.complete()

    def others(self, sources: dict[str, Source]) -> Hosts:
        """Other entrants, under the same conditions."""
        lineup = replace(self.lineup, sources=sources, findings={}, unbatched=set())
        return Hosts(self.game, lineup)

    def threads(self, label: str) -> ThreadPoolExecutor:
        if label not in self._threads:
            self._threads[label] = ThreadPoolExecutor(self.lineup.concurrency)
        return self._threads[label]

    def end_calls(self) -> None:
        """Remote calls that are under way are waited for, so that their answers are kept."""
        self.stopping.set()
        for label, threads in self._threads.items():
            threads.shutdown(wait=self._hosts[label].is_remote, cancel_futures=True)
        self._threads.clear()
        self.stopping.clear()

    def isolates(self, label: str) -> bool:
        """A game that was made in Python cannot be made again in another process."""
        source = self.lineup.sources[label]
        if isinstance(source, ProgramSource):
            return True
        return bool(self.lineup.limits and source.foreign and self.game.loaded_from.address)

    def __getitem__(self, label: str) -> Host:
        if label not in self._hosts:
            host = self._hosts[label] = make_host(self.lineup.sources[label], label, self)
            host.is_inconsistent = self.lineup.findings.get(label, Finding()).is_inconsistent
        if self.isolates(label):
            self._recent[label] = self._recent.pop(label, self._hosts[label])
            if len(self._recent) > self.capacity:
                self._recent.pop(next(iter(self._recent))).close()
        return self._hosts[label]

    @cached_property
    def capacity(self) -> int:
        """How many entrants may be kept running. At least one table's, since those play at once."""
        from arena.hosting.processes.system_limits import room_for_entrants  # it needs POSIX

        return max(min(MAX_LOADED, room_for_entrants()), self.game.num_players)

    def examine(self, label: str) -> bool:
        """Start an entrant once, note what that showed, and return whether it is a policy."""
        host = self[label]
        self.lineup.findings[label] = Finding(
            host.is_policy(), host.failure, host.has_strategy(), host.is_inconsistent, host.unseeded
        )
        if host.refusal:
            raise host.refusal
        return host.is_policy()

    def take_printed(self, labels: tuple[str, ...] | None = None) -> Mapping[str, bytes]:
        """What these entrants, or all, have printed since they were last asked."""
        chosen = self._hosts.keys() & (labels or self._hosts)
        return {label: text for label in chosen if (text := self._hosts[label].take_printed())}

    def take_uses(self, labels: tuple[str, ...] | None = None) -> dict[str, list[Use]]:
        """The files that these entrants, or all, have used since they were last asked."""
        return {k: self._hosts[k].take_uses() for k in self._hosts.keys() & (labels or self._hosts)}

    def close(self) -> None:
        """End all processes. Hosts start theirs again if they are used after this."""
        try:
            self.end_calls()
            for host in self._hosts.values():
                host.close()
        finally:
            for resource in self.shared.values():
                resource.close()
