"""Show a running service, a recording or a model in a browser, until Ctrl-C.

With neither RECORDING nor --model it shows the service. It changes no model.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path

from trodden.cli.bag_options import add_bag_options, add_frame, bag_options
from trodden.cli.progress import tell, warn
from trodden.cli.serving import add_port, announce, until_signalled
from trodden.client import AsyncClient
from trodden.drivers.formats import is_model
from trodden.drivers.ros_map import RosMap, read_map
from trodden.runtime.config import Config, load_config
from trodden.runtime.errors import TroddenError
from trodden.view.source import Source

BAG_SUFFIXES = (".bag", ".db3", ".mcap")  # which tell of a bag that would need options to open
TIMEOUT = 3.0  # s for a reply from the service


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording",
        type=Path,
        nargs="?",
        metavar="RECORDING",
        help="a ROS bag or CARMEN log, or a model",
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="the service's endpoints and keys, or the [tracker] settings for a recording",
    )
    parser.add_argument(
        "--model",
        type=Path,
        metavar="FILE",
        help="the model to show and use (default: one learnt as the recording plays)",
    )
    add_frame(parser)
    parser.add_argument(
        "--map",
        type=Path,
        metavar="YAML",
        help="a ROS map to draw and keep to (default: model.map)",
    )
    add_port(parser)
    add_bag_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from trodden.view.floor_maps import FloorMaps  # these need the extra, and --help does not
    from trodden.view.privacy import listen
    from trodden.view.server import Viewer

    _sort_inputs(arguments)
    config = load_config(arguments.config, live=False) if arguments.config else None
    is_chosen = arguments.map is not None
    arguments.map = arguments.map or (config and config.model.map)
    ground = read_map(Path(arguments.map))[0] if arguments.map else None
    warn(arguments.map, ground.notes if ground else ())
    with listen(arguments.port) as listener, ExitStack() as held:
        if arguments.recording or arguments.model:
            from trodden.cli.compiling import showing_progress  # loads numba

            held.enter_context(showing_progress())
            source = _offline_source(arguments, config, ground)
        else:
            source = _live_source(config)
        maps = FloorMaps(Path(arguments.map), ground, is_chosen, _warn) if ground else None
        until_signalled(Viewer(source, maps).serve(listener, announce))


def _warn(text: str) -> None:
    tell(f"warning: {text}")


def _sort_inputs(arguments: argparse.Namespace) -> None:
    """A model may be named alone, as a recording is."""
    given = arguments.recording
    if given and given.is_file() and is_model(given):
        if arguments.model:
            raise TroddenError(
                f"{given} is a model too; give one model, or a recording and --model"
            )
        arguments.model, arguments.recording = given, None


def _live_source(config: Config | None) -> Source:
    from trodden.view.live import LiveSource

    if config:
        return LiveSource(AsyncClient.from_config(config, timeout=TIMEOUT))
    return LiveSource(AsyncClient(timeout=TIMEOUT))


def _offline_source(
    arguments: argparse.Namespace, config: Config | None, ground: RosMap | None
) -> Source:
    """Only this loads numba, which is slow and large."""
    from trodden.api.replay import Replay
    from trodden.api.tracking import replay_of
    from trodden.drivers.recordings import open_recording
    from trodden.drivers.site_map import SiteMap, give_map
    from trodden.runtime.storage.models import load_model
    from trodden.view.local_model import ModelSource
    from trodden.view.replay import ReplaySource

    try:
        model = load_model(arguments.model) if arguments.model else None
    except TroddenError:
        if _is_recording(arguments.model):
            remedy = "name it without --model, which is for a model that `trodden learn` has made"
            raise TroddenError(f"{arguments.model} is a recording; {remedy}") from None
        raise
    if model and ground:
        give_map(model, arguments.map, ground)
    if model and not arguments.recording:
        return ModelSource(_title(arguments.model), model)
    options = bag_options(arguments)

    def open_replay() -> Replay:
        recording = open_recording(arguments.recording, options)
        return replay_of(recording, config, model, arguments.frame)

    site = SiteMap(arguments.map, ground) if ground else None
    title = _title(arguments.recording)
    return ReplaySource(title, open_replay, model, site, _warn)


def _is_recording(path: Path) -> bool:
    from trodden.drivers.recordings import open_recording

    try:
        open_recording(path)
    except (TroddenError, OSError, ImportError):
        return path.suffix in BAG_SUFFIXES and path.is_file() and not is_model(path)
    return True


def _title(path: Path) -> str:
    return path.absolute().name.encode(errors="replace").decode()
