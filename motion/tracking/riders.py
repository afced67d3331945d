"""Finds the robot's own parts and load: returns that keep their range while the robot moves."""

import math

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Floats, Points, Rows
from trodden.motion.tracking.sweep import Flags, Sweep
from trodden.motion.tracking.tracks import RIDING_RANGE

RATTLE = 0.04  # m by which a rider's range may vary
SWAY = 0.1  # m; the same, once it is known to ride
CARRIED = 0.25  # m across the map at one range

BEAM = np.dtype([("range", "<f8"), ("point", "<c16"), ("riding", "?")], align=True)


class Riders:
    def __init__(self) -> None:
        self._beams = np.zeros(0, BEAM)

    def find(self, sweep: Sweep, on_people: Flags) -> Flags:
        """Which returns ride along. Those lately `on_people` are just keeping pace."""
        count = len(sweep.ranges)
        if len(self._beams) != count or len(on_people) != count:
            self._beams, on_people = np.zeros(count, BEAM), np.zeros(count, bool)
        riding = np.empty(count, bool)
        _watch(self._beams, sweep.ranges, sweep.points, on_people, riding)
        return riding


@kernel
def _watch(beams: Rows, ranges: Floats, points: Points, on_people: Flags, riding: Flags) -> None:
    for i in range(len(beams)):
        beam = beams[i]
        play = SWAY if beam["riding"] else RATTLE
        steady = ranges[i] < RIDING_RANGE and abs(ranges[i] - beam["range"]) < play
        if steady and not on_people[i]:
            gap = points[i] - beam["point"]
            beam["riding"] |= gap.real * gap.real + gap.imag * gap.imag > CARRIED * CARRIED
        elif not math.isnan(ranges[i]):
            beam["range"], beam["point"], beam["riding"] = ranges[i], points[i], False
        riding[i] = beam["riding"]
