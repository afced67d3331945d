"""Write the people in a ROS bag or CARMEN log as CSV: t,id,x,y,vx,vy,seen at every scan."""

import argparse
from pathlib import Path

from trodden.cli.bag_options import add_bag_options, bag_options
from trodden.cli.output import text_output
from trodden.cli.progress import tell
from trodden.cli.replay import Replay
from trodden.drivers.recordings import open_recording
from trodden.runtime.config import load_config
from trodden.runtime.protocol.messages import Tracks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a ROS bag or CARMEN log")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the file to write")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="take the [tracker] settings from this file"
    )
    add_bag_options(parser)


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config) if arguments.config else None
    recording = open_recording(arguments.recording, bag_options(arguments))
    replay = Replay(recording, config)
    with text_output(arguments.out, [arguments.recording, arguments.config]) as out:
        out.write("t,id,x,y,vx,vy,seen\n")
        for message in replay.messages():
            if isinstance(message, Tracks):
                out.write(_lines(message))
    tell(f"{replay.summary()}; wrote {arguments.out}, in the frame `{recording.frame}`")
    return 0


def _lines(tracks: Tracks) -> str:
    t, rows = float(tracks.t), tracks.rows
    people = zip(rows["id"].tolist(), rows["mean"].tolist(), rows["seen"].tolist(), strict=True)
    return "".join(
        f"{t!r},{person},{x:.4f},{y:.4f},{vx:.4f},{vy:.4f},{seen:d}\n"
        for person, (x, y, vx, vy), seen in people
    )
