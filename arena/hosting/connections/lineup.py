"""A run's entrants, and the conditions that they run under."""

import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from arena.games.game import Game
from arena.hosting.connections.clock import TimeControl
from arena.hosting.connections.contract import Limits
from arena.loading.sources import Source
from arena.support.platforms import IS_POSIX
from arena.support.seeds import entropy
from arena_kernels.errors import ArenaError


class Finding(NamedTuple):
    """What starting an entrant showed, so that other processes need not start it to see."""

    is_policy: bool | None = None
    failure: str = ""
    has_strategy: bool = False
    is_inconsistent: bool = False
    unseeded: str = "[]"


@dataclass(frozen=True)
class Lineup:
    """The entrants' sources, and how to run them. It can be sent to another process."""

    limits: Limits | None  # None keeps everyone in process
    sources: dict[str, Source] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)
    unbatched: set[str] = field(default_factory=set)  # policies that are asked one game at a time
    control: TimeControl | None = None
    private: tuple[Path, ...] = ()  # what a sandbox hides, besides the entrants' files
    concurrency: int = 1  # the calls to one entrant that may wait at once
    out: Path | None = None  # the folder that keeps remote entrants' answers
    seed: int = 0  # the run's

    @classmethod
    def under(cls, limits: Limits, game: Game | None = None, *, in_process: bool = False) -> Self:
        if limits.sandbox and in_process:
            raise ArenaError("in_process runs entrants outside any sandbox. Leave one out.")
        if not (IS_POSIX or in_process or limits.model_dump() == Limits().model_dump()):
            raise ArenaError(
                "Windows cannot enforce limits, a clock or the sandbox. Use WSL, or give "
                "--in-process to play without them."
            )
        in_process = in_process or not IS_POSIX
        rules = game.time_rules if game else None
        control = TimeControl.of(limits, rules, enforced=not in_process)
        return cls(None if in_process else limits, control=control, private=(Path.cwd(),))

    @property
    def import_entropy(self) -> bytes:
        """Seeds what entrants leave unseeded. It is a one-way hash, so it tells them no deal."""
        return entropy(8, "import", self.seed)

    @property
    def has_clock(self) -> bool:
        return bool(self.control and self.control.has_clock)


class HostContext:
    """What all the hosts in one process share."""

    def __init__(self, game: Game, lineup: Lineup) -> None:
        self.game, self.lineup = game, lineup
        self.shared: dict[object, Any] = {}  # what hosts of one kind share; it is closed after them
        self.stopping = threading.Event()  # while it is set, no remote call starts

    @cached_property
    def private(self) -> set[Path]:
        """What no sandbox shows, unless it is the entrant's own."""
        return {*self.lineup.private, *filter(None, (k.path for k in self.lineup.sources.values()))}
