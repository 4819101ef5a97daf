"""The blocks that a store still lacks, as tasks, and which of their results to keep."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from arena.hosting.connections.contract import ran_out_of_time
from arena.play.blocks import Block, find_stop
from arena.stats.confidence_sequence import Decision
from arena.stats.record import decision_so_far
from arena.store.sqlite import RunInfo, Store, StoredTable, secret_order
from arena.support.seeds import BLOCK, stream
from arena.tournament.tasks import Play, PlayTimeoutsAgain

GAMES_A_TASK = 100_000  # at most, which bounds its memory
SECONDS_A_TASK = 3  # about the most that an interruption loses, unless one block takes longer
SHORTEST_TASK = 0.25  # seconds; each has its forks, its transaction and its walk of the tree
TASKS_A_WORKER = 16  # enough to share out evenly, and few enough to cost little


def timeouts(store: Store) -> list[PlayTimeoutsAgain]:
    """A task for each stored block that has a forfeit on time."""
    faults, tasks = store.faults(), []
    for table in store.tables():
        own = faults[table.id]
        late = (each for each in own if ran_out_of_time(each.status, each.cause))
        for number in sorted({each.deal // BLOCK for each in late}):
            (block,) = store.blocks(table, range(number, number + 1))
            within = tuple(fault for fault in own if fault.deal // BLOCK == number)
            tasks.append(PlayTimeoutsAgain(table, block._replace(faults=within)))
    return tasks


def _in_rounds(tables: Sequence[StoredTable], places: Mapping[str, int]) -> list[StoredTable]:
    """An order in which all entrants advance evenly, so that any first part is a fair sample.

    Pairs follow the circle method, on the labels' `places`. Those are secret, since a live page and
    an entrant's log both show the order of play, which must not tell who is behind a pseudonym.
    """
    odd = (len(places) - 1) | 1

    def turn(table: StoredTable) -> tuple[int, list[int]]:
        own = sorted(places[label] for label in table.members)
        if table.round or len(own) != 2:
            return table.round or stream(own), own
        return (own[0] + (own[0] if own[1] == odd else own[1])) % odd, own

    return sorted(tables, key=turn)


class Backlog:
    """Hands out tasks, and stores their results as they come, so that a kill loses little.

    What is stored in the end is the same as if the tasks had finished in order.
    """

    def __init__(self, store: Store, info: RunInfo, tables: Sequence[StoredTable]) -> None:
        self._store = store
        self._decisions: dict[int, Decision] = {}
        self._faults = store.faults(min((table.id for table in tables), default=0))
        self._stopped: set[int] = set()
        self._too_slow: set[str] = set()
        self._missing: dict[StoredTable, range] = {}
        self._sent: dict[Play, tuple[int, float]] = {}  # number and time, until it is stored
        self._waiting: dict[Play, Sequence[Block]] = {}  # for an earlier task
        self._overtakers: list[tuple[int, Play]] = []  # stored before an earlier task was
        self._pace: dict[str, float] = {}  # the fewest seconds that a block with this entrant took
        self.stored_games = 0
        in_rounds = _in_rounds(tables, secret_order(info, store.entrants()))
        for table in sorted(in_rounds, key=lambda table: store.deals_played(table.id)):
            played, deals = store.deals_played(table.id), table.own_deals or info.deals
            self.stored_games += min(played, deals) * len(table.seatings)
            if decision := decision_so_far(store, table, info, self._faults[table.id]):
                self._decisions[table.id] = decision
                self._stopped |= {table.id} if decision.made else set()
            counted = decision.deals if decision and decision.made else deals
            self._faults[table.id] = [f for f in self._faults[table.id] if f.deal < counted]
            self._look_for_a_stop(table)
            if played < deals:
                # A block that was cut short is played again whole: its agents may learn within it.
                self._missing[table] = range(played // BLOCK * BLOCK, deals)
        self.missing_games = sum(
            len(deals) * len(table.seatings)
            for table, deals in self._missing.items()
            if self._is_open(table)
        )

    def _look_for_a_stop(self, table: StoredTable) -> None:
        faults = self._faults[table.id]
        if stop := find_stop(table.seatings, faults):
            self._stopped.add(table.id)
            late = {table.seatings[f.seating][f.seat] for f in faults if f.status == "timeout"}
            self._too_slow |= set() if table.round else stop.disqualified & late

    def _is_open(self, table: StoredTable) -> bool:
        """Whether it plays on. An entrant that timeouts have disqualified closes all its tables."""
        return table.id not in self._stopped and self._too_slow.isdisjoint(table.members)

    def tasks(self, workers: int = 1) -> Iterator[Play]:
        """The missing blocks. Tables take turns, so an interrupted run has played them evenly."""
        wanted = TASKS_A_WORKER * workers if workers > 1 else 1
        share = sum(map(len, self._missing.values())) // BLOCK // wanted
        numbers = count()
        while self._missing:
            for table, deals in list(self._missing.items()):
                if not (deals and self._is_open(table)):
                    del self._missing[table]
                    continue
                size = BLOCK * max(1, self._blocks_a_task(table, share))
                if table.id in self._decisions:  # whatever comes after the decision is wasted
                    size = min(size, BLOCK * (1 + deals.start // BLOCK // 4))
                self._missing[table] = deals[size:]
                task = Play(table, deals[:size])
                self._sent[task] = next(numbers), time.monotonic()
                yield task

    def _blocks_a_task(self, table: StoredTable, share: int) -> int:
        most = GAMES_A_TASK // BLOCK // len(table.seatings)
        if table.exact:
            return most
        pace = max(1e-6, *(self._pace.get(label, SECONDS_A_TASK) for label in table.members))
        return int(min(max(share, SHORTEST_TASK / pace), SECONDS_A_TASK / pace, most))

    def keep(self, task: Play, blocks: Sequence[Block]) -> None:
        """Store a task's blocks, and then any that waited for them.

        They wait for the earlier tasks of their table. With a timeout at the table they wait for
        all earlier tasks, since timeouts can close other tables.
        """
        pace = (time.monotonic() - self._sent[task][1]) / len(blocks)
        for label in task.labels:
            self._pace[label] = min(pace, self._pace.get(label, pace))
        self._waiting[task], behind = blocks, set[int]()
        for each in list(self._sent):
            ready = each in self._waiting and each.table.id not in behind
            if not ready or (behind and self._has_timeouts(each)):
                behind.add(each.table.id)
                continue
            number = self._sent.pop(each)[0]
            self._store_blocks(each.table, self._waiting.pop(each))
            if behind:
                self._overtakers.append((number, each))
            else:
                self._take_back_after(number)

    def _has_timeouts(self, task: Play) -> bool:
        new = [fault for block in self._waiting[task] for fault in block.faults]
        return any(fault.status == "timeout" for fault in self._faults[task.table.id] + new)

    def _take_back_after(self, number: int) -> None:
        """Delete what later tasks have stored for an entrant that is now too slow to play them."""
        self._overtakers = [each for each in self._overtakers if each[0] > number]
        for _, task in self._overtakers:
            if self._too_slow.intersection(task.labels):
                self._store.drop_blocks(task.table.id, task.deals.start // BLOCK)

    def _store_blocks(self, table: StoredTable, blocks: Sequence[Block]) -> None:
        """Store them up to the one in which the table stops."""
        if not self._is_open(table):
            return
        kept = []
        for block in blocks:
            kept.append(block)
            if block.faults:
                self._faults[table.id] += block.faults
                self._look_for_a_stop(table)
            if table.id in self._decisions and block.deals == BLOCK:
                self._update_decision(table, block)
            if table.id in self._stopped:
                break
        self._store.add_blocks(table.id, kept)

    def _update_decision(self, table: StoredTable, block: Block) -> None:
        decision = self._decisions[table.id]
        decision.add(block)
        if decision.made:
            self._stopped.add(table.id)
