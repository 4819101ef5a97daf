"""`results.sqlite`, the record of a run. Every table of figures is derived from it.

Games are filed under their entrants' labels and fingerprints, and are never overwritten by other
code's. The `entrants` and `current` rows say which of them make up the tournament as last run.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from arena.core.arrays import FloatArray
from arena.core.errors import refuse_a_newer_format
from arena.core.exploitability import Measurement
from arena.core.games import LIVE
from arena.core.seeds import BLOCK
from arena.play.blocks import Block, FaultRecord, read_moves, read_returns
from arena.play.table import Table
from arena_kernels.errors import ArenaError

FILE = "results.sqlite"
FORMAT = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE run (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE entrants (label TEXT PRIMARY KEY, spec TEXT NOT NULL, fingerprint TEXT NOT NULL);
CREATE TABLE measurements (
    label TEXT, fingerprint TEXT, found TEXT NOT NULL, PRIMARY KEY (label, fingerprint));
CREATE TABLE exhibits (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT, seatings TEXT NOT NULL, fingerprints TEXT NOT NULL,
    UNIQUE (seatings, fingerprints));
CREATE TABLE current (position INTEGER PRIMARY KEY, table_id INTEGER NOT NULL, exact TEXT);
CREATE TABLE blocks (
    table_id INTEGER, block INTEGER, deals INTEGER NOT NULL,
    returns BLOB NOT NULL, lengths BLOB NOT NULL, moves BLOB NOT NULL, luck BLOB NOT NULL,
    PRIMARY KEY (table_id, block));
CREATE TABLE faults (
    table_id INTEGER, block INTEGER, deal INTEGER, seating INTEGER, seat INTEGER,
    status TEXT NOT NULL, cause TEXT NOT NULL,
    PRIMARY KEY (table_id, block, deal, seating, seat));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_MEASUREMENT = TypeAdapter(Measurement)


@dataclass(frozen=True)
class RunInfo:
    game: str
    game_version: int
    address: str | None  # a spec that loads the game, unless it was made by hand
    num_players: int
    constant_sum: float | None
    min_return: float  # what a forfeit pays
    seed: int
    deals: int
    until_decided: bool
    margin: float
    raw: bool
    others: dict[str, Any]  # the other options that can change a result, where they were given
    versions: dict[str, str]
    max_return: float | None = None  # 0.1 did not store it
    bounds_are_estimates: bool = False


@dataclass(frozen=True)
class Entrant:
    label: str
    spec: str
    fingerprint: str


@dataclass(frozen=True)
class StoredTable(Table):
    id: int
    # [seating, seat], if all its entrants are known policies
    exact: list[list[float]] | None = field(compare=False)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @classmethod
    def for_writing(cls, folder: Path | None) -> Self:
        """The folder's store, made if need be; without a folder, one in memory."""
        store = cls._connect(folder / FILE if folder else None, "rwc")
        if not store._db.execute("SELECT 1 FROM sqlite_schema").fetchone():
            store._db.execute("PRAGMA page_size = 32768")
            store._db.executescript(SCHEMA)
        store._db.execute(
            "CREATE TABLE IF NOT EXISTS file_lists "
            "(label TEXT, fingerprint TEXT, files TEXT NOT NULL, PRIMARY KEY (label, fingerprint))"
        )
        # Each task is a transaction. With a log, that is cheap and still survives a crash.
        store._db.execute("PRAGMA journal_mode = WAL")
        store._db.execute("PRAGMA synchronous = NORMAL")
        return store

    @classmethod
    def for_reading(cls, folder: Path) -> Self:
        if not (folder / FILE).is_file():
            raise ArenaError(f"{folder} holds no {FILE}. Give the folder of an `arena run`.")
        store = cls._connect(folder / FILE, "rw")
        if store.info() is None or not any(
            store.deals_played(table.id) for table in store.tables()
        ):
            raise ArenaError(f"the run in {folder} stopped before its first game. Run it again.")
        return store

    @classmethod
    def _connect(cls, path: Path | None, mode: str) -> Self:
        address = f"{path.resolve().as_uri()}?mode={mode}" if path else ":memory:"
        try:
            db = sqlite3.connect(address, uri=True, check_same_thread=False)
            (found,) = db.execute("PRAGMA user_version").fetchone()
            foreign = not found and db.execute("SELECT 1 FROM sqlite_schema").fetchone()
        except sqlite3.Error as error:
            raise ArenaError(f"cannot open {path}: {error}") from None
        if foreign:
            raise ArenaError(f"{path} was not written by agent-arena. Choose another folder.")
        refuse_a_newer_format(path, found, FORMAT)
        return cls(db)

    def finish_writing(self) -> None:
        """Fold the log in, so that the record is one file and opens from a read-only folder."""
        try:
            self._db.execute("PRAGMA busy_timeout = 0")
            self._db.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError:  # somebody is reading; the last to leave folds it in
            pass

    def close(self) -> None:
        self._db.close()

    def begin(
        self,
        info: RunInfo,
        entrants: Sequence[Entrant],
        tables: Iterable[tuple[Table, list[list[float]] | None]],
    ) -> None:
        """Make this the current tournament. Each table comes with its exact returns, if any."""
        prints = {entrant.label: entrant.fingerprint for entrant in entrants}
        with self._db as db:
            values = [(key, json.dumps(value)) for key, value in asdict(info).items()]
            db.executemany("REPLACE INTO run VALUES (?, ?)", values)
            db.execute("DELETE FROM entrants")
            db.execute("DELETE FROM current")
            db.execute("DELETE FROM exhibits")
            db.execute("DELETE FROM measurements WHERE fingerprint = ?", (LIVE,))
            rows = [(each.label, each.spec, each.fingerprint) for each in entrants]
            db.executemany("INSERT INTO entrants VALUES (?, ?, ?)", rows)
            for position, (table, exact) in enumerate(tables):
                fingerprints = [prints[label] for label in table.members]
                key = json.dumps(table.seatings), json.dumps(fingerprints)
                row = (
                    position,
                    self._table_id(key, afresh=LIVE in fingerprints),
                    json.dumps(exact),
                )
                db.execute("INSERT INTO current VALUES (?, ?, ?)", row)

    def _table_id(self, key: tuple[str, str], *, afresh: bool) -> int | None:
        """A table that starts afresh gets a new id, so that older results cannot read its games."""
        db = self._db
        old = db.execute(
            "SELECT id FROM tables WHERE seatings = ? AND fingerprints = ?", key
        ).fetchone()
        if old and not afresh:
            return int(old[0])
        if old:
            db.execute("DELETE FROM blocks WHERE table_id = ?", old)
            db.execute("DELETE FROM faults WHERE table_id = ?", old)
            db.execute("DELETE FROM tables WHERE id = ?", old)
        return db.execute("INSERT INTO tables VALUES (NULL, ?, ?)", key).lastrowid

    def add_blocks(self, table_id: int, blocks: Sequence[Block]) -> None:
        with self._db as db:
            rows = [(table_id, *block[:6]) for block in blocks]
            db.executemany("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            db.execute(
                "DELETE FROM faults WHERE table_id = ? AND block BETWEEN ? AND ?",
                (table_id, blocks[0].number, blocks[-1].number),
            )
            faults = [
                (table_id, block.number, *fault[:4], _encodable(fault.cause))
                for block in blocks
                for fault in block.faults
            ]
            db.executemany("INSERT INTO faults VALUES (?, ?, ?, ?, ?, ?, ?)", faults)

    def add_measurement(self, entrant: Entrant, found: Measurement) -> None:
        with self._db as db:
            row = entrant.label, entrant.fingerprint, json.dumps(asdict(found))
            db.execute("REPLACE INTO measurements VALUES (?, ?, ?)", row)

    def file_lists(self, label: str) -> dict[str, Any]:
        """The files that each of an entrant's stored versions was seen to use, by fingerprint."""
        rows = self._db.execute(
            "SELECT fingerprint, files FROM file_lists WHERE label = ?", (label,)
        )
        return {fingerprint: json.loads(files) for fingerprint, files in rows}

    def add_file_list(self, entrant: Entrant, files: Any) -> None:
        with self._db as db:
            row = entrant.label, entrant.fingerprint, json.dumps(files)
            db.execute("REPLACE INTO file_lists VALUES (?, ?, ?)", row)

    def add_attachment(self, name: str, value: Any) -> None:
        """Keep something that the report shows, and that only the run itself can find out."""
        with self._db as db:
            db.execute("REPLACE INTO exhibits VALUES (?, ?)", (name, json.dumps(value)))

    def attachments(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self._db.execute("SELECT * FROM exhibits")}

    def info(self) -> RunInfo | None:
        values = {key: json.loads(value) for key, value in self._db.execute("SELECT * FROM run")}
        return RunInfo(**values) if values else None

    def entrants(self) -> list[Entrant]:
        return [Entrant(*row) for row in self._db.execute("SELECT * FROM entrants ORDER BY label")]

    def measurements(self) -> dict[str, Measurement]:
        """Of the current entrants."""
        rows = self._db.execute("SELECT label, found FROM measurements NATURAL JOIN entrants")
        return {label: _MEASUREMENT.validate_python(json.loads(text)) for label, text in rows}

    def tables(self) -> list[StoredTable]:
        rows = self._db.execute(
            "SELECT seatings, id, exact FROM current JOIN tables ON id = table_id ORDER BY position"
        )
        return [
            StoredTable(tuple(map(tuple, json.loads(seatings))), table_id, json.loads(exact))
            for seatings, table_id, exact in rows
        ]

    def deals_played(self, table_id: int) -> int:
        """A table's blocks are stored in order, so it has every deal below this."""
        row = self._db.execute(
            "SELECT block, deals FROM blocks WHERE table_id = ? ORDER BY block DESC LIMIT 1",
            (table_id,),
        ).fetchone()
        return int(row[0] * BLOCK + row[1]) if row else 0

    def faults(self) -> defaultdict[int, list[FaultRecord]]:
        """By table id, in order of deal."""
        found = defaultdict(list)
        for table_id, _, *fault in self._db.execute("SELECT * FROM faults ORDER BY 1, 2, 3, 4, 5"):
            found[table_id].append(FaultRecord(*fault))
        return found

    def returns(self, table: StoredTable, blocks: range) -> tuple[FloatArray, FloatArray | None]:
        """The returns, and their control variates if any. Each is [seating, seat, deal]."""
        paid, variates = zip(*self._blocks("returns, luck", table, blocks), strict=True)
        known = read_returns(variates, table.seatings) if all(variates) else None
        return read_returns(paid, table.seatings), known

    def moves(self, table: StoredTable, deal: int, seating: int) -> list[int]:
        number, game = divmod(deal, BLOCK)
        (block,) = self.blocks(table, range(number, number + 1))
        return read_moves(block, len(table.seatings), seating, game)

    def blocks(self, table: StoredTable, blocks: range) -> list[Block]:
        """Without their faults."""
        return [Block(*row[1:]) for row in self._blocks("*", table, blocks)]

    def _blocks(self, columns: str, table: StoredTable, blocks: range) -> list[Any]:
        rows = self._db.execute(
            f"SELECT {columns} FROM blocks WHERE table_id = ? AND block >= ? AND block < ? "
            "ORDER BY block",
            (table.id, blocks.start, blocks.stop),
        ).fetchall()
        if len(rows) < len(blocks):
            raise ArenaError("a later run in this folder has replaced these games. Load it again.")
        return rows


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
