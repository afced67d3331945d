"""A new file is written under another name, and appears whole or not at all."""

import fcntl
import itertools
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trodden.runtime.storage.file_format import StorageError, read_database, reading

PAGE_BYTES = 1_024  # small, since the rows that one save changes lie far apart


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A free name beside `path`. Rename the draft before leaving, or it is removed."""
    require_a_place(path)
    draft = path.with_name(f".{path.name}.trodden-draft")
    with saving(path):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            draft.unlink(missing_ok=True)
            try:
                yield draft
            finally:
                draft.unlink(missing_ok=True)
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def saving(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        is_busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
        remedy = "free some space, or make the file and its folder writable"
        raise StorageError(
            f"cannot save {path}: {getattr(error, 'strerror', error)}",
            "close the program that has it open" if is_busy else remedy,
        ) from None


def create(draft: Path) -> sqlite3.Connection:
    database = sqlite3.connect(draft, isolation_level=None)
    for setting in (f"page_size = {PAGE_BYTES}", "journal_mode = OFF", "auto_vacuum = FULL"):
        database.execute(f"PRAGMA {setting}")
    return database


def copy_to_draft(source: Path, draft: Path, destination: Path) -> None:
    """A verified copy, in the source's own format, even while that is in use."""
    with reading(source) as original:
        read_database(source, original)
        with saving(destination), closing(create(draft)) as copy:
            original.backup(copy)


def put_in_place(draft: Path, path: Path) -> None:
    journal_of(path).unlink(missing_ok=True)  # or SQLite would play it into this
    draft.rename(path)


def back_up(model: Path, path: Path | None = None) -> Path:
    path = path or unused_name(model, "backup")
    with draft_of(path) as draft:
        if os.path.lexists(path):
            raise StorageError(f"{path} exists already", "choose another name, or remove it")
        copy_to_draft(model, draft, path)
        put_in_place(draft, path)
    return path


def require_a_place(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise StorageError(f"{path} links to nothing", "mount its disk, or remove the link")
    if not path.parent.is_dir():
        raise StorageError(f"there is no folder {path.parent} for the model", "create it")


def journal_of(model: Path) -> Path:
    return model.with_name(f"{model.name}-journal")


def unused_name(model: Path, kind: str) -> Path:
    """Such as model.db.backup3."""
    names = (model.with_name(f"{model.name}.{kind}{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
