"""Writes the model file, so that no crash, full disk or second writer can spoil it."""

import fcntl
import itertools
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from trodden.motion.records import Arrays
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.file_format import (
    SCHEMA,
    Contents,
    SpoiltError,
    Stored,
    connect,
    read_contents,
)
from trodden.runtime.storage.patches import Shadow

WRITE_PATIENCE = 1.5  # s to wait for readers; two such waits must fit into a stop
SLACK_BYTES = 1 << 20  # patches may outgrow twice the model by this much before they are folded


class ModelFile:
    """A model's only writer. A new file appears, whole, at the first save."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._held = ExitStack()
        self._shadow = Shadow()
        self._frame = ""
        self._contents = Contents()
        self._left_as: tuple[int, ...] = ()
        if path.exists():
            self._lock(path)
        else:
            self._require_a_place()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def read(self) -> Stored | None:
        """What the file holds, or None if there is no file yet. Call this before saving."""
        if not self.path.exists():
            return None
        stored, self._contents = read_contents(self.path)
        self._left_as = self._signs_of_change()
        self.stage(*stored)
        self._shadow.mark_saved()
        return stored

    def save(self, frame: str, arrays: Arrays) -> None:
        """Write a model whole, in one transaction, leaving the file at its smallest."""
        self.stage(frame, arrays)
        self.commit(fold=True)

    def stage(self, frame: str, arrays: Arrays) -> None:
        """Copy what is to be saved. The arrays may change again while `commit` runs."""
        self._frame = frame
        self._shadow.update(arrays)

    def commit(self, *, fold: bool = False) -> None:
        """Write what was staged and is not yet on disk. After a failure, nothing is forgotten."""
        try:
            if self.path.exists():
                self._require_untouched()
                self._append(fold)
            else:
                self._create()
            self._left_as = self._signs_of_change()
        except (sqlite3.Error, OSError) as error:
            is_busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            remedy = "free some space, or make the file and its folder writable"
            raise TroddenError(
                f"cannot save {self.path}: {getattr(error, 'strerror', error)}; "
                + ("close the program that has it open" if is_busy else remedy)
            ) from None
        self._shadow.mark_saved()

    def _create(self) -> None:
        self._held.close()
        self._require_a_place()
        draft = self.path.with_name(f".{self.path.name}.trodden-draft")
        with _locked_folder(self.path.parent) as folder:
            if self.path.exists():
                raise self._not_ours()
            draft.unlink(missing_ok=True)
            try:
                with closing(sqlite3.connect(draft, isolation_level=None)) as database:
                    database.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA} BEGIN;")
                    self._write(database, fold=True)
                self._lock(draft)
                journal_of(self.path).unlink(missing_ok=True)  # or SQLite would play it into this
                draft.rename(self.path)
            finally:
                draft.unlink(missing_ok=True)
            os.fsync(folder)

    def _append(self, fold: bool) -> None:
        fold = fold or self._contents.patch_bytes > 2 * self._shadow.size + SLACK_BYTES
        if fold or self._shadow.has_unsaved() or self._shadow.layout != self._contents.layout:
            with closing(connect(self.path, WRITE_PATIENCE)) as database:
                database.executescript("PRAGMA synchronous = EXTRA; BEGIN EXCLUSIVE;")
                self._write(database, fold)

    def _write(self, database: sqlite3.Connection, fold: bool) -> None:
        contents = Contents() if fold else self._contents
        contents = contents._replace(frame=self._frame, layout=self._shadow.layout)
        if fold:
            database.execute("DELETE FROM patches")
        for patch in self._shadow.patches(everything=fold):
            database.execute("INSERT INTO patches (array, chunks, data) VALUES (?, ?, ?)", patch)
            contents = contents.after(patch)
        database.execute("DELETE FROM model")
        database.execute("INSERT INTO model VALUES (?, ?, ?)", (*contents[:2], contents.checksum))
        database.execute("COMMIT")
        self._contents = contents

    def _lock(self, path: Path) -> None:
        file = self._held.enter_context(path.open("rb"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._held.close()
            raise TroddenError(
                f"{path} is in use by another Trodden; stop that one, or use another model"
            ) from None

    def _require_a_place(self) -> None:
        if self.path.is_symlink():
            raise TroddenError(f"{self.path} links to nothing; mount its disk, or remove the link")
        if not self.path.parent.is_dir():
            raise TroddenError(f"there is no folder {self.path.parent} for the model; create it")

    def _require_untouched(self) -> None:
        if self._signs_of_change() != self._left_as:
            if read_contents(self.path)[1] != self._contents:
                raise self._not_ours()
            self._held.close()  # it may be a copy of the file that we locked
            self._lock(self.path)

    def _signs_of_change(self) -> tuple[int, ...]:
        found = self.path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns

    def _not_ours(self) -> SpoiltError:
        return SpoiltError(
            f"another program has written {self.path}, which was left as it is; "
            "start again to use that file"
        )


def journal_of(model: Path) -> Path:
    return model.with_name(f"{model.name}-journal")


def unused_name(model: Path, kind: str) -> Path:
    """Such as model.db.backup3."""
    names = (model.with_name(f"{model.name}.{kind}{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def _locked_folder(path: Path) -> Iterator[int]:
    folder = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield folder
    finally:
        os.close(folder)
