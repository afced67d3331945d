"""The options of every command that reads a ROS bag."""

import argparse
from pathlib import Path

from trodden.drivers.recordings import BagOptions


def add_recording(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "parts",
        type=Path,
        nargs="+",
        metavar="RECORDING",
        help="a CARMEN log, a ROS bag, or the parts of a split one",
    )


def add_frame(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--frame", metavar="NAME", help="take the recording to be in the map of this name"
    )


def add_bag_options(parser: argparse.ArgumentParser, *, placing: bool = True) -> None:
    """Without `placing`, there are none that say where the scanner is."""
    group = parser.add_argument_group("ROS bags")
    group.add_argument(
        "--topic",
        action="append",
        default=[],
        help="a topic of scans or clouds; may be repeated (default: every distinct sensor)",
    )
    group.add_argument(
        "--scanner-frame", metavar="NAME", help="the scanner's tf frame (default: as the scans say)"
    )
    group.add_argument(
        "--time-offset",
        type=float,
        default=0.0,
        metavar="S",
        help="add this to the scans' stamps, if they are early or late against tf",
    )
    frames = group.add_mutually_exclusive_group()
    frames.add_argument(
        "--fixed-frame",
        metavar="NAME",
        help="the tf frame to place the scanner in (default: map, else odom)",
    )
    if not placing:
        parser.set_defaults(still=False, mount=[], detections=[])
        return
    frames.add_argument(
        "--still", action="store_true", help="ignore the poses: the scanner starts at the origin"
    )
    group.add_argument(
        "--detections",
        action="append",
        default=[],
        metavar="TOPIC",
        help="take people from this PoseArray, Detection3DArray or People topic; may be repeated",
    )
    group.add_argument(
        "--mount",
        action="append",
        default=[],
        nargs=3,
        type=float,
        metavar=("X", "Y", "HEADING"),
        help="the scanner's place on the robot, in metres and radians; once for each scanner",
    )


def bag_options(arguments: argparse.Namespace) -> BagOptions:
    return BagOptions(
        tuple(arguments.topic),
        arguments.scanner_frame,
        arguments.fixed_frame,
        arguments.still,
        arguments.time_offset,
        tuple(map(tuple, arguments.mount)),
        detections=tuple(arguments.detections),
    )
