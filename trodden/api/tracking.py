"""The people in a recording, as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trodden.api.notes import warn_caller
from trodden.api.options import (
    PathLike,
    as_path,
    bag_options_from,
    path_of,
    paths_of,
    settings_from,
)
from trodden.api.replay import OWN_FRAME, Replay
from trodden.api.tables import detections_in
from trodden.drivers.recordings import BagOptions, Recording, open_recordings
from trodden.drivers.recordings.detection_table import DetectionTable
from trodden.motion.records import Record, layout
from trodden.runtime.config import Config
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Tracks

if TYPE_CHECKING:
    from trodden.api.model import Model
    from trodden.motion.model import SiteModel

TABLE = "the table"
PLACES, CONFIDENCE_PLACES = 4, 3  # decimal places: the table holds just what the CSV does


class TrackRow(Record):  # type: ignore[misc]
    """One person at one scan."""


TRACK_ROW = layout(
    TrackRow,
    [
        ("t", "<f8"),
        ("id", "<i8"),
        ("x", "<f8"),
        ("y", "<f8"),
        ("vx", "<f8"),
        ("vy", "<f8"),
        ("seen", "?"),
        ("confidence", "<f8"),
    ],
)


def track(
    recording: PathLike | Sequence[PathLike] | object,
    *,
    config: PathLike | None = None,
    model: "Model | PathLike | None" = None,
    frame: str | None = None,
    **options: Any,
) -> NDArray[TrackRow]:
    """Each person at each scan of a ROS bag or CARMEN log, as `trodden track` writes them.

    The structured array has t, id, x, y, vx, vy, seen and confidence. `options` are the command's
    for bags, such as `topic="/scan"`. A list gives the parts of one split bag. A `model` helps by
    what it knows of the place, and is not changed. `frame` says which map the recording is in.

    In place of a recording it takes a table of detections: t, x, y, and perhaps sigma and score.
    """
    source = _source(recording, bag_options_from(options))
    replay = replay_of(source, settings_from(config), site_model(model), frame)
    scans = [rows_of(message) for message in replay.messages() if isinstance(message, Tracks)]
    warn_caller(replay.name, replay.notes())
    return np.concatenate([np.empty(0, TRACK_ROW), *scans])


def _source(given: object, options: BagOptions) -> Recording:
    parts = given if isinstance(given, list | tuple) else [given]
    if given is None or any(map(as_path, parts[:1])):
        return open_one_recording(paths_of(given), options)
    if options != BagOptions():
        raise TroddenError(f"{TABLE} is no bag; leave out the options that are for bags")
    return DetectionTable(TABLE, detections_in(given, TABLE))


def replay_of(
    recording: Recording, config: Config | None, model: "SiteModel | None", frame: str | None
) -> Replay:
    """Refuses a model that is in another frame."""
    frame = frame or recording.frame
    # With no poses, only tracking it would show whether the scanner moves.
    if model and model.frame not in (frame, recording.own_frame and OWN_FRAME):
        raise TroddenError(
            f"{recording.path} is in the frame `{frame}`, but the model is in `{model.frame}`; "
            f"use another model, or pass `--frame {model.frame}` if they do share their coordinates"
        )
    return Replay(recording, config, model=model)


def site_model(model: "Model | PathLike | None") -> "SiteModel | None":
    """The model's code is imported only now, so that tracking without one starts sooner."""
    if not model:
        return None
    from trodden.api.model import Model
    from trodden.runtime.storage.models import load_model

    return model._model if isinstance(model, Model) else load_model(path_of(model))


def open_one_recording(parts: Sequence[Path], options: BagOptions) -> Recording:
    first, *others = open_recordings(parts, options)
    if others:
        raise TroddenError(
            f"{first.path} and {others[0].path} are not parts of one bag; track each on its own"
        )
    return first


def rows_of(tracks: Tracks) -> NDArray[TrackRow]:
    rows = np.empty(len(tracks.rows), TRACK_ROW)
    rows["t"], rows["id"], rows["seen"] = tracks.t, tracks.rows["id"], tracks.rows["seen"]
    rows["x"], rows["y"], rows["vx"], rows["vy"] = tracks.rows["mean"].round(PLACES).T + 0.0
    rows["confidence"] = tracks.rows["confidence"].round(CONFIDENCE_PLACES)
    return rows
