"""The hosts of a run's entrants, in one process."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from arena.games import Game
from arena.hosting.contract import Fault, Host, Limits
from arena.hosting.local import LocalHost
from arena.loading.origins import address_of
from arena.loading.sources import Source
from arena_kernels.errors import ArenaError

if TYPE_CHECKING:
    from arena.hosting.isolated import IsolatedHost
    from arena.hosting.processes import Nursery

MAX_LOADED = 100  # isolated entrants at a time; the one that waited longest makes room


@dataclass(frozen=True)
class Lineup:
    """The entrants' recipes, and how to run them. It can be sent to another process."""

    limits: Limits | None  # None keeps everyone in process
    sources: dict[str, Source] = field(default_factory=dict)
    # What starting each one showed: whether it is a policy, and why it cannot start.
    findings: dict[str, tuple[bool, str]] = field(default_factory=dict)


class Hosts:
    """Loads each entrant on first use. `folder` is where isolated entrants run."""

    def __init__(self, game: Game, lineup: Lineup, folder: Path | None = None) -> None:
        self.game, self.lineup, self._folder = game, lineup, folder
        self._local: dict[str, Host] = {}
        self._isolated: dict[str, IsolatedHost] = {}
        self._recent: dict[str, IsolatedHost] = {}
        self._nursery: Nursery | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def others(self, sources: dict[str, Source]) -> "Hosts":
        """Other entrants, under the same conditions."""
        return Hosts(self.game, Lineup(self.lineup.limits, sources), self._folder)

    def isolates(self, label: str) -> bool:
        """A game that was made by hand cannot be made again in another process."""
        return bool(
            self.lineup.limits and self.lineup.sources[label].foreign and address_of(self.game)
        )

    def __getitem__(self, label: str) -> Host:
        if not self.isolates(label):
            if label not in self._local:
                self._local[label] = LocalHost(self.lineup.sources[label], self.game)
            return self._local[label]
        if label not in self._isolated:
            self._isolate(label)
        self._recent[label] = self._recent.pop(label, self._isolated[label])
        if len(self._recent) > MAX_LOADED:
            self._recent.pop(next(iter(self._recent))).close()
        return self._isolated[label]

    def _isolate(self, label: str) -> None:
        if os.name != "posix":
            raise ArenaError("isolating entrants needs Linux or macOS. Use --in-process.")

        from arena.hosting.isolated import IsolatedHost
        from arena.hosting.processes import Nursery

        lineup = self.lineup
        assert lineup.limits is not None
        self._nursery = self._nursery or Nursery(str(address_of(self.game)), self._folder)
        found = lineup.findings.get(label, (None, ""))
        self._isolated[label] = IsolatedHost(
            lineup.sources[label], self._nursery, lineup.limits, *found
        )
        with contextlib.suppress(Fault):
            self._isolated[label].load()

    def examine(self, label: str) -> bool:
        """Start an entrant once, note what that showed, and return whether it is a policy."""
        host = self[label]
        self.lineup.findings[label] = host.is_policy(), host.failure
        if isinstance(host, LocalHost):
            host.raise_a_refusal()
        return host.is_policy()

    def take_printed(self, labels: tuple[str, ...] | None = None) -> Mapping[str, bytes]:
        """What these entrants, or all, have printed since they were last asked."""
        chosen = self._isolated.keys() & (labels or self._isolated)
        return {label: text for label in chosen if (text := self._isolated[label].take_printed())}

    def close(self) -> None:
        """End all processes. Hosts start theirs again if they are used after this."""
        try:
            for host in self._isolated.values():
                host.close()
        finally:
            if self._nursery:
                self._nursery.close()
