"""Turns a model file into a model, and keeps a running model saved."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from trodden.motion.model import Model
from trodden.motion.records import Arrays
from trodden.motion.traffic.hours import ZoneChangeError
from trodden.runtime.config import ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Problem
from trodden.runtime.storage.file_format import SpoiltError, Stored, damaged, read_model
from trodden.runtime.storage.model_file import ModelFile, unused_name

SAVE_PERIOD = 5.0  # s


def restore(path: Path, arrays: Arrays, config: ModelConfig | None = None) -> Model:
    """The model in `arrays`, which came from `path`. With no `config` it keeps its settings."""
    try:
        model = Model(arrays, config.max_samples, config.time_zone) if config else Model(arrays)
        model.check()
    except ZoneChangeError as error:
        raise TroddenError(f"{path}: {error}") from None
    except (KeyError, ValueError) as error:
        raise damaged(path, error) from None
    return model


def load_model(path: Path) -> Model:
    """A model to read from, whether or not a service is using it."""
    return restore(path, read_model(path).arrays)


def check_frame(path: Path, stored: Stored, frame: str) -> None:
    if stored.frame != frame:
        raise TroddenError(
            f"{path} was learnt in the frame {stored.frame!r}, not {frame!r}; use another model, "
            "correct the frame's name, or convert the model with `trodden model move`"
        )


class Persistence:
    """Loads the service's model and saves its changes, without holding up the learner."""

    def __init__(self, config: ModelConfig, held: ExitStack) -> None:
        """`held` keeps the model locked."""
        self._config, self._held = config, held
        self._path = Path(config.path)
        self._file = held.enter_context(ModelFile(self._path))
        self._model = self._load()
        self._is_sound = True
        self._rescued: list[Problem] = []
        self._unsaved: list[Problem] = []

    def problems(self) -> list[Problem]:
        return self._rescued + self._unsaved

    def claim(self) -> None:
        """Make a new model's file now, since only a file that exists is locked."""
        if not self._path.exists():
            with suppress(TroddenError):  # the first save will say so
                self._file.save(self._config.frame, self._model.arrays())

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[Model]:
        """A stop saves the model. A failure may have left it half changed, so that does not."""
        if not self._is_sound:
            self._model = self._load()
        self._is_sound = False
        try:
            yield self._model
        except asyncio.CancelledError:
            self._model.end_tracks()
            try:
                await self._save()
            except TroddenError as error:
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
            except TroddenError as error:
                self._unsaved = [Problem("not_saved", str(error))]
            await asyncio.sleep(SAVE_PERIOD)

    def _load(self) -> Model:
        stored = self._file.read() or Stored(self._config.frame, {})
        check_frame(self._file.path, stored, self._config.frame)
        return restore(self._file.path, stored.arrays, self._config)

    async def _rescue(self, error: TroddenError) -> None:
        """The model in memory is good and its file is not, so carry on in another."""
        self._file = self._held.enter_context(ModelFile(unused_name(self._path, "rescue")))
        cause = str(error).rpartition(";")[0]
        command = f"trodden model restore --model {self._path} --from {self._file.path}"
        remedy = f"stop the service, then `{command}`"
        self._rescued = [Problem("rescued", f"{cause}; the model is saved elsewhere: {remedy}")]
        await self._save()

    async def _save(self) -> None:
        self._file.stage(self._config.frame, self._model.arrays())
        commit = asyncio.create_task(asyncio.to_thread(self._file.commit))
        try:
            await asyncio.shield(commit)
        except asyncio.CancelledError:  # a thread cannot be cancelled, and two must not overlap
            await asyncio.gather(commit, return_exceptions=True)
            raise
