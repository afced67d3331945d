"""A new file is written under another name, and appears whole or not at all."""

import itertools
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from trodden.runtime.storage.access import (
    DRAFT_BYTE,
    OWNER_ONLY,
    PRIVATE,
    Access,
    access_of,
    give,
    lock,
    open_privately,
)
from trodden.runtime.storage.change_log import log_of, sync_folder
from trodden.runtime.storage.file_format import StorageError, read_database, reading
from trodden.runtime.storage.writing import write_backlog

PAGE_BYTES = 4_096  # the least that Linux writes


@contextmanager
def draft_of(path: Path, access: Access = PRIVATE) -> Iterator[Path]:
    """An empty file beside `path`. Rename it before leaving, or it is removed."""
    require_a_place(path)
    draft = path.with_name(f".{path.name}.trodden-draft")
    with saving(path):
        descriptor = _claim(draft)
        try:
            give(descriptor, access._replace(mode=access.mode | OWNER_ONLY))
            yield draft
            give(descriptor, access)  # which may be read-only
            os.fsync(descriptor)
            sync_folder(path.parent)
        finally:
            if _is_named(descriptor, draft):
                draft.unlink()
            os.close(descriptor)


def _claim(draft: Path) -> int:
    """Wait for whoever else is writing this draft, and remove one that a crash has left."""
    while True:
        with open(draft, "ab", opener=open_privately) as file:
            lock(file.fileno(), DRAFT_BYTE, wait=True)
            if _is_named(file.fileno(), draft):
                if not os.fstat(file.fileno()).st_size:
                    return os.dup(file.fileno())
                draft.unlink()


def _is_named(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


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
        backlog = read_database(source, original).backlog
        with saving(destination), closing(create(draft)) as copy:
            original.backup(copy)
            copy.execute("BEGIN")
            write_backlog(copy, backlog)
            copy.execute("COMMIT")


def put_in_place(draft: Path, path: Path) -> None:
    for companion in companions_of(path):  # or they would be played into this
        companion.unlink(missing_ok=True)
    draft.rename(path)


def back_up(model: Path, path: Path | None = None) -> Path:
    path = path or unused_name(model, "backup")
    with draft_of(path, access_of(model)._replace(mode=OWNER_ONLY)) as draft:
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
    real = model.resolve()
    return real.with_name(f"{real.name}-journal")


def companions_of(model: Path) -> list[Path]:
    """The files that are part of a model while it is in use, and after a crash."""
    return [journal_of(model), log_of(model)]


def unused_name(model: Path, kind: str) -> Path:
    """Such as model.db.backup3."""
    names = (model.with_name(f"{model.name}.{kind}{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
