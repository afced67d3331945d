"""Finds the copies of a model that Trodden has made, and erases walks from them."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from trodden.motion.model import SiteModel
from trodden.runtime.storage import drafts, shares
from trodden.runtime.storage.file_format import StorageError
from trodden.runtime.storage.models import load_model


def copies_of(model: Path) -> list[Path]:
    """Backups and the like, with their journals and logs, and drafts that a crash has left."""
    found = set()
    for path in (model, model.resolve()):
        name = re.escape(path.name)
        copy = rf"{name}\.(backup|replaced|rescue)\d+"
        pattern = re.compile(rf"{copy}(-journal|-changes)?|\.({name}|{copy})\.trodden-draft")
        found |= {each for each in path.parent.resolve().iterdir() if pattern.fullmatch(each.name)}
    return sorted(found)


def require_nothing_rescued(path: Path, model: SiteModel) -> None:
    """A rescued model is no mere copy: it may be the only one of the latest learning."""
    for copy in copies_of(path):
        if re.search(r"\.rescue\d+$", copy.name):
            try:
                rescued = load_model(copy)
            except StorageError:
                continue
            if shares.knows_more(rescued, model):
                raise StorageError(
                    f"{copy} holds what {path} lacks, and purging would remove it",
                    "first add it with `trodden model merge`, or remove it",
                )


def remove(copy: Path) -> None:
    with drafts.saving(copy):
        copy.unlink()


def shares_of(model: Path, folder: Path | None) -> list[Path]:
    """Those that this robot may have written: where it last shared, and in `folder`."""
    note = shares.read_note(model)
    known = [Path(note.path)] if note else []
    folders = {path.parent for path in known} | ({folder.resolve()} if folder else set())
    folders |= {within for each in folders for within in each.glob("*/")}  # those of floors
    names = {shares.first_name(model), *(path.name for path in known)}
    others = [place / name for place in folders for name in names]
    return sorted({*known, *filter(os.path.lexists, others)})


def purge_share(path: Path, model: SiteModel, erase: Callable[[SiteModel], None]) -> None:
    """The `model` has had `erase` already. A share that knows more keeps the rest of that."""
    if not os.path.lexists(path):
        raise StorageError(
            f"this robot's share {path} is out of reach, so it was not purged",
            "unless it was removed, mount its folder or run as its owner, and purge again",
        )
    try:
        share = shares.load_share(path)
    except StorageError:
        share = model
    if shares.knows_more(share, model):
        erase(share)
        model = share
    shares.write_share(path, shares.stage_share(model))
