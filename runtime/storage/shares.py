"""A robot's own file in the fleet's folder. See docs/fleet.md."""

import hashlib
import math
import os
import re
import secrets
import socket
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import msgspec

from trodden.motion.model import SiteModel
from trodden.runtime.storage import drafts
from trodden.runtime.storage.access import OWNER_AND_GROUP, Access, access_of
from trodden.runtime.storage.changes import Shadow
from trodden.runtime.storage.file_format import StorageError, read_file
from trodden.runtime.storage.models import load_model, model_of
from trodden.runtime.storage.writing import write_whole

Versions: TypeAlias = dict[tuple[str, str], float]  # by part of the model, and origin's uid

MACHINE_ID = Path("/etc/machine-id")


class Stamp(NamedTuple):
    """Changes whenever a file does."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, found: os.stat_result) -> Self:
        return cls(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


class ShareNote(msgspec.Struct, frozen=True):
    """Where a robot shares, and which origins. It lies beside the model, so that it outlives a
    model that is lost, and does not travel with one that is copied to another robot."""

    path: str
    origins: frozenset[str] = frozenset()


def read_note(model_path: Path) -> ShareNote | None:
    try:
        return msgspec.json.decode(_note_of(model_path).read_bytes(), type=ShareNote)
    except (OSError, msgspec.DecodeError):
        return None


def write_note(model_path: Path, note: ShareNote) -> None:
    path = _note_of(model_path)
    with drafts.draft_of(path, access_of(model_path)) as draft:
        draft.write_bytes(msgspec.json.encode(note))
        draft.rename(path)


def first_name(model_path: Path) -> str:
    """Robots that were flashed from one image all begin with the same."""
    machine = MACHINE_ID.read_bytes() if MACHINE_ID.is_file() else b""
    return _name(hashlib.sha256(machine + bytes(model_path.resolve())).hexdigest()[:8])


def new_name() -> str:
    return _name(secrets.token_hex(4))


def origins_in(versions: Versions) -> frozenset[str]:
    return frozenset(uid for _, uid in versions)


def knows_more(share: SiteModel, model: SiteModel) -> bool:
    """Whether writing the model's share in place of this one would lose something."""
    ours = model.own_versions()
    return any(version > ours.get(key, -math.inf) for key, version in share.own_versions().items())


def load_share(path: Path) -> SiteModel:
    return model_of(path, read_file(path, is_foreign=True).tables)


def stage_share(model: SiteModel) -> Shadow:
    """A copy, so that the model may change while that is written."""
    staged = Shadow()
    staged.stage(model.sheets(share=True))
    return staged


def write_share(path: Path, staged: Shadow) -> Stamp:
    changes = staged.changes()
    with drafts.saving(path):
        path.parent.mkdir(exist_ok=True)
    access = access_of(path, Access(OWNER_AND_GROUP))
    with drafts.draft_of(path, access) as draft, draft.open("rb") as file:
        with closing(drafts.create(draft)) as database:
            write_whole(database, changes, staged.checksums_after(changes))
        draft.replace(path)
        return Stamp.of(os.fstat(file.fileno()))


def roll_back_share(model_path: Path, replaced: Path) -> Path | None:
    """After a restore, or the service would take back what was undone. Returns the share.

    A share that holds more than the `replaced` model stays, as nothing else may hold that.
    """
    if not (note := read_note(model_path)):
        return None
    path = Path(note.path)
    try:
        if knows_more(load_share(path), load_model(replaced)):
            return None
    except StorageError:
        return None
    write_share(path, stage_share(load_model(model_path)))
    return path


def _name(token: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9-]', '-', socket.gethostname())}-{token}.db"


def _note_of(model_path: Path) -> Path:
    real = model_path.resolve()
    return real.with_name(f".{real.name}.share")
