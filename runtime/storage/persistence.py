"""Keeps a running model saved."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import structlog

from trodden.motion.model import SiteModel
from trodden.runtime.config import ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Floor, Problem
from trodden.runtime.storage import pace
from trodden.runtime.storage.access import access_of
from trodden.runtime.storage.drafts import unused_name
from trodden.runtime.storage.file_format import SpoiltError, StorageError
from trodden.runtime.storage.floors import path_of_floor
from trodden.runtime.storage.model_file import ModelFile
from trodden.runtime.storage.models import OpenModel

T = TypeVar("T")

SAVE_PERIOD = 5.0  # s
CALIBRATION_PERIOD = 120.0  # s; every score changes all its sums, which outweigh the people


class Persistence:
    """Loads the service's model and saves its changes, without holding up the learner."""

    def __init__(
        self,
        config: ModelConfig,
        held: ExitStack,
        clock: Callable[[], float] = time.monotonic,
        floor: Floor = None,
    ) -> None:
        """`held` keeps the model locked."""
        self._config, self._held, self._clock = config, held, clock
        self._path = path_of_floor(Path(config.path), floor)
        self._open = self._load(held.enter_context(ModelFile(self._path)))
        self._is_sound = True
        self._calibration_due = clock()
        self._rescued: list[Problem] = []
        self._unsaved: list[Problem] = []

    def problems(self) -> list[Problem]:
        return self._rescued + self._unsaved

    def claim(self) -> None:
        """Make a new model's file now, since only a file that exists is locked."""
        if not self._path.exists():
            with suppress(StorageError):  # the first save will say so
                self._open.save()

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[SiteModel]:
        """Leaving saves the model, as a stop does. A failure may have left it half changed."""
        if not self._is_sound:
            self._open = self._load(self._open.file)
        self._is_sound = False
        model = self._open.model
        self._log_pace = pace.Pace(pace.LOG, self._clock(), model.batches_learnt)
        self._table_pace = pace.Pace(pace.TABLES, self._clock(), model.batches_learnt)
        try:
            yield model
        except asyncio.CancelledError:
            await self._save_for_good()
            if self._rescued:
                raise TroddenError(self._rescued[0].message) from None
            raise
        try:
            await _uninterrupted(self._save_for_good())
        except StorageError as error:
            self._unsaved = [Problem("not_saved", str(error))]

    async def keep_saved(self) -> None:
        while True:
            await self.save_what_is_due()
            await asyncio.sleep(SAVE_PERIOD)

    async def save_what_is_due(self) -> None:
        """People go to the log at once. Mere watching, and the tables, wait for their turn."""
        now, seen = self._clock(), self._open.model.batches_learnt
        is_urgent = self._unsaved or self._open.file.is_disturbed
        try:
            try:
                if is_urgent or self._log_pace.is_due(now, seen):
                    self._log_pace.spend(await self._save(to_log=True), now, seen)
                if self._table_pace.is_due(now, seen):
                    self._table_pace.spend(await self._save(), now, seen)
            except SpoiltError as error:
                await self._rescue(error)
            self._unsaved = []
        except StorageError as error:
            self._unsaved = [Problem("not_saved", str(error))]

    async def _save_for_good(self) -> None:
        with (model := self._open.model).lock:
            model.end_tracks()
        try:
            await self._save(to_log=True)  # which is quick, in case the rest is cut short
            await self._save()
        except StorageError as error:
            await self._rescue(error)
        self._unsaved = []

    def _load(self, file: ModelFile) -> OpenModel:
        config = self._config
        return OpenModel(file, config.frame, config.max_samples, config.time_zone)

    async def _rescue(self, error: StorageError) -> None:
        """The model in memory is good and its file is not, so carry on in another."""
        path = unused_name(self._path, "rescue")
        self._open.file = self._held.enter_context(ModelFile(path, access_of(self._path)))
        command = f"trodden model restore --model {self._path} --from {path}"
        message = f"{error.cause}; the model is saved elsewhere: stop the service, then `{command}`"
        self._rescued = [Problem("rescued", message)]
        await self._save()

    async def _save(self, to_log: bool = False) -> int:
        model, now = self._open.model, self._clock()
        later = set()
        if to_log and now < self._calibration_due:
            later = {sheet.table.name for sheet in model.forecaster.calibration.sheets()}
        else:
            self._calibration_due = now + CALIBRATION_PERIOD
        self._open.file.stage(model.sheets(), later)
        written = await to_the_end(partial(self._open.commit, to_log))
        while self._open.notes:
            structlog.get_logger(part="learner").info(self._open.notes.pop(0))
        return written


async def to_the_end(work: Callable[[], T]) -> T:
    """Run in a thread. That cannot be cancelled, so a cancellation waits for it."""
    return await _uninterrupted(asyncio.to_thread(work))


async def _uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
