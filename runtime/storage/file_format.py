"""The model file's format, and how it is read and verified. See docs/model-file.md."""

import os
import sqlite3
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trodden.motion.tables import DTYPES, Columns, Table
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage import format_1, format_2
from trodden.runtime.storage.change_log import Backlog, log_of, read_log
from trodden.runtime.storage.checksums import checksum, row_hashes
from trodden.runtime.storage.deltas import applied

APPLICATION_ID = int.from_bytes(b"TROD")
FORMAT_VERSION = 3
READ_PATIENCE = 10.0  # s to wait for a save to finish

CHECKSUMS = Table("checksums", {"name": str}, {"checksum": int})
SQL_TYPES: dict[type, str] = {int: "INTEGER", float: "REAL", str: "TEXT"}


class StorageError(TroddenError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause = cause


class SpoiltError(StorageError):
    """The file is not what it should be, and must never be written to."""


class Contents(NamedTuple):
    """Enough about a file to change it, and to notice that someone else has."""

    version: int
    checksums: dict[str, int]  # by table


class StoredModel(NamedTuple):
    contents: Contents
    tables: dict[str, Columns]  # with the backlog in them, as it is in the contents
    backlog: Backlog


def create_statement(table: Table) -> str:
    columns = ", ".join(f"{name} {SQL_TYPES[kind]} NOT NULL" for name, kind in table.kinds.items())
    key = ", ".join(table.key)
    return f"CREATE TABLE {table.name} ({columns}, PRIMARY KEY ({key})) WITHOUT ROWID"


def table_names(database: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    return [name for (name,) in database.execute(query)]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def damaged(path: Path, cause: object) -> SpoiltError:
    return SpoiltError(
        f"{path} is damaged ({cause}) and was left as it is",
        "put a backup in its place with `trodden model restore`, or move it away to start afresh",
    )


def read_file(path: Path, is_foreign: bool = False) -> StoredModel:
    """Read and verify a model, whether or not it is in use."""
    with reading(path, is_foreign) as database:
        return read_database(path, database, is_foreign)


def read_tables(path: Path, names: Set[str]) -> dict[str, Columns]:
    """Those of a few tables that the file has: quickly, and so unverified."""
    with reading(path) as database:
        _version(path, database)
        tables = {name: _read_table(database, name) for name in names & set(table_names(database))}
        deltas = read_log(path, stated_checksums(database)).deltas if tables else {}
    return tables | {name: applied(tables[name], deltas[name]) for name in names & deltas.keys()}


def require_readable(path: Path) -> None:
    if not path.exists():
        raise StorageError(f"there is no model {path}", "check the path, or make one with `learn`")
    if not path.is_file():
        raise StorageError(f"cannot read {path}, which is not a file", "check the path")
    if not os.access(path, os.R_OK):
        raise StorageError(
            f"this user may not read {path}", "run as its owner, or change its owner or mode"
        )


@contextmanager
def reading(path: Path, is_foreign: bool = False) -> Iterator[sqlite3.Connection]:
    """A transaction, so that no save is seen half done. A foreign file is never locked."""
    require_readable(path)
    try:
        with closing(
            connect(path, READ_PATIENCE, "ro&immutable=1" if is_foreign else "rw")
        ) as database:
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise _unreadable(path, error) from None


def read_database(
    path: Path, database: sqlite3.Connection, is_foreign: bool = False
) -> StoredModel:
    """The transaction keeps the writer from emptying the log meanwhile."""
    version = _version(path, database)
    try:
        (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise ValueError(" ".join(verdict.split()))
        if version == 1:
            tables, backlog = format_1.read_tables(database), Backlog(0, {}, {})
        else:
            tables = {name: _read_table(database, name) for name in table_names(database)}
            del tables[CHECKSUMS.name]
            stated = stated_checksums(database)
            backlog = Backlog(0, {}, stated) if is_foreign else read_log(path, stated)
        for name, delta in backlog.deltas.items():
            tables[name] = applied(tables[name], delta)
        sums = {name: checksum(row_hashes(columns)) for name, columns in tables.items()}
        if version > 1 and sums != backlog.checksums:
            raise ValueError("a checksum is wrong")
        if version < FORMAT_VERSION:
            tables = format_2.upgraded(tables)
    except OSError as error:
        cause = f"cannot read {log_of(path)}, the model's latest changes: {error.strerror}"
        raise StorageError(cause, "give it the model's owner and mode") from None
    except (ValueError, TypeError, AttributeError, LookupError, OverflowError) as error:
        raise damaged(path, error) from None  # a damaged row can hold any type
    return StoredModel(Contents(version, sums), tables, backlog)


def stated_checksums(database: sqlite3.Connection) -> dict[str, int]:
    return dict(database.execute(f"SELECT name, checksum FROM {CHECKSUMS.name}"))


def _read_table(database: sqlite3.Connection, name: str) -> Columns:
    kinds = {sql: DTYPES[kind] for kind, sql in SQL_TYPES.items()}
    described = database.execute("SELECT name, type, pk FROM pragma_table_info(?)", (name,))
    columns = described.fetchall()
    key = ", ".join(quoted(column) for column, _, rank in sorted(columns, key=_rank) if rank)
    (count,) = database.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()
    cursor = database.execute(f"SELECT * FROM {quoted(name)} ORDER BY {key}")
    rows = np.fromiter(cursor, [(column, kinds[sql]) for column, sql, _ in columns], count)
    return {column: rows[column] for column, _, _ in columns}


def _rank(column: tuple[str, str, int]) -> int:
    return column[-1]


def _version(path: Path, database: sqlite3.Connection) -> int:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise _not_a_model(path)
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise SpoiltError(
            f"{path} has format {version}, newer than this Trodden's {FORMAT_VERSION}, and was "
            "left as it is",
            "upgrade Trodden, or use `trodden model restore` with an older backup",
        )
    if version < 1:
        raise damaged(path, "it states no format")
    return version


def _unreadable(path: Path, error: sqlite3.Error) -> StorageError:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_NOTADB":
        return _not_a_model(path)
    if name == "SQLITE_BUSY":
        return StorageError(f"{path} is held by another program", "close that, and try again")
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return StorageError(
            f"{path} holds an interrupted save, which only a user who may write to it can undo",
            "run `trodden model check` as that user",
        )
    return damaged(path, error)


def _not_a_model(path: Path) -> SpoiltError:
    return SpoiltError(
        f"{path} is not a Trodden model, or is damaged, and was left as it is",
        "check the path, use `trodden model restore`, or move it away to start afresh",
    )


def connect(path: Path, patience: float, mode: str = "rw") -> sqlite3.Connection:
    # Readers also ask for "rw", to roll back an interrupted save. It never creates the file.
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=patience, isolation_level=None)
