"""CARMEN logs: one sweep per FLASER or ROBOTLASER1 line."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from trodden.drivers.recordings.recording import CLOCK_CHECK_SCANS, Recording, usable_ranges
from trodden.drivers.recordings.text import TextFile
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan

FIRST_CODE = 81.8  # m; from here up, a SICK scanner's values are codes and not distances
# A FLASER line gives no angles. By beam count: the field of view and the step, in degrees.
FLASER_BEAMS = {180: (180, 1.0), 360: (180, 0.5), 720: (180, 0.25), 400: (100, 0.25)}
FLASER_BEAMS |= {beams + 1: angles for beams, angles in FLASER_BEAMS.items()}
FLASER_TAIL = 9  # fields after the ranges: two poses, stamp, host, the logger's stamp
ROBOTLASER_TAIL = 14  # after the remissions: the same, with five on speed and safety
MAX_TWINS = 4  # lines of the other kind in a row, before the log is taken to have changed kind


class CarmenLog(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._kind = "ROBOTLASER1" if self._has_robotlaser() else "FLASER"
        poses = [pose for pose, _ in islice(self.placed_scans(), CLOCK_CHECK_SCANS)]
        if not poses:
            cause = self.notes[0] if self.notes else "it has no FLASER or ROBOTLASER1 line"
            raise TroddenError(f"{path} holds no scan: {cause}; give a CARMEN log or a ROS bag")
        self.require_clock([pose.t for pose in poses])
        self.own_frame = not any(pose.x or pose.y or pose.heading for pose in poses)

    def placed_scans(self) -> Iterator[tuple[Pose, Scan]]:
        damaged = False
        for number, fields, max_range in self._laser_lines():
            try:
                yield _flaser(fields, max_range) if fields[0] == "FLASER" else _robotlaser(fields)
            except (ValueError, IndexError) as error:
                cause = error if isinstance(error, ValueError) else "too few fields"
                if not damaged:
                    self.note(
                        f"line {number} is cut off or damaged ({str(cause)[:80]}); "
                        "such lines are skipped"
                    )
                damaged = True

    def _has_robotlaser(self) -> bool:
        """Where a logger wrote each sweep both ways, the line that states its angles is better."""
        lines = (line.lstrip() for line in TextFile(self.path, self.note))
        lasers = (line for line in lines if line.startswith(("FLASER", "ROBOTLASER1")))
        return any(line.startswith("ROBOTLASER1") for line in islice(lasers, 2))

    def _laser_lines(self) -> Iterator[tuple[int, list[str], float]]:
        """Yield each sweep's line once: its number, its fields, and the last stated maximum."""
        text, kind, twins, max_range = TextFile(self.path, self.note), self._kind, 0, FIRST_CODE
        for number, line in enumerate(text, 1):
            match fields := line.split():
                case ["FLASER" | "ROBOTLASER1" as name, *_]:
                    twins = 0 if name == kind else twins + 1
                    if twins > MAX_TWINS:
                        kind, twins = name, 0
                    if name == kind:
                        self.progress = text.progress
                        yield number, fields, max_range
                case ["PARAM", "robot_front_laser_max", value, *_]:
                    if value.replace(".", "", 1).isdecimal():
                        max_range = float(value) or FIRST_CODE


def _flaser(fields: list[str], max_range: float) -> tuple[Pose, Scan]:
    beams = int(fields[1])
    _require_length(fields, 2 + beams + FLASER_TAIL)
    field, step = FLASER_BEAMS.get(beams, (180, 180 / max(beams - 1, 1)))
    angles = math.radians(-field / 2), math.radians(step)
    return _sweep(fields[2:-FLASER_TAIL], fields[-FLASER_TAIL:], angles, max_range)


def _robotlaser(fields: list[str]) -> tuple[Pose, Scan]:
    angle_min, _, step, max_range = map(float, fields[2:6])
    end = 9 + int(fields[8])
    remissions = int(fields[end])
    _require_length(fields, end + 1 + remissions + ROBOTLASER_TAIL)
    tail = fields[-ROBOTLASER_TAIL:]
    return _sweep(fields[9:end], tail, (angle_min, step), max_range or FIRST_CODE)


def _require_length(fields: list[str], length: int) -> None:
    if len(fields) != length:
        raise ValueError(f"{len(fields)} fields where {length} are due")


def _sweep(
    ranges: list[str], tail: list[str], angles: tuple[float, float], max_range: float
) -> tuple[Pose, Scan]:
    x, y, heading, t = map(float, (*tail[:3], tail[-3]))
    if not math.isfinite(x + y + heading + t + sum(angles)):
        raise ValueError("its stamp, pose or angles are not finite")
    if not ranges or angles[1] == 0:
        raise ValueError("it has no beams, or no angle between them")
    with np.errstate(over="ignore"):
        distances = usable_ranges(_numbers(ranges), 0, min(max_range, FIRST_CODE))
    return Pose(t, x, y, heading), Scan(t, *angles, distances)


def _numbers(fields: list[str]) -> NDArray[np.float32]:
    try:  # three times as fast as numpy, but it knows only the spellings that JSON allows
        return np.array(msgspec.convert(fields, list[float], strict=False), np.float32)
    except msgspec.ValidationError:
        return np.array(fields, np.float32)
