"""The tables of `results.sqlite`, their checksums, and the migration from format 1.

A block has a checksum of its own. Each other table has one in `checksums`: the sum of its rows',
which does not depend on their order and is updated without reading the rest.
"""

import json
import sqlite3
import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

FORMAT = 2
FIRST_FORMAT = """
PRAGMA page_size = 32768;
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
PRAGMA user_version = 1;
"""
SUMMED = "run", "entrants", "measurements", "exhibits", "tables", "current", "faults", "file_lists"
BLOCK_COLUMNS = "table_id, block, deals, returns, lengths, moves, luck"
_BLOCK_HEAD = struct.Struct("<6q").pack


def write_key(fingerprints: list[str], round_: int, deals: int) -> str:
    """`tables.fingerprints`. The list of a table that belongs to a round ends with that round."""
    return json.dumps([*fingerprints, *[{"round": round_, "deals": deals}] * bool(round_)])


def read_key(text: str) -> tuple[list[str], int, int]:
    *fingerprints, last = json.loads(text)
    if isinstance(last, dict):
        return fingerprints, int(last["round"]), int(last["deals"])
    return [*fingerprints, last], 0, 0


def block_checksum(
    table_id: int,
    number: int,
    deals: int,
    returns: bytes,
    lengths: bytes,
    moves: bytes,
    luck: bytes,
) -> int:
    head = _BLOCK_HEAD(table_id, number, deals, len(returns), len(lengths), len(moves))
    return zlib.crc32(b"".join((head, returns, lengths, moves, luck)))


def rows_checksum(rows: Iterable[Sequence[Any]]) -> int:
    return sum(zlib.crc32(json.dumps(row).encode()) for row in rows)


def table_checksums(db: sqlite3.Connection) -> dict[str, int]:
    return {name: rows_checksum(db.execute(f"SELECT * FROM {name}")) for name in SUMMED}


def empty_store(version: int = FORMAT) -> sqlite3.Connection:
    """In memory."""
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    db.executescript(FIRST_FORMAT)
    if version == FORMAT:
        migrate(db)
    return db


def migrate(db: sqlite3.Connection) -> None:
    """From format 1, in one transaction."""
    db.create_function("block_checksum", 7, block_checksum)
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(
            "CREATE TABLE IF NOT EXISTS file_lists "
            "(label TEXT, fingerprint TEXT, files TEXT NOT NULL, PRIMARY KEY (label, fingerprint))"
        )
        db.execute("CREATE TABLE checksums (name TEXT PRIMARY KEY, value INTEGER NOT NULL)")
        db.executemany("INSERT INTO checksums VALUES (?, ?)", table_checksums(db).items())
        db.execute("ALTER TABLE blocks ADD COLUMN checksum INTEGER")
        db.execute(f"UPDATE blocks SET checksum = block_checksum({BLOCK_COLUMNS})")
        db.execute(f"PRAGMA user_version = {FORMAT}")
