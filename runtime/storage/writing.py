"""Changes the tables in a model file."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from trodden.motion.tables import Columns, only
from trodden.runtime.storage.change_log import Backlog
from trodden.runtime.storage.changes import TableChange, batches
from trodden.runtime.storage.deltas import applied
from trodden.runtime.storage.file_format import (
    APPLICATION_ID,
    CHECKSUMS,
    FORMAT_VERSION,
    create_statement,
    quoted,
    table_names,
)


def write_whole(
    database: sqlite3.Connection, changes: list[TableChange], checksums: dict[str, int]
) -> None:
    """In one transaction, which leaves no trace of the tables that were there."""
    database.execute("PRAGMA secure_delete = ON")
    database.execute("BEGIN EXCLUSIVE")
    for name in table_names(database):
        database.execute(f"DROP TABLE {quoted(name)}")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table in (CHECKSUMS, *(change.table for change in changes)):
        database.execute(create_statement(table))
    write_changes(database, changes, checksums)
    database.execute("COMMIT")


def write_changes(
    database: sqlite3.Connection, changes: list[TableChange], checksums: dict[str, int]
) -> None:
    for table, removed, added in changes:
        for rows in batches(removed):
            _delete(database, table.name, rows, list(table.key))
        for rows in batches(added):
            _put(database, "INSERT", table.name, rows)
    _write_checksums(database, checksums)


def write_backlog(database: sqlite3.Connection, backlog: Backlog) -> None:
    for name, delta in backlog.deltas.items():
        key = delta.key_names
        query = f"SELECT * FROM {quoted(name)} WHERE {_matching(key)}"
        wanted = _tuples(only(delta.columns, delta.counts <= 0), key)
        found = np.fromiter(
            (row for values in wanted for row in database.execute(query, values)),
            [(column, values.dtype) for column, values in delta.columns.items()],
        )
        rows = applied({column: found[column] for column in delta.columns}, delta)
        _delete(database, name, only(delta.columns, delta.counts < 0), key)
        _put(database, "REPLACE", name, rows)
    if backlog.size:
        _write_checksums(database, backlog.checksums)


def _write_checksums(database: sqlite3.Connection, checksums: dict[str, int]) -> None:
    database.executemany(f"REPLACE INTO {CHECKSUMS.name} VALUES (?, ?)", checksums.items())


def _delete(database: sqlite3.Connection, table: str, rows: Columns, key: list[str]) -> None:
    database.executemany(f"DELETE FROM {quoted(table)} WHERE {_matching(key)}", _tuples(rows, key))


def _put(database: sqlite3.Connection, verb: str, table: str, rows: Columns) -> None:
    """Binding takes most of the time, so a column of zeros, such as an unwatched hour, is not."""
    key, *others = rows
    bound = [key, *(name for name in others if rows[name].dtype == object or rows[name].any())]
    values = ", ".join("?" if name in bound else "0" for name in rows)
    database.executemany(f"{verb} INTO {quoted(table)} VALUES ({values})", _tuples(rows, bound))


def _matching(key: list[str]) -> str:
    return " AND ".join(f"{quoted(name)} = ?" for name in key)


def _tuples(rows: Columns, names: Iterable[str]) -> Iterator[tuple[Any, ...]]:
    return zip(*(rows[name].tolist() for name in names), strict=True)
