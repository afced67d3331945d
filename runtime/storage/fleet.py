"""Exchanges what is learnt with other robots, through a folder. See docs/fleet.md."""

import asyncio
import hashlib
import re
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import structlog

from trodden.motion.model import Model
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Problem
from trodden.runtime.storage import drafts
from trodden.runtime.storage.changes import Shadow
from trodden.runtime.storage.file_format import StorageError, read_file
from trodden.runtime.storage.merging import require_same_hours, require_same_place
from trodden.runtime.storage.model_file import write
from trodden.runtime.storage.models import model_of
from trodden.runtime.supervision.supervisor import in_daemon_thread

LOOK_PERIOD = 2.0  # s
SHARE_PERIOD = (10.0, 900.0)  # s; the least and the most
SHARE_RATE = 20_000  # bytes a second, between those; it spares the disk and the network
LAST_SHARE_PATIENCE = 3.0  # s, at a stop
REST = 20  # times as long as it took to take a robot's file again, so that tracking keeps the CPU
BYTES_PER_SAMPLE = 100  # that a file may have, for each that the model may keep
OTHER_BYTES = 128 << 20
MOST_FILES = 256
MACHINE_ID = Path("/etc/machine-id")


class Stamp(NamedTuple):
    """Changes whenever a file does."""

    inode: int
    size: int
    modified: int
    changed: int


class Fleet:
    """The folder is touched only by threads that a stop need not wait for, as a share can hang."""

    def __init__(self, folder: Path, model_path: Path, model: Model) -> None:
        self._folder, self._model_path, self._model = folder, model_path, model
        self._own = folder / share_name(model_path)
        self._taken: dict[Path, Stamp] = {}
        self._skipped: dict[Path, str] = {}  # why
        self._faults: dict[str, str] = {}  # of the folder, by what was being done
        self._shared: object = None  # what the model was like at the last share
        self._has_looked = False
        self._writing = asyncio.Lock()

    def problems(self) -> list[Problem]:
        found = [Problem("fleet_folder", fault) for fault in self._faults.values()][:1]
        if causes := list(self._skipped.values()):
            more = f" ({len(causes)} files are skipped in all)" if len(causes) > 1 else ""
            found.append(Problem("fleet_file", f"a fleet file is skipped: {causes[0]}{more}"))
        return found

    async def keep_sharing(self) -> None:
        try:
            while True:
                size = await self.share()
                await asyncio.sleep(min(max(size / SHARE_RATE, SHARE_PERIOD[0]), SHARE_PERIOD[1]))
        except asyncio.CancelledError:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.share(), LAST_SHARE_PATIENCE)
            raise

    async def keep_taking(self, announce: Callable[[], None]) -> None:
        """`announce` tells the mirrors."""
        while True:
            await self.take(announce)
            await asyncio.sleep(LOOK_PERIOD)

    async def share(self) -> int:
        """Write this robot's file, if it has anything new to say. Returns its size."""
        state = self._model.own_versions()
        if not state or state == self._shared:
            return 0
        shadow = Shadow()
        shadow.stage(self._model.sheets(share=True))
        try:
            async with self._writing:
                self._taken[self._own] = await in_daemon_thread(partial(self._write, shadow))
        except StorageError as error:
            self._faults["write"] = f"{error.cause}; make fleet.folder writable, or free some space"
            return 0
        self._faults.pop("write", None)
        self._shared = state
        return self._taken[self._own].size

    async def take(self, announce: Callable[[], None]) -> None:
        """Merge each file that is new or has changed."""
        try:
            async with self._writing:
                stamps = await in_daemon_thread(self._look)
        except OSError as error:
            cause = f"cannot read {self._folder}: {error.strerror}"
            self._faults["read"] = f"{cause}; mount it, or correct fleet.folder"
            return
        self._faults.pop("read", None)
        if self._own not in stamps:
            self._shared = None
        elif not self._has_looked:  # or a model that was restored or begun afresh would be undone
            self._taken[self._own] = stamps[self._own]
        self._has_looked = True
        self._taken = {path: stamp for path, stamp in self._taken.items() if path in stamps}
        self._skipped = {path: cause for path, cause in self._skipped.items() if path in stamps}
        for path in [path for path, stamp in stamps.items() if stamp != self._taken.get(path)]:
            is_known, began = path in self._taken, time.monotonic()
            self._taken[path] = stamps[path]
            try:
                other = await in_daemon_thread(partial(self._read, path, stamps[path]))
            except TroddenError as error:
                self._skipped[path] = str(error)
                continue
            self._skipped.pop(path, None)
            await self._merge(other)
            del other
            if not is_known:
                structlog.get_logger(part="learner").info("merged", file=str(path))
            announce()
            await asyncio.sleep(is_known * min(REST * (time.monotonic() - began), SHARE_PERIOD[0]))

    async def _merge(self, other: Model) -> None:
        with self._model.lock:
            merging = self._model.merge(other, received=True)
        try:
            for _ in merging.steps:
                await asyncio.sleep(0)
        finally:
            list(merging.steps)  # a stop must not save samples that the HMM has not had

    def _look(self) -> dict[Path, Stamp]:
        """rsync and Syncthing hide the files that they are still copying."""
        self._folder.mkdir(exist_ok=True)
        stamps = {}
        for path in self._folder.iterdir():
            if path.suffix == ".db" and not path.name.startswith("."):
                with suppress(OSError):
                    if path.is_file() and path.resolve() != self._model_path.resolve():
                        stamps[path] = _stamp(path)
        return dict(sorted(stamps.items(), key=lambda item: -item[1].modified)[:MOST_FILES])

    def _read(self, path: Path, stamp: Stamp) -> Model:
        limit = BYTES_PER_SAMPLE * self._model.max_samples + OTHER_BYTES
        if stamp.size > limit:
            raise TroddenError(
                f"{path} is too large, at {stamp.size / 1e6:,.0f} MB where this model allows "
                f"{limit / 1e6:,.0f}; remove it, or raise model.max_samples"
            )
        try:
            other = model_of(path, read_file(path, is_foreign=True).tables)
        except StorageError as error:
            remedy = "wait if it is being copied, upgrade if it is newer, or else remove it"
            raise TroddenError(f"{error.cause}; {remedy}") from None
        require_same_place(self._model, other, path)
        require_same_hours(self._model, other, path)
        return other

    def _write(self, shadow: Shadow) -> Stamp:
        draft = self._own.with_name(f".{self._own.name}.{time.monotonic_ns()}")
        with drafts.saving(self._own):
            self._folder.mkdir(exist_ok=True)
            for stale in self._folder.glob(f".{self._own.name}.[0-9]*[0-9]"):
                stale.unlink(missing_ok=True)
            try:
                with closing(drafts.create(draft)) as database:
                    changes = shadow.changes()
                    write(database, changes, shadow.checksums_after(changes), is_whole=True)
                draft.replace(self._own)
            finally:
                draft.unlink(missing_ok=True)
            return _stamp(self._own)


def share_name(model_path: Path) -> str:
    """The same at each start, and not kept in the model, which users copy from robot to robot."""
    machine = MACHINE_ID.read_bytes() if MACHINE_ID.is_file() else b""
    digest = hashlib.sha256(machine + bytes(model_path.resolve())).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9-]', '-', socket.gethostname())}-{digest}.db"


def _stamp(path: Path) -> Stamp:
    found = path.stat()
    return Stamp(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
