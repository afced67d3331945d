"""The model file's format, and how it is read and verified. See docs/model-file.md."""

import os
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from trodden.motion.records import Arrays
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.patches import Patch, assemble

APPLICATION_ID = int.from_bytes(b"TROD")
FORMAT_VERSION = 1
READ_PATIENCE = 10.0  # s to wait for a save to finish

SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE model (frame TEXT NOT NULL, layout TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE patches (
    id INTEGER PRIMARY KEY, array TEXT NOT NULL, chunks BLOB NOT NULL, data BLOB NOT NULL
);
"""


class SpoiltError(TroddenError):
    """The file is not what it should be, and must never be written to."""


class Stored(NamedTuple):
    frame: str
    arrays: Arrays


class Contents(NamedTuple):
    """Enough about a file to append to it, and to notice that someone else has changed it."""

    frame: str = ""
    layout: str = ""
    patch_crc: int = 0
    patch_bytes: int = 0

    @property
    def checksum(self) -> int:
        return zlib.crc32((self.frame + self.layout).encode(), self.patch_crc)

    def after(self, patch: Patch) -> "Contents":
        crc = zlib.crc32(patch.array.encode() + patch.chunks + patch.data, self.patch_crc)
        return self._replace(patch_crc=crc, patch_bytes=self.patch_bytes + patch.size)


def read_model(path: Path) -> Stored:
    """Read and verify a model, whether or not it is in use."""
    return read_contents(path)[0]


def damaged(path: Path, cause: object) -> SpoiltError:
    return SpoiltError(
        f"{path} is damaged ({cause}) and was left as it is; "
        "put a backup in its place with `trodden model restore`, or move it away to start afresh"
    )


def read_contents(path: Path) -> tuple[Stored, Contents]:
    if not path.exists():
        raise TroddenError(f"there is no model {path}; check the path, or make one with `learn`")
    if not os.access(path, os.R_OK) or path.is_dir():
        raise TroddenError(f"cannot read {path}; check that it is a file that you may read")
    try:
        with closing(connect(path, READ_PATIENCE)) as database:
            database.execute("BEGIN")
            _check_format(path, database)
            ((frame, layout, checksum),) = database.execute("SELECT * FROM model")
            query = "SELECT array, chunks, data FROM patches ORDER BY id"
            contents = Contents(frame, layout)
            for row in database.execute(query):
                contents = contents.after(Patch(*row))
            if contents.checksum != checksum:
                raise damaged(path, "its checksum is wrong")
            arrays = assemble(layout, map(Patch._make, database.execute(query)))
    except sqlite3.Error as error:
        raise _unreadable(path, error) from None
    except (ValueError, TypeError, AttributeError) as error:  # a damaged row can hold any type
        raise damaged(path, error) from None
    return Stored(frame, arrays), contents


def _check_format(path: Path, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise _not_a_model(path)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise SpoiltError(
            f"{path} has format {version}, newer than this Trodden's {FORMAT_VERSION}, and was "
            "left as it is; upgrade Trodden, or use `trodden model restore` with an older backup"
        )
    (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise damaged(path, verdict)


def _unreadable(path: Path, error: sqlite3.Error) -> TroddenError:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_NOTADB":
        return _not_a_model(path)
    if name == "SQLITE_BUSY":
        return TroddenError(f"{path} is held by another program; close that, and try again")
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return TroddenError(
            f"{path} holds an interrupted save, which only a user who may write to it can undo; "
            "run `trodden model check` as that user"
        )
    return damaged(path, error)


def _not_a_model(path: Path) -> SpoiltError:
    return SpoiltError(
        f"{path} is not a Trodden model, or is damaged, and was left as it is; "
        "check the path, use `trodden model restore`, or move it away to start afresh"
    )


def connect(path: Path, patience: float) -> sqlite3.Connection:
    # Readers also ask for "rw", to roll back an interrupted save. It never creates the file.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(uri, uri=True, timeout=patience, isolation_level=None)
