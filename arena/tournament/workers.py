"""Have a run's tasks done, each in this process or by a pool's worker."""

import platform
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from threadpoolctl import threadpool_limits

from arena.hosting.connections.lineup import Finding
from arena.hosting.hosts import Hosts
from arena.hosting.processes.logs import Logs
from arena.hosting.python.in_process import contained_side_effects
from arena.loading.games import load_again
from arena.loading.recording import Use
from arena.loading.sources import mirrored
from arena.loading.used_files import UsedFiles
from arena.play.blocks import Block
from arena.pools.bundle import game_under
from arena.pools.contract import Pool, Work, WorkerDied
from arena.pools.remote_errors import unwrap
from arena.store.versions import Versions
from arena.support.errors import SystemFailure
from arena.tournament.concurrent_play import play_concurrently
from arena.tournament.tasks import Job, Outcome, Play, Task, carry_out
from arena_kernels.errors import ArenaError


class Workers:
    """Does a run's tasks.

    Entrants and games that were made in Python stay in this process. So do tables of tabulated
    policies, which take less time to play than to send.
    """

    def __init__(
        self, job: Job, hosts: Hosts, pool: Pool | None, logs: Logs, versions: Versions
    ) -> None:
        self.job, self._hosts, self._logs, self._versions = job, hosts, logs, versions
        self._pool = pool if job.game.address else None
        self._portable = {
            label: source for label, source in job.lineup.sources.items() if source.portable
        }
        self._started = False

    @property
    def size(self) -> int:
        """How many tasks may be under way at once."""
        return max(self._pool.size if self._pool else 1, self.job.lineup.concurrency)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._pool and self._started:
            self._pool.close()
        if isinstance(error, WorkerDied):
            raise SystemFailure(
                f"a worker was lost: {error}. The same command carries on from here."
            ) from error

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
        """Yield each task with its result, as it finishes. `tasks` is read as room comes free."""
        running: dict[Future[Any], Task] = {}
        for task in tasks:
            if pool := self._pool_for(task):
                running[pool.submit(task)] = task
                yield from self._finished(running, pool.size + pool.size // 4)
            else:
                yield self._logged(task, carry_out(task, self.job, self._hosts), running)
                yield from self._finished(running, len(running))
        yield from self._finished(running, 0)

    def _finished(self, running: dict[Future[Any], Task], most: int) -> Iterator[tuple[Task, Any]]:
        """Take out the tasks that are done, and wait for more until at most `most` are left."""
        while self._pool and (len(running) > most or any(each.done() for each in running)):
            future = self._pool.wait(running)
            yield self._logged(running.pop(future), unwrap(future.result()), running)

    def play(
        self, tasks: Iterable[Play], on_game: Callable[[], None]
    ) -> Iterator[tuple[Play, list[Block]]]:
        """`run`, which calls `on_game` after each game that this process plays move by move."""
        self._hosts.on_game = on_game
        if self.job.lineup.concurrency == 1:
            yield from self.run(tasks)
            return
        for task, blocks in play_concurrently(tasks, self.job, self._hosts):
            self._logs.add(self._hosts.take_printed(task.labels))
            self._versions.note(self._hosts.take_uses(task.labels))
            yield task, blocks

    def _logged(
        self, task: Task, outcome: Outcome, running: Collection[Future[Any]]
    ) -> tuple[Task, Any]:
        result, printed, uses = outcome
        self._logs.add(printed)
        self._versions.note(uses, lambda: self._uses_of(running))
        return task, result

    def _uses_of(self, running: Collection[Future[Any]]) -> Iterator[Use]:
        if pool := self._pool:
            for future in running:
                yield from chain(*unwrap(pool.wait([future]).result()).uses.values())

    def _pool_for(self, task: Task) -> Pool | None:
        """The pool, started, unless the task stays in this process."""
        hosted = set(task.labels) & self.job.lineup.sources.keys()
        if not (self._pool and hosted and hosted <= self._portable.keys()):
            return None
        if not self._started:
            self._hosts.close()  # the workers load their own
            lineup = replace(self.job.lineup, sources=self._portable)
            used = self._versions.files_of(self._portable)
            self._pool.start(TournamentWork(replace(self.job, lineup=lineup), used))
            self._started = True
        return self._pool


@dataclass(frozen=True)
class TournamentWork(Work):
    job: Job
    used: list[UsedFiles]
    on_cluster: bool = False

    def do(self, task: Task) -> Outcome:
        return carry_out(task, self.job, self._hosts)

    @cached_property
    def _hosts(self) -> Hosts:
        hosts = Hosts(load_again(self.job.game), self.job.lineup)
        threadpool_limits(1)
        if self.on_cluster:
            _require_starts(hosts)
        return hosts

    def files(self) -> list[UsedFiles]:
        return self.used

    def installed_code(self) -> dict[str, str]:
        return {label: each.installed_code() for label, each in self.job.lineup.sources.items()}

    def moved_to(self, root: Path) -> Self:
        lineup = replace(
            old := self.job.lineup,
            sources={label: source.moved_to(root) for label, source in old.sources.items()},
            private=(*(mirrored(path, root) for path in old.private), *old.private),
            out=None,
        )
        job = replace(self.job, game=game_under(root, self.job.game), lineup=lineup)
        return replace(self, job=job, used=[], on_cluster=True)

    def relay(self, task: Task, root: Path, call: Callable[[Task], Any]) -> Any:
        if not isinstance(outcome := call(task), Outcome):
            return outcome
        uses = {label: list(_news(each, root)) for label, each in outcome.uses.items()}
        return outcome._replace(uses=uses)


def _news(uses: list[Use], root: Path) -> Iterator[Use]:
    """A worker's listings and the files that it missed, by their paths on the run's machine."""
    for use in uses:
        path = Path(use.path)
        if use.kind == "list" or (use.kind == "read" and not use.state):
            yield (
                use._replace(path=str("/" / path.relative_to(root)))
                if root in (path, *path.parents)
                else use
            )


def _require_starts(hosts: Hosts) -> None:
    """Start each entrant that started on the run's machine. A failure here is not its fault."""
    lineup = hosts.lineup
    fit = {k: v for k, v in lineup.sources.items() if not lineup.findings.get(k, Finding()).failure}
    with hosts.others(fit) as trial, contained_side_effects():
        for label in fit:
            try:
                trial.examine(label)
                failure = trial[label].failure
            except ArenaError as error:
                failure = str(error)
            if failure:
                raise ArenaError(
                    f"{label!r} cannot start on the worker {platform.node()}, as it did here: "
                    f"{failure.rstrip('.')}. Give the worker what it lacks; the same command "
                    "carries on."
                )
