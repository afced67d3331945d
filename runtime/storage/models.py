"""Loads, saves and restores models, and backs them up before anything can be lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trodden.motion.model import SiteModel
from trodden.motion.tables import Tables
from trodden.motion.traffic.hours import ZoneChangeError
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage import drafts
from trodden.runtime.storage.access import OWNER_ONLY, access_of
from trodden.runtime.storage.file_format import FORMAT_VERSION, damaged, read_file
from trodden.runtime.storage.model_file import ModelFile


class OpenModel:
    """A model and its file. A setting that is not given stays as it is stored."""

    def __init__(
        self,
        file: ModelFile,
        frame: str | None = None,
        max_samples: int | None = None,
        time_zone: str | None = None,
    ) -> None:
        self.file = file
        self.notes: list[str] = []  # for the user
        self._backup_reason = ""
        stored = file.read()
        self.is_new = stored is None
        if stored is None:
            self.model = SiteModel(None, max_samples, time_zone, frame)
            return
        self.model = model = model_of(file.path, stored.tables, max_samples)
        (stored_limit,) = stored.tables["model"]["max_samples"]
        version, stored = stored.contents.version, None  # its tables are as large as the model
        if frame:
            check_frame(file.path, model, frame)
        if version < FORMAT_VERSION:
            self.back_up_first(f"converting it from format {version}")
        elif model.max_samples < stored_limit and not model.is_empty:
            self.back_up_first(f"lowering its limit from {stored_limit:,} samples")
        if version == FORMAT_VERSION and model.max_samples == stored_limit:
            file.expect(model.sheets())
        if time_zone:
            try:
                model.change_zone(time_zone)
            except ZoneChangeError as error:
                raise TroddenError(
                    f"{file.path}: {error}; set model.time_zone to {model.time_zone!r}, "
                    "or start a new model"
                ) from None

    def back_up_first(self, reason: str) -> None:
        """Let the next save begin with a backup."""
        self._backup_reason = self._backup_reason or reason

    def save(self) -> None:
        self.file.stage(self.model.sheets())
        self.commit()

    def commit(self, to_log: bool = False) -> int:
        """As `ModelFile.commit`, after any backup."""
        if self._backup_reason and self.file.path.exists():
            backup = drafts.back_up(self.file.path)
            self.notes.append(f"Backed up as {backup}, before {self._backup_reason}.")
        self._backup_reason = ""
        return self.file.commit(to_log)

    def save_without_trace(self) -> None:
        """Make no backup, and leave nothing of the old rows in the file's free space."""
        self._backup_reason = ""
        self.file.start_over()
        self.save()


@contextmanager
def open_model(
    path: Path,
    frame: str | None = None,
    max_samples: int | None = None,
    time_zone: str | None = None,
) -> Iterator[OpenModel]:
    """A model to change, under its lock. Nothing is written until it is saved."""
    with ModelFile(path) as file:
        yield OpenModel(file, frame, max_samples, time_zone)


@contextmanager
def edit_model(path: Path, reason: str) -> Iterator[OpenModel]:
    """A model that exists, to change and save after a backup."""
    with open_model(path) as opened:
        if opened.is_new:
            read_file(path)  # which says that there is none
        opened.back_up_first(reason)
        yield opened


def load_model(path: Path) -> SiteModel:
    """A model to read from, whether or not a service is using it."""
    return model_of(path, read_file(path).tables)


def save_model(model: SiteModel, path: Path) -> list[str]:
    """Write a model to a new file, or in place of another. Returns notes for the user."""
    with open_model(path) as opened:
        if not opened.is_new and not model.succeeds(opened.model):
            opened.back_up_first("replacing it with another model")
        opened.model = model
        opened.save()
    return opened.notes


def restore_model(path: Path, source: Path) -> Path | None:
    """Put a copy of `source` in a model's place. Returns where the old file is kept."""
    load_model(source)
    path, old, private = path.resolve(), None, access_of(source)._replace(mode=OWNER_ONLY)
    with ModelFile(path), drafts.draft_of(path, access_of(path, private)) as draft:
        drafts.copy_to_draft(source, draft, path)
        if path.exists():
            old = drafts.unused_name(path, "replaced")
            path.rename(old)
            for companion, name in zip(*map(drafts.companions_of, (path, old)), strict=True):
                if companion.exists():
                    companion.rename(name)
        drafts.put_in_place(draft, path)
    return old


def model_of(path: Path, tables: Tables, max_samples: int | None = None) -> SiteModel:
    try:
        if not tables:
            raise ValueError("it has no tables")
        model = SiteModel(tables, max_samples)
        model.check()
    except (KeyError, ValueError, OSError) as error:  # the last for a time zone's name
        raise damaged(path, error) from None
    return model


def check_frame(path: Path, model: SiteModel, frame: str) -> None:
    if model.frame != frame:
        raise TroddenError(
            f"{path} was learnt in the frame {model.frame!r}, not {frame!r}; use another model, "
            "correct the frame's name, or convert the model with `trodden model move`"
        )
