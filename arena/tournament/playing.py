"""Play a schedule's tables into the store: all at once, or round by round."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from arena.play.table import Table
from arena.stats.record import CountedTable
from arena.store.sqlite import RunInfo, Store, StoredTable
from arena.support.progress import log, progress_bar
from arena.tournament.backlog import Backlog, timeouts
from arena.tournament.knockout import Knockout
from arena.tournament.ladder import Ladder, games_of
from arena.tournament.workers import Workers

PROGRESS_SECONDS = 0.05
WithExact = Callable[[Iterable[Table]], list[tuple[Table, list[list[float]] | None]]]


class Playing:
    """`on_progress` is called whenever games have been stored."""

    def __init__(
        self,
        store: Store,
        info: RunInfo,
        workers: Workers,
        with_exact: WithExact,
        on_progress: Callable[[], None],
    ) -> None:
        self._store, self._info, self._workers = store, info, workers
        self._with_exact, self._on_progress = with_exact, on_progress
        self._done = 0

    def replay_timeouts(self) -> None:
        tasks = timeouts(self._store)
        with progress_bar("Playing the forfeits on time again", len(tasks)) as show:
            for done, (task, block) in enumerate(self._workers.run(tasks), 1):
                self._store.add_blocks(task.table.id, [block])
                show(done, "")

    def round_robin(self, place: object) -> None:
        backlog = self._first_backlog(place)
        with progress_bar("Playing", backlog.missing_games) as show:
            self._play(backlog, show)

    def knockout(self, knockout: Knockout, place: object) -> None:
        tables, backlog = self._store.tables(), self._first_backlog(place)
        for number in count(1):
            with progress_bar(f"Playing round {number}", backlog.missing_games) as show:
                self._done = 0
                self._play(backlog, show)
            self._tell(knockout, tables)
            if not (planned := knockout.plan(number + 1)):
                return
            tables = self._store.extend(self._with_exact(planned))
            backlog = Backlog(self._store, self._info, tables)

    def ladder(self, ladder: Ladder, place: object) -> None:
        stored, backlog = self._store.tables(), self._first_backlog(place)
        expected = sum(games_of(table) for tables in ladder.rounds(stored) for table in tables)
        with progress_bar("Playing", expected + backlog.missing_games) as show:
            self._play(backlog, show)
            self._tell(ladder, stored)
            for planned in ladder.rounds(stored):
                tables = self._store.extend(self._with_exact(planned))
                self._play(Backlog(self._store, self._info, tables), show)
                self._tell(ladder, tables)

    def _first_backlog(self, place: object) -> Backlog:
        backlog = Backlog(self._store, self._info, self._store.tables())
        if backlog.stored_games:
            log.info("%s games are already in %s.", f"{backlog.stored_games:,}", place)
        return backlog

    def _tell(self, planner: Ladder | Knockout, tables: Sequence[StoredTable]) -> None:
        faults = self._store.faults(min((table.id for table in tables), default=0))
        for table in tables:
            planner.add(CountedTable(self._store, table, self._info, faults[table.id]))

    def _play(self, backlog: Backlog, show: Callable[[float, str], None]) -> None:
        unstored, due = 0, 0.0

        def on_game() -> None:
            nonlocal unstored, due
            unstored += 1
            if (now := time.monotonic()) > due:
                due = now + PROGRESS_SECONDS
                show(self._done + unstored, f"{self._done + unstored:,} games")

        for task, blocks in self._workers.play(backlog.tasks(self._workers.size), on_game):
            backlog.keep(task, blocks)
            games = len(task.deals) * len(task.table.seatings)
            self._done, unstored = self._done + games, max(0, unstored - games)
            show(self._done + unstored, f"{self._done + unstored:,} games")
            self._on_progress()
