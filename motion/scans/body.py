"""The robot's own parts and its load: the cells about a scanner that stay full wherever it goes."""

import numpy as np

from trodden.motion.jit import kernel
from trodden.motion.records import Flags, Floats
from trodden.motion.scans.beams import LocalScan
from trodden.motion.se2 import SE2

RADIUS = 2.0  # m
CELL = 0.03  # m; a return fills its own cell and those around it
SAMPLE_EVERY = (0.1, 0.15)  # m or rad of motion, so that waiting proves nothing
SAMPLES = (8, 30)  # the fewest that show a part, and the most that are remembered
FULL = 0.85  # of those samples; a leader's legs swing, and fill no cell so steadily
PATIENCE = 15.0  # times as many samples, for what is shaped like a person
_MIDDLE = round(RADIUS / CELL) + 2


class BodyGrid:
    def __init__(self) -> None:
        self._occupancy = np.zeros((2 * _MIDDLE, 2 * _MIDDLE))
        self._samples = 0
        self._sampled_from = SE2()

    def mask(self, scan: LocalScan) -> Flags:
        """Which returns are on the robot."""
        on_robot = np.zeros(len(scan.ranges), bool)
        if self._samples >= SAMPLES[0]:
            _read(self._occupancy, scan, on_robot)
        return on_robot

    def learn(self, scan: LocalScan, robot: SE2, on_people: Flags) -> None:
        if not self._sampled_from.is_near(robot, *SAMPLE_EVERY):
            self._sampled_from, self._samples = robot, min(self._samples + 1, SAMPLES[1])
            _learn(self._occupancy, scan, on_people, 1 / self._samples)


@kernel
def _cell(scan: LocalScan, beam: int) -> tuple[int, int]:
    point = scan.rays[beam] * (scan.ranges[beam] / CELL)
    return int(point.real + _MIDDLE), int(point.imag + _MIDDLE)


@kernel
def _read(occupancy: Floats, scan: LocalScan, on_robot: Flags) -> None:
    for i in range(len(on_robot)):
        on_robot[i] = scan.ranges[i] < RADIUS and occupancy[_cell(scan, i)] > FULL


@kernel
def _learn(occupancy: Floats, scan: LocalScan, on_people: Flags, gain: float) -> None:
    """Each cell moves towards 1 if a return fills it, and else towards 0."""
    before = np.empty_like(occupancy)
    for column in range(2 * _MIDDLE):
        for row in range(2 * _MIDDLE):
            before[column, row] = occupancy[column, row]
            occupancy[column, row] -= gain * before[column, row]
    for i in range(len(scan.ranges)):
        if scan.ranges[i] < RADIUS:
            x, y = _cell(scan, i)
            rate = 1 / (PATIENCE * SAMPLES[1]) if on_people[i] else gain
            for column in range(x - 1, x + 2):
                for row in range(y - 1, y + 2):
                    occupancy[column, row] = before[column, row] + rate * (1 - before[column, row])
