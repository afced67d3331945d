"""CARMEN logs: one scan per ROBOTLASER1, FLASER or RAWLASER1 line."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from trodden.drivers.recordings.recording import (
    CLOCK_CHECK_SCANS,
    FROM_SCANS,
    Recording,
)
from trodden.drivers.text import TextFile
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.messages import Pose, Scan

FIRST_CODE = 81.8  # m; from here up, a SICK scanner's values are codes and not distances
MILLIMETRE_CODES = (8.1825, 16.3745, 32.7585)  # m; the same in millimetres, for 13 to 15 bits
CODE_SPAN = 0.02  # m; a stated maximum this near above one of those is the highest code, rounded
# A FLASER line gives no angles. By beam count: the field of view and the step, in degrees.
FLASER_BEAMS = {180: (180, 1.0), 360: (180, 0.5), 720: (180, 0.25), 400: (100, 0.25)}
FLASER_BEAMS |= {beams + 1: angles for beams, angles in FLASER_BEAMS.items()}
FLASER_TAIL = 9  # fields after the ranges: two poses, stamp, host, the logger's stamp
ROBOTLASER_TAIL = 14  # after the remissions: the same, with five on speed and safety
RAWLASER_TAIL = 3  # after the remissions: stamp, host, the logger's stamp
MAX_TWINS = 4  # lines of the other kind in a row, before the log is taken to have changed kind


class CarmenLog(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._kind = self._best_kind()
        poses = [pose for pose, _ in islice(self.placed_scans(), CLOCK_CHECK_SCANS)]
        if not poses:
            cause = (
                self.notes[0] if self.notes else "it has no FLASER, ROBOTLASER1 or RAWLASER1 line"
            )
            raise TroddenError(f"{path} holds no scan: {cause}; give a CARMEN log or a ROS bag")
        self.require_clock([pose.t for pose in poses])
        if self._kind == "RAWLASER1":
            self.own_frame = True
            self.note(f"its RAWLASER1 lines have no poses, {FROM_SCANS}")
        else:
            self.own_frame = not any(p.x or p.y or p.heading for p, _ in self.placed_scans())

    def placed_scans(self) -> Iterator[tuple[Pose, Scan]]:
        damaged = False
        for number, fields, max_range in self._laser_lines():
            try:
                pose, scan = _flaser(fields, max_range) if fields[0] == "FLASER" else _laser(fields)
                yield replace(pose, fixed=self.own_frame), scan
            except (ValueError, IndexError) as error:
                cause = error if isinstance(error, ValueError) else "too few fields"
                if not damaged:
                    self.note(
                        f"line {number} is cut off or damaged ({str(cause)[:80]}); "
                        "such lines are skipped"
                    )
                damaged = True

    def _best_kind(self) -> str:
        """Where a logger wrote each scan several ways, a line with a pose and angles is best."""
        lines = (line.lstrip() for line in TextFile(self.path, self.note))
        lasers = (line for line in lines if line.startswith(("FLASER", "ROBOTLASER1")))
        kinds = ["FLASER" if x.startswith("FLASER") else "ROBOTLASER1" for x in islice(lasers, 2)]
        return "ROBOTLASER1" if "ROBOTLASER1" in kinds else "FLASER" if kinds else "RAWLASER1"

    def _laser_lines(self) -> Iterator[tuple[int, list[str], float]]:
        """Yield each scan's line once: its number, its fields, and the last stated maximum."""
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
                case ["RAWLASER1" as name, *_] if name == kind:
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
    return _placed_scan(fields[2:-FLASER_TAIL], fields[-FLASER_TAIL:], angles, max_range)


def _laser(fields: list[str]) -> tuple[Pose, Scan]:
    """A ROBOTLASER1 line is a RAWLASER1 line with poses."""
    angle_min, _, step, max_range = map(float, fields[2:6])
    end = 9 + int(fields[8])
    remissions = int(fields[end])
    is_raw = fields[0] == "RAWLASER1"
    _require_length(fields, end + 1 + remissions + (RAWLASER_TAIL if is_raw else ROBOTLASER_TAIL))
    tail = ["0", "0", "0", *fields[-RAWLASER_TAIL:]] if is_raw else fields[-ROBOTLASER_TAIL:]
    return _placed_scan(fields[9:end], tail, (angle_min, step), max_range or FIRST_CODE)


def _require_length(fields: list[str], length: int) -> None:
    if len(fields) != length:
        raise ValueError(f"{len(fields)} fields where {length} are due")


def _placed_scan(
    ranges: list[str], tail: list[str], angles: tuple[float, float], max_range: float
) -> tuple[Pose, Scan]:
    x, y, heading, t = map(float, (*tail[:3], tail[-3]))
    if not math.isfinite(x + y + heading + t + sum(angles)):
        raise ValueError("its stamp, pose or angles are not finite")
    if not ranges or angles[1] == 0:
        raise ValueError("it has no beams, or no angle between them")
    with np.errstate(over="ignore"):
        distances = np.array(_numbers(ranges), "<f4")
        distances[(distances == 0) | (distances >= _first_code(max_range))] = np.inf
    distances[distances < 0] = np.nan
    return Pose(t, x, y, heading), Scan(t, *angles, distances.tobytes())


def _first_code(max_range: float) -> float:
    codes = (code for code in MILLIMETRE_CODES if code <= max_range < code + CODE_SPAN)
    return next(codes, min(max_range, FIRST_CODE))


def _numbers(fields: list[str]) -> NDArray[np.float32]:
    try:  # three times as fast as numpy, but it knows only the spellings that JSON allows
        return np.array(msgspec.convert(fields, list[float], strict=False), np.float32)
    except msgspec.ValidationError:
        return np.array(fields, np.float32)
