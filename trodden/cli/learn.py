"""Add ROS bags, CARMEN logs or track files (CSV with t,id,x,y) to a model, or start one.

The model is saved once, at the end: a run that fails or is interrupted changes nothing.
"""

import argparse
from collections import deque
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from trodden.actors.learner import Learner
from trodden.actors.sampler import Sampler
from trodden.api.replay import Replay
from trodden.cli.bag_options import add_bag_options, bag_options
from trodden.cli.progress import counted, progress_bar, tell, warn
from trodden.drivers.recordings import BagOptions, Recording, is_bag, open_recording
from trodden.drivers.recordings.formats import METADATA
from trodden.drivers.recordings.track_file import TrackFile, is_track_file
from trodden.runtime.config import ModelConfig, load_config
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage import persistence
from trodden.runtime.storage.file_format import Stored
from trodden.runtime.storage.model_file import ModelFile
from trodden.runtime.supervision.handler import run_inline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="all must be in one map"
    )
    parser.add_argument(
        "--model", type=Path, required=True, metavar="FILE", help="the model to add to, or create"
    )
    parser.add_argument(
        "--frame", metavar="NAME", help="take every input to be in the map of this name"
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="take the [model] and [tracker] settings from this file",
    )
    add_bag_options(parser)


def run(arguments: argparse.Namespace) -> int:
    path: Path = arguments.model
    config = load_config(arguments.config) if arguments.config else None
    settings = config.model if config else None
    with ModelFile(path) as file:
        stored = file.read()
        model = persistence.restore(path, stored.arrays if stored else {}, settings)
        zone, options = ZoneInfo(model.time_zone), bag_options(arguments)
        sources = [_open(name, options, zone) for name in _each_bag_once(arguments.inputs)]
        frame = arguments.frame or _common_frame(sources, stored, settings)
        if stored:
            persistence.check_frame(path, stored, frame)

        handlers = Sampler(), Learner(model, frame)
        for index, source in enumerate(sources):
            replay = Replay(source, config, index)
            with progress_bar(source.path.name, partial(getattr, source, "progress")):
                deque(run_inline(handlers, replay.messages()), maxlen=0)
            warn(source.path, replay.notes())
            tell(replay.summary())
        file.save(frame, model.arrays())

    states = counted(model.hmm.state_count, "state")
    transitions = counted(model.hmm.transition_count, "transition")
    tell(f"{path} now holds {states} and {transitions}, in the frame `{frame}`")
    return 0


def _each_bag_once(inputs: list[Path]) -> list[Path]:
    """`my_bag/*` names the bag twice: by its files, and by its metadata."""
    folders = {path.parent for path in inputs if path.name != METADATA and is_bag(path)}
    return [path for path in inputs if path.name != METADATA or path.parent not in folders]


def _open(path: Path, options: BagOptions, zone: ZoneInfo) -> Recording | TrackFile:
    if not is_bag(path) and is_track_file(path):
        return TrackFile(path, zone)
    return open_recording(path, options)


def _common_frame(
    sources: list[Recording | TrackFile], stored: Stored | None, settings: ModelConfig | None
) -> str:
    """The one frame that the model, the configuration and every input must agree on."""
    if stored:
        frame, owner = stored.frame, "the model"
    elif settings:
        frame, owner = settings.frame, "the configuration"
    else:
        frame, owner = sources[0].frame, str(sources[0].path)
    remedy = f"use another model, or pass `--frame {frame}` if they do share their coordinates"
    for source in sources:
        if source.frame != frame:
            raise TroddenError(
                f"{source.path} is in the frame `{source.frame}`, but {owner} is in `{frame}`; "
                + remedy
            )
        if source.drifts and (stored or len(sources) > 1):
            raise TroddenError(
                f"{source.path} is placed by odometry, so its frame `{frame}` has an origin "
                f"that nothing else shares; {remedy}"
            )
    return frame
