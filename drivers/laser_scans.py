"""ROS's LaserScans, from a bag or a live stream, as whole scans in Trodden's conventions."""

import math
from typing import Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from trodden.drivers.masked_sectors import MaskedSectors
from trodden.drivers.partial_scans import MAX_SWEEP, ScanAssembler
from trodden.runtime.protocol.messages import Scan

SWEEP_SLACK = 1.2  # how many times longer than the time between scans a sweep may claim to be
WINDOW = 0.05  # m; nothing can be nearer, so shorter ranges are error codes, as a Hokuyo's are
NEAR = 0.3  # m; an echo from so near may be from a cover
MANY_BEAMS = 1 / 3  # of a scan's, that show a cover by ending on it, or by all going dark at once


class LaserScan(Protocol):
    """The fields of ROS's message that are used."""

    @property
    def angle_min(self) -> float: ...
    @property
    def angle_increment(self) -> float: ...
    @property
    def time_increment(self) -> float: ...
    @property
    def range_min(self) -> float: ...
    @property
    def range_max(self) -> float: ...
    @property
    def ranges(self) -> NDArray[np.float32]: ...


def has_beams(message: LaserScan) -> bool:
    step = message.angle_increment
    return bool(len(message.ranges) and step and math.isfinite(message.angle_min + step))


class LaserScanReader:
    """One for each scanner.

    Many drivers send NaN for no echo, and many send it when covered. So it is read as no echo,
    unless it lies in a masked sector, or nothing at all is in view and the scanner may be covered.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._assembler = ScanAssembler(missing=-math.inf)
        self._masks = MaskedSectors()
        self._latest = math.nan, math.nan
        self._had_view = True  # whether many beams echoed, the last time that any did

    def is_repeat(self, message: LaserScan, t: float) -> bool:
        """Whether it is a later echo, or the same message again. Parts may share a stamp."""
        same_beams = abs(message.angle_min - self._latest[1]) <= abs(message.angle_increment)
        return t == self._latest[0] and same_beams

    def read(self, message: LaserScan, t: float, period: float) -> list[Scan]:
        """For a message that `has_beams`. `period` is the time between messages, or 0."""
        self._latest = t, message.angle_min
        longest = min(SWEEP_SLACK * period, MAX_SWEEP) if period > 0 else MAX_SWEEP
        is_timed = 0 < message.time_increment * len(message.ranges) <= longest
        angles, ranges = (message.angle_min, message.angle_increment), _by_rep_117(message)
        beam_period = message.time_increment if is_timed else 0.0
        part = Scan(t, *angles, ranges, self._name, beam_period, stamped_at_start=True)
        return list(map(self._resolved, self._assembler.add(part)))

    def flush(self) -> list[Scan]:
        return list(map(self._resolved, self._assembler.flush()))

    def _resolved(self, scan: Scan) -> Scan:
        """With +inf for no echo, and NaN for a fault."""
        ranges = np.frombuffer(scan.ranges, "<f4").copy()
        near = np.count_nonzero(ranges < NEAR)
        far, many = np.count_nonzero(ranges < math.inf) - near, MANY_BEAMS * len(ranges)
        self._had_view = bool(far >= many) if far else self._had_view
        is_unknown = np.isnan(ranges)
        if is_unknown.any() and (far or not (self._had_view or near >= many)):
            is_masked = self._masks.update(scan.angle_min, scan.angle_step, ranges)
            ranges[is_unknown & ~is_masked] = math.inf
        if near:
            ranges[ranges < 0] = math.nan
        return replace(scan, ranges=ranges.tobytes())


def _by_rep_117(message: LaserScan) -> bytes:
    """The ranges as ROS would have them: -inf if too near, +inf if too far, else NaN if unknown."""
    ranges, least = np.array(message.ranges, "<f4"), max(0, message.range_min)
    ranges[ranges == 0] = math.inf
    if message.range_max > 0:
        ranges[ranges >= message.range_max] = math.inf
    if np.count_nonzero(is_short := ranges < least):
        code = math.nan if least <= WINDOW else -math.inf
        ranges[is_short] = np.where(ranges[is_short] > 0, code, -math.inf)
    return ranges.tobytes()
