"""Show a running service, a recording or a model in a browser, until Ctrl-C.

With neither RECORDING nor --model it shows the service. It changes no model.
"""

import argparse
from pathlib import Path

from trodden.cli.bag_options import add_bag_options, bag_options
from trodden.cli.progress import warn
from trodden.cli.serving import add_port, announce, until_signalled
from trodden.client import AsyncClient
from trodden.drivers.ros_map import read_map
from trodden.runtime.config import Config, load_config
from trodden.runtime.errors import TroddenError
from trodden.view.source import Source

TIMEOUT = 3.0  # s for a reply from the service


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording", type=Path, nargs="?", metavar="RECORDING", help="a ROS bag or CARMEN log"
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
        help="the model to show and forecast with (default: one learnt as the recording plays)",
    )
    parser.add_argument(
        "--frame", metavar="NAME", help="take the recording to be in the map of this name"
    )
    parser.add_argument(
        "--map", type=Path, metavar="YAML", help="a ROS map to draw on (default: model.map)"
    )
    add_port(parser)
    add_bag_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from trodden.view.map_image import map_image  # these need the extra, and --help does not
    from trodden.view.privacy import listen
    from trodden.view.server import Viewer

    config = load_config(arguments.config, live=False) if arguments.config else None
    map_path = arguments.map or (config and config.model.map)
    ground = read_map(Path(map_path))[0] if map_path else None
    warn(map_path, ground.notes if ground else ())
    with listen(arguments.port) as listener:
        viewer = Viewer(_source(arguments, config), map_image(ground) if ground else None)
        until_signalled(viewer.serve(listener, announce))


def _source(arguments: argparse.Namespace, config: Config | None) -> Source:
    """Only a recording or a model needs numba, which is slow to load and large."""
    if arguments.recording or arguments.model:
        return _offline_source(arguments, config)
    from trodden.view.live import LiveSource

    if config:
        return LiveSource(AsyncClient.from_config(config, timeout=TIMEOUT))
    return LiveSource(AsyncClient(timeout=TIMEOUT))


def _offline_source(arguments: argparse.Namespace, config: Config | None) -> Source:
    from trodden.api.replay import OWN_FRAME, Replay
    from trodden.drivers.recordings import open_recording
    from trodden.runtime.storage.models import load_model
    from trodden.view.local_model import ModelSource
    from trodden.view.replay import ReplaySource

    model = load_model(arguments.model) if arguments.model else None
    if model and not arguments.recording:
        return ModelSource(_title(arguments.model), model)
    options = bag_options(arguments)

    def open_replay() -> Replay:
        recording = open_recording(arguments.recording, options)
        frame = arguments.frame or recording.frame
        # With no poses, only tracking it would show whether the scanner moves.
        if model and model.frame not in (frame, recording.own_frame and OWN_FRAME):
            raise TroddenError(
                f"{recording.path} is in the frame `{frame}`, but {arguments.model} is in "
                f"`{model.frame}`; use another model, or pass `--frame {model.frame}` "
                "if they do share their coordinates"
            )
        return Replay(recording, config)

    return ReplaySource(_title(arguments.recording), open_replay, model)


def _title(path: Path) -> str:
    return path.absolute().name.encode(errors="replace").decode()
