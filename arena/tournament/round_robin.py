"""Run a tournament from start to finish."""

import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from arena.arrays import FloatArray
from arena.evaluation.exact import exact_figures, seated
from arena.evaluation.measure import DEFAULT_QUESTIONS, MAX_QUESTIONS
from arena.files import claim_folder
from arena.games import Game, tree_or_none
from arena.kernel_set import DEFAULT_KERNELS, load_kernels
from arena.loading.agents import Candidate
from arena.loading.code_hash import combined
from arena.loading.games import fingerprint_of, load_game
from arena.loading.sources import Source
from arena.players import Fault, Host, guest_conditions
from arena.progress import log, progress_bar
from arena.registry import DISTRIBUTION
from arena.seeds import BLOCK, MAX_SEED
from arena.tables.results import Results, write_tables
from arena.tournament.blocks import find_stop
from arena.tournament.entries import Entry, entries_of, read_entries
from arena.tournament.schedule import Table, schedule
from arena.tournament.store import Entrant, RunInfo, Store, StoredTable
from arena.tournament.workers import Desk, Hosts, Job, Play, Sample, Workers
from arena_kernels.errors import ArenaError, NoTreeError, whole_number

DEFAULT_DEALS = 1_000
MAX_DEALS = 10**9
QUESTIONS_A_DEAL = 50
TREE_GAMES_A_TASK = 100_000


def round_robin(
    game: Game | str,
    agents: Mapping[str, Any] | Iterable[Any],
    *,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    questions: int | None = None,
    kernels: str = DEFAULT_KERNELS,
) -> Results:
    """Play `deals` deals at every table, each in every seating, and measure every entrant.

    `agents` holds specs, classes or objects, by label or in a list. `workers` defaults to the
    number of cores. `questions` is the budget for sampling each agent's exploitability, and 0
    skips that. With `out`, the results are written there, and games already there are not replayed.
    """
    options = Options(deals, seed, workers, None if out is None else Path(out), questions, kernels)
    return run_tournament(load_game(game), entries_of(agents), options)


@dataclass(frozen=True)
class Options:
    deals: int
    seed: int
    workers: int | None
    out: Path | None
    questions: int | None
    kernels: str


def run_tournament(game: Game, entries: list[Entry], options: Options) -> Results:
    run = _Tournament(game, options)
    candidates = read_entries(entries, game)
    with threadpool_limits(1):
        with guest_conditions():
            run.load(candidates)
        with claim_folder(options.out):
            store = Store.for_writing(options.out)
            try:
                run.play(candidates, store)
            finally:
                store.finish_writing()
            results = Results(store)
            if options.out:
                write_tables(results, options.out)
    return results


class _Tournament:
    def __init__(self, game: Game, options: Options) -> None:
        from loky import cpu_count

        if game.num_players < 2:
            raise ArenaError(f"{game.spec} has one seat, and a tournament needs two or more")
        self.game, self.options = game, options
        self.deals = whole_number("deals", options.deals, 1, MAX_DEALS)
        self.seed = whole_number("seed", options.seed, 0, MAX_SEED)
        workers = cpu_count() if options.workers is None else options.workers
        self.workers = whole_number("workers", workers, 1, 1_024)
        self.questions = min(QUESTIONS_A_DEAL * self.deals, DEFAULT_QUESTIONS)
        if options.questions is not None:
            self.questions = whole_number("questions", options.questions, 0, MAX_QUESTIONS)
        self.kernels = load_kernels(options.kernels)
        self.sources: dict[str, Source] = {}
        self.hosts = Hosts(self.sources, game)
        self.strategies: dict[str, FloatArray] = {}

    def load(self, candidates: list[Candidate]) -> None:
        """Load what needs no training, so that mistakes in specs show before any long work."""
        for candidate in candidates:
            if isinstance(candidate.origin, Source):
                self.hosts[candidate.label] = Host(candidate.origin, self.game)

    def play(self, candidates: list[Candidate], store: Store) -> None:
        game, out = self.game, self.options.out
        self._refuse_a_different_run(store)
        for each in candidates:
            self.sources[each.label] = each.source(
                game, cache=out / "trained" if out else None, kernels=self.options.kernels
            )
        rules = fingerprint_of(game)
        entrants = [
            Entrant(each.label, each.spec, combined(self.sources[each.label].fingerprint(), rules))
            for each in candidates
        ]
        with guest_conditions():
            flaws = self._tabulate()
        versions = {name: version(name) for name in (DISTRIBUTION, "numpy")}
        versions["python"] = platform.python_version()
        info = RunInfo(
            game.spec,
            game.version,
            game.num_players,
            game.constant_sum,
            self.seed,
            self.deals,
            versions,
        )
        tables = schedule(self.sources, game.num_players, self.seed)
        store.begin(info, entrants, ((table, self._exact_returns(table)) for table in tables))

        hosted = {k: source for k, source in self.sources.items() if k not in self.strategies}
        job = Job(self.seed, self.options.kernels, hosted, self.strategies)
        with Workers(Desk(game, job, self.hosts), self.workers) as workers:
            self._play_tables(store, workers)
            self._measure(entrants, flaws, store, workers)

    def _refuse_a_different_run(self, store: Store) -> None:
        old, game = store.info(), self.game
        if old and (old.game, old.game_version, old.seed) != (game.spec, game.version, self.seed):
            raise ArenaError(
                f"{self.options.out} holds a run of {old.game} (version {old.game_version}) with "
                f"seed {old.seed}, not of {game.spec} (version {game.version}) with seed "
                f"{self.seed}. Choose another folder."
            )

    def _tabulate(self) -> dict[str, str]:
        """Ask each policy for its whole strategy. Returns why some had none to give."""
        try:
            tree = self.game.tree()
        except NoTreeError as error:
            log.info("No exploitability: %s.", error)
            return {}
        flaws = {}
        for label in self.sources:
            if self.hosts[label].is_policy():
                try:
                    self.strategies[label] = self.hosts[label].strategy(tree)
                except Fault as fault:
                    flaws[label] = fault.cause
        return flaws

    def _exact_returns(self, table: Table) -> list[list[float]] | None:
        if not self._is_tabulated(table):
            return None
        tree = self.game.tree()
        profiles = (seated(tree, [self.strategies[k] for k in order]) for order in table.seatings)
        return [self.kernels.expected_returns(tree, profile).tolist() for profile in profiles]

    def _is_tabulated(self, table: Table) -> bool:
        return all(label in self.strategies for label in table.members)

    def _play_tables(self, store: Store, workers: Workers) -> None:
        tables, faults = store.tables(), store.faults()
        stopped = {table.id for table in tables if find_stop(table.seatings, faults[table.id])}
        starts = {table.id: store.deals_played(table.id) for table in tables}
        # A block that was cut short is played again whole, as its agents may learn within it.
        missing = {
            table: range(starts[table.id] // BLOCK * BLOCK, self.deals)
            for table in tables
            if starts[table.id] < self.deals and table.id not in stopped
        }
        done, total = 0, sum(len(deals) * len(table.seatings) for table, deals in missing.items())
        if reused := sum(min(starts[each.id], self.deals) * len(each.seatings) for each in tables):
            log.info("%s of the games are already in %s.", f"{reused:,}", self.options.out)
        with progress_bar("Playing", total) as show:
            for task, blocks in workers.run(self._tasks(missing, stopped)):
                table = task.table
                kept = []
                for block in blocks:
                    if table.id not in stopped:
                        kept.append(block)
                        faults[table.id] += block.faults
                        if block.faults and find_stop(table.seatings, faults[table.id]):
                            stopped.add(table.id)
                if kept:
                    store.add_blocks(table.id, kept)
                done += len(task.deals) * len(table.seatings)
                show(done, f"{done:,} games")

    def _tasks(self, missing: Mapping[StoredTable, range], stopped: set[int]) -> Iterator[Play]:
        """Tables take turns, so that an interrupted run is even, and a stop wastes little."""
        blocks = sum(map(len, missing.values())) // BLOCK
        queues = {}
        for table, deals in missing.items():
            if self._is_tabulated(table):
                size = BLOCK * max(1, TREE_GAMES_A_TASK // BLOCK // len(table.seatings))
            else:
                size = BLOCK * min(max(1, blocks // 64), 10)
            queues[table] = deals, size
        while queues:
            for table, (deals, size) in list(queues.items()):
                if deals and table.id not in stopped:
                    yield Play(table, deals[:size])
                    queues[table] = deals[size:], size
                else:
                    del queues[table]

    def _measure(
        self, entrants: list[Entrant], flaws: dict[str, str], store: Store, workers: Workers
    ) -> None:
        tree = tree_or_none(self.game)
        if tree is None:
            return
        known = store.measurements()
        unknown = {}
        for entrant in entrants:
            label = entrant.label
            if label in self.strategies:
                figures = exact_figures(tree, self.strategies[label], self.kernels)
                store.add_measurement(entrant, 0, figures)
            elif label in flaws:
                store.add_measurement(entrant, 0, flaws[label])
            elif self.questions and known.get(label, [0])[0] != self.questions:
                unknown[label] = entrant
        with progress_bar("Sampling exploitability", len(unknown)) as show:
            tasks = (Sample(label, self.questions) for label in unknown)
            for done, (task, found) in enumerate(workers.run(tasks), 1):
                store.add_measurement(unknown[task.label], self.questions, found)
                show(done, "")
