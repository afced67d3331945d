"""Writes the model file, so that no crash, full disk or second writer can spoil it."""

import os
import sqlite3
from collections.abc import Container, Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

import numpy as np

from trodden.motion.tables import Sheet
from trodden.runtime.storage import change_log, drafts
from trodden.runtime.storage.access import MODEL_BYTE, PRIVATE, Access, access_of, lock
from trodden.runtime.storage.changes import Shadow, TableChange, batches
from trodden.runtime.storage.deltas import delta_of
from trodden.runtime.storage.file_format import (
    FORMAT_VERSION,
    Contents,
    SpoiltError,
    StorageError,
    StoredModel,
    connect,
    read_file,
    require_readable,
    stated_checksums,
)
from trodden.runtime.storage.writing import write_backlog, write_changes, write_whole

MOST_LOGGED = 500_000  # rows in one save; more, as from a large merge, go straight to the tables
WRITE_PATIENCE = 1.5  # s to wait for readers; two such waits must fit into a stop


class ModelFile:
    """A model's only writer. A new file appears, whole, at the first save."""

    def __init__(self, path: Path, access: Access = PRIVATE) -> None:
        """`access` is for a new file. One that exists keeps its own."""
        self.path, self._access = path, access_of(path, access)
        self._held = ExitStack()
        self._shadow = Shadow()
        self._contents: Contents | None = None
        self._logged = 0  # bytes of the log that the tables have yet to get
        self._left_as: list[tuple[int, ...]] = []
        if path.exists():
            self._lock(path)
        else:
            drafts.require_a_place(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    @property
    def is_disturbed(self) -> bool:
        """Whether anything else may have changed or removed the file."""
        return self._signs_of_change() != self._left_as

    def read(self) -> StoredModel | None:
        """What the file holds, or None if there is no file yet. Call this before saving."""
        self.start_over()
        if not self.path.exists():
            return None
        stored = read_file(self.path)
        self._contents, self._logged = stored.contents, stored.backlog.size
        self._left_as = self._signs_of_change()
        return stored

    def start_over(self) -> None:
        """Let the next save write every table anew."""
        self._shadow = Shadow()

    def expect(self, sheets: Iterable[Sheet]) -> None:
        """If these are just what the file holds, the next save writes only what has changed."""
        shadow = Shadow()
        shadow.stage(sheets)
        shadow.mark_saved(shadow.checksums_after(shadow.changes()))
        if self._contents == (FORMAT_VERSION, shadow.checksums):
            self._shadow = shadow

    def save(self, sheets: Iterable[Sheet], to_log: bool = False) -> int:
        self.stage(sheets)
        return self.commit(to_log)

    def stage(self, sheets: Iterable[Sheet], later: Container[str] = ()) -> None:
        """Copy what is to be saved. The model may change again while `commit` runs."""
        if not self.path.exists():
            self.start_over()
        self._shadow.stage(sheets, later)

    def commit(self, to_log: bool = False) -> int:
        """Write what was staged, whole or not at all. After a failure, the next save makes up.

        Unless it goes `to_log`, the tables also get all that the log holds.
        Returns about how many bytes the disk was given.
        """
        changes = self._shadow.changes()
        checksums = self._shadow.checksums_after(changes)
        with drafts.saving(self.path):
            if not self._shadow.checksums:
                written = self._write_whole(changes, checksums)
            elif to_log and os.access(self.path, os.W_OK) and _suits_the_log(changes):
                written = self._append(changes, checksums)
            else:
                written = self._write_changes(changes, checksums)
            self._contents = Contents(FORMAT_VERSION, checksums)
            self._left_as = self._signs_of_change()
        self._shadow.mark_saved(checksums)
        return written

    def _write_whole(self, changes: list[TableChange], checksums: dict[str, int]) -> int:
        if self.path.exists():
            self._require_untouched()
            with closing(self._connect()) as database:
                write_whole(database, changes, checksums)
                _enlarge_pages(database)
            self._drop_log()
        else:
            self._create(changes, checksums)
        return self.path.stat().st_size

    def _create(self, changes: list[TableChange], checksums: dict[str, int]) -> None:
        self._held.close()
        with drafts.draft_of(self.path, self._access) as draft:
            if self.path.exists():
                raise self._not_ours()
            with closing(drafts.create(draft)) as database:
                write_whole(database, changes, checksums)
            self._lock(draft)
            drafts.put_in_place(draft, self.path)
        self._logged = 0

    def _append(self, changes: list[TableChange], checksums: dict[str, int]) -> int:
        self._require_untouched()
        deltas = {change.table.name: delta for change in changes if (delta := delta_of(change))}
        if not deltas:
            return 0
        start, before = self._logged, self._shadow.checksums
        self._logged = change_log.append(self.path, start, deltas, before, checksums)
        return self._logged - start + drafts.PAGE_BYTES

    def _write_changes(self, changes: list[TableChange], checksums: dict[str, int]) -> int:
        self._require_untouched()
        if not self._logged and checksums == self._shadow.checksums:
            return 0
        size, journal = self.path.stat().st_size, drafts.journal_of(self.path)
        with closing(self._connect()) as database:
            database.execute("BEGIN EXCLUSIVE")
            backlog = change_log.read_log(self.path, stated_checksums(database))
            if backlog.checksums != self._shadow.checksums:
                raise self._not_ours()
            write_backlog(database, backlog)
            write_changes(database, changes, checksums)
            overwritten = journal.stat().st_size if journal.exists() else 0
            database.execute("COMMIT")
        self._drop_log()
        return 2 * overwritten + max(self.path.stat().st_size - size, 0)

    def _connect(self) -> sqlite3.Connection:
        database = connect(self.path, WRITE_PATIENCE)
        database.execute("PRAGMA synchronous = EXTRA")
        return database

    def _drop_log(self) -> None:
        self._logged = 0
        with suppress(OSError):  # it no longer follows from the tables, so readers pass it over
            change_log.log_of(self.path).unlink()

    def _lock(self, path: Path) -> None:
        require_readable(path)
        file = self._held.enter_context(path.open("r+b" if os.access(path, os.W_OK) else "rb"))
        try:
            lock(file.fileno(), MODEL_BYTE)
        except BlockingIOError:
            self._held.close()
            raise StorageError(
                f"{path} is in use by another Trodden", "stop that one, or use another model"
            ) from None
        except OSError as error:
            self._held.close()
            raise StorageError(
                f"cannot lock {path}: {error.strerror}",
                "turn on locking for its file system, or keep the model on a local disk",
            ) from None

    def _require_untouched(self) -> None:
        if self.is_disturbed:
            stored = read_file(self.path)
            if stored.contents != self._contents:
                raise self._not_ours()
            self._logged = stored.backlog.size
            self._held.close()  # it may be a copy of the file that we locked
            self._lock(self.path)

    def _signs_of_change(self) -> list[tuple[int, ...]]:
        signs: list[tuple[int, ...]] = []
        for path in (self.path, change_log.log_of(self.path)):
            with suppress(OSError):
                found = path.stat()
                signs.append((found.st_ino, found.st_size, found.st_mtime_ns))
        return signs

    def _not_ours(self) -> SpoiltError:
        return SpoiltError(
            f"another program has written {self.path}, which was left as it is",
            "start again to use that file",
        )


def _suits_the_log(changes: list[TableChange]) -> bool:
    """The log would take a NaN, which spoils the model. SQLite refuses it."""
    sheets = [sheet for change in changes for sheet in change.added]
    if sum(np.count_nonzero(sheet.present) for sheet in sheets) > MOST_LOGGED:
        return False
    columns = (column for rows in batches(sheets) for column in rows.values())
    return not any(column.dtype == float and np.isnan(column).any() for column in columns)


def _enlarge_pages(database: sqlite3.Connection) -> None:
    """Those of format 2 are smaller than Linux writes, which upsets the count of bytes written."""
    if database.execute("PRAGMA page_size").fetchone() != (drafts.PAGE_BYTES,):
        with suppress(sqlite3.OperationalError):  # for lack of room; the model is saved anyway
            database.execute(f"PRAGMA page_size = {drafts.PAGE_BYTES}")
            database.execute("VACUUM")
