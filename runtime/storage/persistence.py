"""Keeps a running model saved."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

import structlog

from trodden.motion.model import Model
from trodden.runtime.config import ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Problem
from trodden.runtime.storage.drafts import unused_name
from trodden.runtime.storage.file_format import SpoiltError, StorageError
from trodden.runtime.storage.model_file import ModelFile
from trodden.runtime.storage.models import OpenModel

T = TypeVar("T")

SAVE_PERIOD = 5.0  # s


class Persistence:
    """Loads the service's model and saves its changes, without holding up the learner."""

    def __init__(self, config: ModelConfig, held: ExitStack) -> None:
        """`held` keeps the model locked."""
        self._config, self._held = config, held
        self._path = Path(config.path)
        self._open = self._load(held.enter_context(ModelFile(self._path)))
        self._is_sound = True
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
    async def lend(self) -> AsyncIterator[Model]:
        """A stop saves the model. A failure may have left it half changed, so that does not."""
        if not self._is_sound:
            self._open = self._load(self._open.file)
        self._is_sound = False
        model = self._open.model
        try:
            yield model
        except asyncio.CancelledError:
            with model.lock:
                model.end_tracks()
            try:
                await self._save()
            except StorageError as error:
                await self._rescue(error)
            if self._rescued:
                raise TroddenError(self._rescued[0].message) from None
            raise

    async def keep_saved(self) -> None:
        while True:
            try:
                try:
                    await self._save()
                except SpoiltError as error:
                    await self._rescue(error)
                self._unsaved = []
            except StorageError as error:
                self._unsaved = [Problem("not_saved", str(error))]
            await asyncio.sleep(SAVE_PERIOD)

    def _load(self, file: ModelFile) -> OpenModel:
        config = self._config
        return OpenModel(file, config.frame, config.max_samples, config.time_zone)

    async def _rescue(self, error: StorageError) -> None:
        """The model in memory is good and its file is not, so carry on in another."""
        path = unused_name(self._path, "rescue")
        self._open.file = self._held.enter_context(ModelFile(path))
        command = f"trodden model restore --model {self._path} --from {path}"
        message = f"{error.cause}; the model is saved elsewhere: stop the service, then `{command}`"
        self._rescued = [Problem("rescued", message)]
        await self._save()

    async def _save(self) -> None:
        self._open.file.stage(self._open.model.sheets())
        await to_the_end(self._open.commit)
        while self._open.notes:
            structlog.get_logger(part="learner").info(self._open.notes.pop(0))


async def to_the_end(work: Callable[[], T]) -> T:
    """Run in a thread. That cannot be cancelled, so a cancellation waits for it."""
    task = asyncio.create_task(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
