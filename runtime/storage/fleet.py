"""Exchanges what is learnt with other robots, through a folder. See docs/fleet.md."""

import asyncio
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import structlog

from trodden.motion.map.floor_map import EDITED, GIVEN_NAME
from trodden.motion.model import SiteModel
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Floor, Problem
from trodden.runtime.storage import drafts, pace, shares
from trodden.runtime.storage.changes import Shadow
from trodden.runtime.storage.file_format import StorageError, read_file
from trodden.runtime.storage.floors import floors_of
from trodden.runtime.storage.merging import require_same_hours, require_same_place
from trodden.runtime.storage.models import model_of
from trodden.runtime.storage.shares import ShareNote, Stamp
from trodden.runtime.supervision.supervisor import in_daemon_thread

LOOK_PERIOD = 2.0  # s
SHARE_PERIOD = 10.0  # s, at the least
LAST_SHARE_PATIENCE = 3.0  # s, at a stop
REST = 20  # times as long as it took to take a robot's file again, so that tracking keeps the CPU
BYTES_PER_SAMPLE = 100  # that a file may have, for each that the model may keep
OTHER_BYTES = 128 << 20
MOST_FILES = 256
GIVE_ACCESS = "give it to the service's user, as the rsync line in docs/fleet.md does"


class Fleet:
    """The folder is touched only by threads that a stop need not wait for, as a share can hang.

    This robot never writes over a file that holds something which its model lacks.
    """

    def __init__(
        self,
        folder: Path,
        model_path: Path,
        model: SiteModel,
        clock: Callable[[], float] = time.monotonic,
        floor: Floor = None,
    ) -> None:
        """Each named floor has a folder of its own within `folder`."""
        self._root, self._folder = folder, folder / (floor or "")
        self._model_path, self._model, self._clock = model_path, model, clock
        self._is_known_by_map = floor is None or bool(GIVEN_NAME.fullmatch(floor))
        self._goes_by_maps = False  # whether some robot tells floors apart by theirs
        self._origins = model.origins  # which are replaced if learning is undone
        self._taken_for: object = None  # what the model was like, when `_taken` was begun
        self._note = shares.read_note(model_path) or ShareNote(shares.first_name(model_path))
        self._own = self._folder / Path(self._note.path).name
        self._own_stamp: Stamp | None = None  # when it was last found safe to write over
        staged = shares.stage_share(model)
        self._at_start = staged.checksums_after(staged.changes()), model.own_versions()
        self._taken: dict[Path, Stamp] = {}
        self._skipped: dict[Path, str] = {}  # why
        self._faults: dict[str, str] = {}  # of the folder, by what was being done
        self._shared: object = None  # what the model was like at the last share
        self._pace = pace.Pace(pace.SHARE, clock(), model.batches_learnt)
        self._is_announced = True
        self._minding_own, self._merging = asyncio.Lock(), asyncio.Lock()

    @property
    def is_up_to_date(self) -> bool:
        """Whether this robot's file holds all that it has learnt."""
        return self._model.own_versions() == (self._shared or {})

    def problems(self) -> list[Problem]:
        found = [Problem("fleet_folder", fault) for fault in self._faults.values()][:1]
        if causes := list(self._skipped.values()):
            more = f" ({len(causes)} files are skipped in all)" if len(causes) > 1 else ""
            found.append(Problem("fleet_file", f"a fleet file is skipped: {causes[0]}{more}"))
        return found

    async def keep_sharing(self) -> None:
        try:
            while True:
                await self.share(is_paced=True)
                await asyncio.sleep(SHARE_PERIOD)
        except asyncio.CancelledError:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.share(), LAST_SHARE_PATIENCE)
            raise

    async def keep_taking(self, announce: Callable[[], None]) -> None:
        """`announce` tells the mirrors."""
        while True:
            await self.take(announce)
            await asyncio.sleep(LOOK_PERIOD)

    async def share(self, is_paced: bool = False) -> None:
        """Write this robot's file, if it has anything new to say."""
        async with self._minding_own:
            if not await self._review_own():
                return
            state, moment = self._model.own_versions(), (self._clock(), self._model.batches_learnt)
            is_early = is_paced and self._own_stamp and not self._pace.is_due(*moment)
            is_undone = self._model.origins is not self._origins and self._own_stamp
            if not is_undone and (not state or state == self._shared or is_early):
                return
            origins = self._model.origins
            write = partial(self._write, shares.stage_share(self._model), shares.origins_in(state))
            try:
                self._own_stamp = await in_daemon_thread(write)
            except StorageError as error:
                remedy = "make fleet.folder writable for the service's user, or free some space"
                self._faults["write"] = f"{error.cause}; {remedy}"
                return
            self._faults.pop("write", None)
            self._shared, self._origins = state, origins
            self._pace.spend(self._own_stamp.size, *moment)

    async def take(self, announce: Callable[[], None]) -> None:
        """Merge each file that is new or has changed."""
        async with self._minding_own:
            if not await self._review_own():
                return
        if not self._is_announced:
            self._is_announced = True
            announce()
        try:
            stamps = await in_daemon_thread(self._look)
        except OSError as error:
            self._cannot_read(error)
            return
        self._faults.pop("read", None)
        if (basis := (self._model.origins, bool(self._model.floor_map))) != self._taken_for:
            self._taken, self._taken_for = {}, basis
        self._taken = {path: stamp for path, stamp in self._taken.items() if path in stamps}
        self._skipped = {path: cause for path, cause in self._skipped.items() if path in stamps}
        for path in [path for path, stamp in stamps.items() if stamp != self._taken.get(path)]:
            is_known, began = path in self._taken, time.monotonic()
            self._taken[path] = stamps[path]
            try:
                other, _ = await in_daemon_thread(partial(self._read, path, stamps[path]))
                if not await in_daemon_thread(partial(self._is_of_this_floor, other, path)):
                    self._skipped.pop(path, None)
                    continue
                await in_daemon_thread(partial(self._require_fitting, other, path))
            except TroddenError as error:
                self._skipped[path] = str(error)
                continue
            self._skipped.pop(path, None)
            await self._merge(other, received=True)
            del other
            if not is_known:
                structlog.get_logger(part="learner").info("merged", file=str(path))
            announce()
            await asyncio.sleep(is_known * min(REST * (time.monotonic() - began), SHARE_PERIOD))

    async def _review_own(self) -> bool:
        """Make it safe to write this robot's file. Returns whether the folder can be read."""
        try:
            stamp = await in_daemon_thread(partial(_stamp_if_any, self._own))
        except OSError as error:
            self._cannot_read(error)
            return False
        if stamp != self._own_stamp:
            self._shared = None
            if stamp and not await self._take_back(stamp):
                self._own, stamp = self._folder / shares.new_name(), None
                structlog.get_logger(part="learner").info("new share", file=str(self._own))
            self._own_stamp = stamp
        return True

    async def _take_back(self, stamp: Stamp) -> bool:
        """Whether the model holds all that is in the file, once it has taken what it had lost.

        A robot that was flashed from the same image gives itself away by its origins.
        """
        try:
            share, checksums = await in_daemon_thread(partial(self._read, self._own, stamp))
        except TroddenError:  # it may be written over if the model has all that we put there
            ours = shares.origins_in(self._model.own_versions())
            return bool(self._note.origins) and self._note.origins <= ours
        if checksums == self._at_start[0] and not self._own_stamp:  # a restart costs no write
            self._shared = self._at_start[1]
            self._pace.spend(stamp.size, self._clock(), self._model.batches_learnt)
        is_ours = shares.origins_in(share.own_versions()) <= (
            self._note.origins | shares.origins_in(self._model.own_versions())
        )
        if is_ours and shares.knows_more(share, self._model):
            with suppress(TroddenError):
                await in_daemon_thread(partial(self._require_fitting, share, self._own))
                await self._merge(share, received=False)
                self._is_announced = False
                structlog.get_logger(part="learner").info("took back", file=str(self._own))
        return not shares.knows_more(share, self._model)

    def _cannot_read(self, error: OSError) -> None:
        is_closed = isinstance(error, PermissionError)
        remedy = GIVE_ACCESS if is_closed else "mount it, or correct fleet.folder"
        self._faults["read"] = f"cannot read {self._folder}: {error.strerror}; {remedy}"

    async def _merge(self, other: SiteModel, received: bool) -> None:
        async with self._merging:
            with self._model.lock:
                merging = self._model.merge(other, received)
            try:
                for _ in merging.steps:
                    await asyncio.sleep(0)
            finally:
                list(merging.steps)  # a stop must not save samples that the HMM has not had

    def _look(self) -> dict[Path, Stamp]:
        """rsync and Syncthing hide the files that they are still copying."""
        self._make_folder()
        stamps, folders = {}, {self._folder}
        if self._is_known_by_map and self._model.floor_map:  # each robot numbers them its own way
            given = {x for x in self._root.iterdir() if GIVEN_NAME.fullmatch(x.name) and x.is_dir()}
            self._goes_by_maps, folders = bool(given), {self._root, *given}
        models = {x.resolve() for x in (self._model_path, *floors_of(self._model_path).values())}
        for path in (path for folder in folders for path in folder.iterdir()):
            if path.suffix == ".db" and not path.name.startswith(".") and path != self._own:
                with suppress(OSError):
                    if path.is_file() and path.resolve() not in models:
                        stamps[path] = Stamp.of(path.stat())
        return dict(sorted(stamps.items(), key=lambda item: -item[1].modified)[:MOST_FILES])

    def _make_folder(self) -> None:
        """Other robots must be able to write to a floor's, as they can to the fleet's."""
        self._root.mkdir(exist_ok=True)
        if not self._folder.exists():
            self._folder.mkdir(exist_ok=True)
            with suppress(OSError):
                shutil.copymode(self._root, self._folder)

    def _is_of_this_floor(self, other: SiteModel, path: Path) -> bool:
        if self._goes_by_maps and other.floor_map:
            return self._model.floor_map.difference(other.floor_map) <= EDITED
        return path.parent == self._folder

    def _read(self, path: Path, stamp: Stamp) -> tuple[SiteModel, dict[str, int]]:
        """The model, and its checksums."""
        limit = BYTES_PER_SAMPLE * self._model.max_samples + OTHER_BYTES
        if stamp.size > limit:
            raise TroddenError(
                f"{path} is too large, at {stamp.size / 1e6:,.0f} MB where this model allows "
                f"{limit / 1e6:,.0f}; remove it, or raise model.max_samples"
            )
        if not os.access(path, os.R_OK):
            raise TroddenError(f"the service may not read {path}; {GIVE_ACCESS}")
        try:
            stored = read_file(path, is_foreign=True)
            return model_of(path, stored.tables), stored.contents.checksums
        except StorageError as error:
            remedy = "wait if it is being copied, upgrade if it is newer, or else remove it"
            raise TroddenError(f"{error.cause}; {remedy}") from None

    def _require_fitting(self, other: SiteModel, path: Path) -> None:
        require_same_place(self._model, other, path)
        require_same_hours(self._model, other, path)

    def _write(self, staged: Shadow, origins: frozenset[str]) -> Stamp:
        note = ShareNote(str(self._own.absolute()), self._note.origins | origins)
        if note != self._note:
            with suppress(StorageError):  # without it, a fresh start leaves the old share alone
                shares.write_note(self._model_path, note)
                self._note = note
        with drafts.saving(self._own):
            self._make_folder()
        return shares.write_share(self._own, staged)


def _stamp_if_any(path: Path) -> Stamp | None:
    try:
        return Stamp.of(path.stat())
    except FileNotFoundError:
        return None
