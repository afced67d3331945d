"""Loads and saves models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from trodden.motion.model import Model
from trodden.runtime.config import ModelConfig
from trodden.runtime.storage.file_format import read_model
from trodden.runtime.storage.model_file import ModelFile
from trodden.runtime.storage.persistence import check_frame, restore


@dataclass
class OpenModel:
    model: Model
    is_new: bool
    _file: ModelFile
    notes: list[str] = field(default_factory=list)

    def save(self) -> None:
        self._file.save(self.model.frame, self.model.arrays())


def load_model(path: Path) -> Model:
    """A model to read from, whether or not a service is using it."""
    stored = read_model(path)
    model = restore(path, stored.arrays)
    model.frame = stored.frame
    return model


@contextmanager
def open_model(
    path: Path,
    frame: str | None = None,
    max_samples: int | None = None,
    time_zone: str | None = None,
) -> Iterator[OpenModel]:
    """A model to change, under its lock. What is not given stays as it is stored."""
    with ModelFile(path) as file:
        stored = file.read()
        if stored and frame:
            check_frame(path, stored, frame)
        config = ModelConfig(max_samples=max_samples, time_zone=time_zone)
        model = restore(path, stored.arrays if stored else {}, config)
        model.frame = stored.frame if stored else frame or "map"
        yield OpenModel(model, stored is None, file)


def save_model(model: Model, path: Path) -> list[str]:
    """Write a model to a new file, or in place of another model."""
    with ModelFile(path) as file:
        file.read()
        file.save(model.frame, model.arrays())
    return []
