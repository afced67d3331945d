"""Who may read a file that tells of people, and who may write it."""

import fcntl
import os
import stat
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

OWNER_ONLY = 0o600
OWNER_AND_GROUP = 0o640

# To lock. They lie just after SQLite's own, in the page that it keeps free of data.
MODEL_BYTE, DRAFT_BYTE = (1 << 30) + 512, (1 << 30) + 513


def open_privately(path: str | Path, flags: int) -> int:
    """An `opener`. Nobody else can open the new file, even for a moment."""
    return os.open(path, flags | os.O_NOFOLLOW, OWNER_ONLY)


class Access(NamedTuple):
    mode: int = OWNER_ONLY
    owner: int = -1  # whoever makes the file
    group: int = -1


PRIVATE = Access()


def access_of(path: Path, default: Access = PRIVATE) -> Access:
    try:
        found = path.stat()
    except OSError:
        return default
    return Access(stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid)


def give(descriptor: int, access: Access) -> None:
    """As far as may be: only root can give a file away, and some file systems have no modes."""
    found = os.fstat(descriptor)
    with suppress(OSError):
        if access.group not in (-1, found.st_gid):
            os.fchown(descriptor, -1, access.group)
        if access.owner not in (-1, found.st_uid):
            os.fchown(descriptor, access.owner, -1)
    with suppress(OSError):
        if access.mode != stat.S_IMODE(found.st_mode):
            os.fchmod(descriptor, access.mode)


def lock(descriptor: int, byte: int, wait: bool = False) -> None:
    """Hold one byte until the descriptor is closed. Raises BlockingIOError if it is held.

    `flock` will not do: NFS turns it into a lock on every byte, which shuts SQLite out. And only
    a descriptor that can write may lock exclusively.
    """
    can_write = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    kind = fcntl.F_WRLCK if can_write else fcntl.F_RDLCK
    request = struct.pack("hhqqi0q", kind, os.SEEK_SET, byte, 1, 0)
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, request)
