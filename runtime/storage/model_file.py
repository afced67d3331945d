"""Writes the model file, so that no crash, full disk or second writer can spoil it."""

import fcntl
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from trodden.motion.tables import Sheet
from trodden.runtime.storage import drafts
from trodden.runtime.storage.changes import Shadow, TableChange, batches
from trodden.runtime.storage.file_format import (
    APPLICATION_ID,
    CHECKSUMS,
    FORMAT_VERSION,
    Contents,
    SpoiltError,
    StorageError,
    StoredModel,
    connect,
    create_statement,
    quoted,
    read_file,
    table_names,
)

WRITE_PATIENCE = 1.5  # s to wait for readers; two such waits must fit into a stop


class ModelFile:
    """A model's only writer. A new file appears, whole, at the first save."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held = ExitStack()
        self._shadow = Shadow()
        self._contents: Contents | None = None
        self._left_as: tuple[int, ...] = ()
        if path.exists():
            self._lock(path)
        else:
            drafts.require_a_place(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def read(self) -> StoredModel | None:
        """What the file holds, or None if there is no file yet. Call this before saving."""
        self._shadow = Shadow()
        if not self.path.exists():
            return None
        stored = read_file(self.path)
        self._contents, self._left_as = stored.contents, self._signs_of_change()
        return stored

    def expect(self, sheets: Iterable[Sheet]) -> None:
        """If these are just what the file holds, the next save writes only what has changed."""
        shadow = Shadow()
        shadow.stage(sheets)
        shadow.mark_saved(shadow.checksums_after(shadow.changes()))
        if self._contents == (FORMAT_VERSION, shadow.checksums):
            self._shadow = shadow

    def save(self, sheets: Iterable[Sheet]) -> None:
        self.stage(sheets)
        self.commit()

    def stage(self, sheets: Iterable[Sheet]) -> None:
        """Copy what is to be saved. The model may change again while `commit` runs."""
        if not self.path.exists():
            self._shadow = Shadow()
        self._shadow.stage(sheets)

    def commit(self) -> None:
        """Write what was staged, in one transaction. After a failure, the next save makes up."""
        changes = self._shadow.changes()
        checksums = self._shadow.checksums_after(changes)
        is_whole = not self._shadow.checksums
        with drafts.saving(self.path):
            if is_whole and not self.path.exists():
                self._create(changes, checksums)
            else:
                self._require_untouched()
                if self._contents != (FORMAT_VERSION, checksums):
                    with closing(connect(self.path, WRITE_PATIENCE)) as database:
                        database.execute("PRAGMA synchronous = EXTRA")
                        write(database, changes, checksums, is_whole)
            self._contents = Contents(FORMAT_VERSION, checksums)
            self._left_as = self._signs_of_change()
        self._shadow.mark_saved(checksums)

    def _create(self, changes: list[TableChange], checksums: dict[str, int]) -> None:
        self._held.close()
        with drafts.draft_of(self.path) as draft:
            if self.path.exists():
                raise self._not_ours()
            with closing(drafts.create(draft)) as database:
                write(database, changes, checksums, is_whole=True)
            self._lock(draft)
            drafts.put_in_place(draft, self.path)

    def _lock(self, path: Path) -> None:
        file = self._held.enter_context(path.open("rb"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._held.close()
            raise StorageError(
                f"{path} is in use by another Trodden", "stop that one, or use another model"
            ) from None

    def _require_untouched(self) -> None:
        if self._signs_of_change() != self._left_as:
            if read_file(self.path).contents != self._contents:
                raise self._not_ours()
            self._held.close()  # it may be a copy of the file that we locked
            self._lock(self.path)

    def _signs_of_change(self) -> tuple[int, ...]:
        found = self.path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns

    def _not_ours(self) -> SpoiltError:
        return SpoiltError(
            f"another program has written {self.path}, which was left as it is",
            "start again to use that file",
        )


def write(
    database: sqlite3.Connection,
    changes: list[TableChange],
    checksums: dict[str, int],
    is_whole: bool,
) -> None:
    database.execute("BEGIN EXCLUSIVE")
    if is_whole:
        for name in table_names(database):
            database.execute(f"DROP TABLE {quoted(name)}")
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for table in (CHECKSUMS, *(change.table for change in changes)):
            database.execute(create_statement(table))
    for table, removed, added in changes:
        key = " AND ".join(f"{name} = ?" for name in table.key)
        values = ", ".join("?" * len(table.kinds))
        database.executemany(f"DELETE FROM {table.name} WHERE {key}", _rows(removed, table.key))
        database.executemany(
            f"INSERT INTO {table.name} VALUES ({values})", _rows(added, table.kinds)
        )
    database.executemany(f"REPLACE INTO {CHECKSUMS.name} VALUES (?, ?)", checksums.items())
    database.execute("COMMIT")


def _rows(sheets: list[Sheet], names: Iterable[str]) -> Iterator[tuple[Any, ...]]:
    for columns in batches(sheets):
        yield from zip(*(columns[name].tolist() for name in names), strict=True)
