"""Find each scanner's mount and time offset, by comparing the scans' own motion with the poses.

Record a minute's drive among walls, with turns both ways and changes of speed.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trodden.actors.tracker import Tracker
from trodden.api.tracking import open_one_recording
from trodden.cli.bag_options import add_bag_options, add_recording, bag_options
from trodden.cli.progress import progress_bar, warn
from trodden.motion.odometry.calibration import Mounting, calibrate
from trodden.runtime.config import TrackerConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan, Tracks

# A value with a wider margin is not worth using: x, y, heading and time offset.
MAX_MARGINS = np.array([0.1, 0.1, math.radians(3), 0.03])
BRIEF = 0.002  # s; too short to mention
DRIVE = "record a minute's drive among walls, with turns both ways and changes of speed"

Row = tuple[float, float, float, float]  # t, x, y, heading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    add_bag_options(parser, placing=False)


def run(arguments: argparse.Namespace) -> int:
    options = replace(bag_options(arguments), for_calibration=True)
    recording = open_one_recording(arguments.parts, options)
    if recording.own_frame:
        raise TroddenError(
            f"{recording.path} has no poses of a moving robot, which does not determine the mount "
            f"or the time offset; with tf or odometry, {DRIVE}"
        )
    drives = defaultdict[str, _Drive](_Drive)
    with progress_bar(recording.path.name, lambda: recording.progress):
        for pose, scan in recording.placed_scans():
            drives[scan.scanner].add(pose, scan)
    results = {name: drives[name].calibrate() for name in sorted(drives)}
    warn(recording.path, recording.notes)
    if not any(found and any(_determined(found)) for found in results.values()):
        raise TroddenError(
            f"{recording.path}: this drive does not determine the mount or the time offset; {DRIVE}"
        )
    for name, found in results.items():
        print("[scanner]" if len(results) == 1 else f"[[scanner]]  # {name!r}")
        print(*_lines(found, options.time_offset, drives[name].half_sweep), sep="\n")
    return 0


class _Drive:
    """One scanner's motion, by a tracker that is shown no poses, and the robot's by its poses."""

    def __init__(self) -> None:
        self.half_sweep = 0.0  # s
        self._tracker = Tracker(TrackerConfig(), own_frame=True)
        self._seen: list[Row] = []
        self._given: list[Row] = []

    def add(self, pose: Pose, scan: Scan) -> None:
        self.half_sweep = scan.beam_period * len(scan.distances) / 2
        for message in self._tracker.handle(scan):
            if isinstance(message, Tracks) and self._tracker.is_placed:
                self._seen.append((message.t, *message.scanner_pose))
        if pose.valid:
            self._given.append((pose.t, pose.x, pose.y, pose.heading))

    def calibrate(self) -> Mounting | None:
        return calibrate(np.reshape(self._seen, (-1, 4)), np.reshape(self._given, (-1, 4)))


def _determined(found: Mounting) -> tuple[bool, bool, bool]:
    """The whole mount, its heading, and the time offset."""
    x, y, heading, offset = found.margins < MAX_MARGINS
    return x and y and heading, heading, offset


def _lines(found: Mounting | None, applied_offset: float, half_sweep: float) -> Iterator[str]:
    if found is None:
        yield f"# This drive does not determine the mount or the time offset; {DRIVE}."
        return
    (x, y, heading, offset), (dx, dy, turn, dt) = found.values, found.margins
    has_mount, has_heading, has_offset = _determined(found)
    if has_mount:
        margins = f"± {dx:.3f} m, {dy:.3f} m, {turn:.4f} rad"
        yield f"mount = [{x:z.3f}, {y:z.3f}, {heading:z.4f}]  # {margins}"
    else:
        yield "# This drive does not determine the mount; drive straight, and turn both ways."
        if has_heading:
            yield f"# Its heading alone is {heading:z.4f} ± {turn:.4f} rad."
    if has_offset:
        offset += applied_offset
        yield f"time_offset = {offset:z.3f}  # ± {max(dt, 0.001):.3f} s"
        if half_sweep > BRIEF:
            yield "# That is to the sweep's start, as for a bag or the ROS bridge."
            yield f"# To its middle, as for `scan` messages, it is {offset + half_sweep:z.3f}."
    else:
        yield "# This drive does not determine the time offset; start, stop and turn more often."
    if found.mirrored:
        yield "upside_down = true  # the scans turn against the poses"
