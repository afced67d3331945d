"""Write the people at each scan, cloud or detection of a ROS bag or CARMEN log as CSV.

The columns are t,id,x,y,vx,vy,seen,confidence.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path

from trodden.api.options import settings_from
from trodden.api.tracking import open_one_recording, replay_of, site_model
from trodden.cli.bag_options import add_bag_options, add_frame, add_recording, bag_options
from trodden.cli.output import text_output
from trodden.cli.progress import progress_bar, tell, warn
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Tracks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the file to write")
    parser.add_argument(
        "--trajectory",
        type=Path,
        metavar="CSV",
        help="also write t,x,y,heading: the scanner's pose at each scan that was tracked",
    )
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="take [tracker] and model.map from this file"
    )
    parser.add_argument(
        "--model",
        type=Path,
        metavar="FILE",
        help="use, unchanged, what it knows of the place",
    )
    add_frame(parser)
    add_bag_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.trajectory and arguments.trajectory.resolve() == arguments.out.resolve():
        raise TroddenError(f"--out and --trajectory are both {arguments.out}; give two files")
    config = settings_from(arguments.config)
    recording = open_one_recording(arguments.parts, bag_options(arguments))
    replay = replay_of(recording, config, site_model(arguments.model), arguments.frame)
    inputs = [*arguments.parts, arguments.config, arguments.model]
    with ExitStack() as stack:
        people, poses = stack.enter_context(text_output(arguments.out, inputs)), None
        people.write("t,id,x,y,vx,vy,seen,confidence\n")
        if arguments.trajectory:
            poses = stack.enter_context(text_output(arguments.trajectory, inputs))
            poses.write("t,x,y,heading\n")
        stack.enter_context(progress_bar(recording.path.name, lambda: recording.progress))
        for message in replay.messages():
            if isinstance(message, Tracks):
                people.write(_people_lines(message))
                if poses:
                    poses.write(_pose_line(message))
    warn(recording.path, replay.notes())
    tell(f"{replay.summary()}; wrote {arguments.out}, in the frame `{replay.frame}`")
    return 0


def _people_lines(tracks: Tracks) -> str:
    t, rows = repr(float(tracks.t)), tracks.rows
    columns = (rows[name].tolist() for name in ("id", "mean", "seen", "confidence"))
    line = t + ",%d,%.4f,%.4f,%.4f,%.4f,%d,%.3f\n"  # faster than an f-string
    lines = [
        line % (person, *mean, seen, confidence)
        for person, mean, seen, confidence in zip(*columns, strict=True)
    ]
    return "".join(lines).replace(",-0.0000", ",0.0000")


def _pose_line(tracks: Tracks) -> str:
    x, y, heading = tracks.scanner_pose
    return f"{float(tracks.t)!r},{x:.4f},{y:.4f},{heading:.5f}\n"
