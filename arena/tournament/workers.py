"""Share tasks among processes. Results come back in order, so the store does not depend on it."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Self

from threadpoolctl import threadpool_limits

from arena.arrays import FloatArray
from arena.evaluation.figures import Exploitability
from arena.evaluation.measure import sample
from arena.games import Game
from arena.kernel_set import load_kernels
from arena.loading.games import address_of, load_game
from arena.loading.sources import LiveSource, Source
from arena.players import Fault, Host, guest_conditions
from arena.tournament.blocks import Block
from arena.tournament.referee import Referee
from arena.tournament.schedule import Table

TASKS_AHEAD = 16  # for each worker


@dataclass(frozen=True)
class Job:
    """All that a process needs in order to do any task of a run."""

    seed: int
    kernels: str
    sources: Mapping[str, Source]  # of the entrants that are not tabulated
    strategies: Mapping[str, FloatArray]


class Hosts(dict[str, Host]):
    """Loads each entrant on first use."""

    def __init__(self, sources: Mapping[str, Source], game: Game) -> None:
        self._sources, self._game = sources, game

    def __missing__(self, label: str) -> Host:
        self[label] = Host(self._sources[label], self._game)
        return self[label]


@dataclass(frozen=True)
class Desk:
    """A job, opened in one process."""

    game: Game
    job: Job
    hosts: Hosts


@dataclass(frozen=True)
class Play:
    table: Table
    deals: range

    @property
    def labels(self) -> tuple[str, ...]:
        return self.table.members

    def do(self, desk: Desk) -> list[Block]:
        referee = Referee(desk.game, desk.job.seed, desk.hosts, desk.job.strategies)
        return referee.play(self.table, self.deals)


@dataclass(frozen=True)
class Sample:
    label: str
    questions: int

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,)

    def do(self, desk: Desk) -> Exploitability | str:
        """The figures, or the cause of the fault that stopped the questions."""
        host, kernels = desk.hosts[self.label], load_kernels(desk.job.kernels)
        try:
            return sample(desk.game.tree(), host, self.questions, desk.job.seed, kernels)
        except Fault as fault:
            return fault.cause


Task = Play | Sample


class Workers:
    """Live entrants and hand-made games stay in this process, as do tables of tabulated policies,
    which take less time to play than to send."""

    def __init__(self, desk: Desk, count: int) -> None:
        self._desk = desk
        self._count = count if address_of(desk.game) else 1
        self._portable = {
            label: source
            for label, source in desk.job.sources.items()
            if not isinstance(source, LiveSource)
        }
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=failure is not None)

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
        """Yield each task with its result. `tasks` is read only a little ahead."""
        pending: deque[tuple[Task, Future[Any]]] = deque()
        for task in tasks:
            pending.append((task, self._submit(task)))
            while pending and (pending[0][1].done() or len(pending) > TASKS_AHEAD * self._count):
                first, future = pending.popleft()
                yield first, future.result()
        for first, future in pending:
            yield first, future.result()

    def _submit(self, task: Task) -> Future[Any]:
        hosted = set(task.labels) & self._desk.job.sources.keys()
        future: Future[Any]
        if self._count > 1 and hosted and hosted <= self._portable.keys():
            future = self._started_pool().submit(_do_in_worker, task)
        else:
            future = Future()
            with guest_conditions():
                future.set_result(task.do(self._desk))
        return future

    def _started_pool(self) -> Any:
        if self._pool is None:
            # Unlike the standard library's, these workers neither fork nor rerun the user's script.
            from loky import ProcessPoolExecutor

            job = self._desk.job
            job = Job(job.seed, job.kernels, self._portable, job.strategies)
            self._pool = ProcessPoolExecutor(
                self._count,
                initializer=_open_desk,
                initargs=(address_of(self._desk.game), job, os.getpid()),
                env={"OMP_NUM_THREADS": "1"},
            )
        return self._pool


_desk: Desk


def _open_desk(address: str, job: Job, parent: int) -> None:
    global _desk
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    os.dup2(2, 1)
    threadpool_limits(1)
    game = load_game(address)
    _desk = Desk(game, job, Hosts(job.sources, game))


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _do_in_worker(task: Task) -> Any:
    return task.do(_desk)
