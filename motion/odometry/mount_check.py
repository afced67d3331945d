"""Whether the scans are turned or mirrored against their stated mount, from how the robot moves."""

import cmath
import math
from collections import deque
from typing import Literal, TypeAlias

from trodden.motion.se2 import SE2

LEG = 0.15  # m or rad of motion that give one sample
SAMPLES = (4, 40)  # the fewest that prove a fault, and the most that are remembered
UNANIMOUS = 0.8  # the length of the samples' mean, each being of length 1
ASKEW = (0.2, 1.2)  # rad by which the directions may differ: steadily, and in one stray sample

MountFault: TypeAlias = Literal["scan_turned", "scan_mirrored"]


class MountCheck:
    """Compares each short leg of a drive as the scans show it, and as the poses do.

    A turned scan travels at a steady angle to the poses. A mirrored one turns the other way.
    """

    def __init__(self) -> None:
        self.suspected: MountFault | None = None  # by all the samples so far, however few
        self.proven: MountFault | None = None
        self.angle = 0.0  # rad that the mount's heading lacks
        self._drive, self._turn = _Leg(LEG, math.inf), _Leg(math.inf, LEG)
        self._latest = 1 + 0j  # from the direction of travel by the scans to that by the poses
        self._directions: deque[complex] = deque(maxlen=SAMPLES[1])
        self._senses: deque[int] = deque(maxlen=SAMPLES[1])  # 1 if both turned the same way

    def interrupt(self) -> None:
        self._drive.start = self._turn.start = None

    def add(self, by_scans: SE2, by_poses: SE2) -> None:
        turn, drive = self._turn.end(by_scans, by_poses), self._drive.end(by_scans, by_poses)
        if turn and _are_alike(turn[0].heading, turn[1].heading):
            self._senses.append(1 if turn[0].heading * turn[1].heading > 0 else -1)
        if drive and _are_alike(drive[0].position, drive[1].position):
            self._latest = cmath.rect(1, cmath.phase(drive[1].position / drive[0].position))
            # In a tight turn a wrong offset of the mount changes the direction too.
            if abs(drive[1].heading) < abs(drive[1].position):
                self._directions.append(self._latest)
        if turn or drive:
            self._judge()

    def _judge(self) -> None:
        directions, senses = self._directions or [self._latest], self._senses
        direction = sum(directions) / len(directions)
        self.angle = cmath.phase(direction)
        faults: list[tuple[MountFault, int]] = []
        if sum(senses) < -UNANIMOUS * len(senses):
            faults.append(("scan_mirrored", len(senses)))
        if abs(direction) > UNANIMOUS and abs(self.angle) > ASKEW[0] + ASKEW[1] / len(directions):
            faults.append(("scan_turned", len(directions)))
        self.suspected = next((fault for fault, _ in faults), None)
        self.proven = next((fault for fault, count in faults if count >= SAMPLES[0]), None)


class _Leg:
    """A stretch of the drive, which ends once the poses have gone so far or turned so much."""

    def __init__(self, distance: float, turn: float) -> None:
        self.start: tuple[SE2, SE2] | None = None
        self._limits = distance, turn

    def end(self, by_scans: SE2, by_poses: SE2) -> tuple[SE2, SE2] | None:
        """If it ends here, its motion by the scans and by the poses."""
        self.start = start = self.start or (by_scans, by_poses)
        if start[1].is_near(by_poses, *self._limits):
            return None
        self.start = by_scans, by_poses
        return start[0].to(by_scans), start[1].to(by_poses)


def _are_alike(seen: complex, given: complex) -> bool:
    """In size; if not, the fault is another."""
    return abs(given) / 2 < abs(seen) < 2 * abs(given)
